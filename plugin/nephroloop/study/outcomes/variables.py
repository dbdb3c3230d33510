"""The scores, outcomes and covariates of each case, read from the tables' columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nephroloop.errors import TableError
from nephroloop.options.studies import OutcomeOptions
from nephroloop.study.outcomes.cases import Case
from nephroloop.study.outcomes.egfr import BIOPSY_DATE, EGFR, EGFR_LIMITS
from nephroloop.study.outcomes.pooling import Score, limits_of, pooled
from nephroloop.tables.cells import categories, has_numbers, measurements, yes_or_no
from nephroloop.tables.ids import BIOPSY, PATIENT, SLIDE, column_key
from nephroloop.tables.table import Table

Columns = dict[str, np.ndarray]
SLOPE, FAILURE, TIME = "eGFR slope", "kidney failure", "time to event"
_SCORES = ("ifta_percent", "glomerulosclerosis_percent", "sclerotic_proportion_percent")
_TITLES = {
    EGFR: ("egfr at biopsy", "baseline egfr", "egfr baseline"),
    FAILURE: ("renal failure", "eskd", "esrd", "graft failure"),
    TIME: (
        "time to kidney failure",
        "time to eskd",
        "time to esrd",
        "follow-up time",
        "survival time",
    ),
    "age": ("age at biopsy",),
    "sex": ("gender",),
    "hypertension": ("htn",),
    "upcr": ("upcr at biopsy", "baseline upcr"),
}
_COVARIATES = ("age", "sex", "hypertension", "upcr")
_LIMITS = {EGFR: EGFR_LIMITS, "age": (0, 120), "upcr": (0, math.inf), TIME: (0, math.inf)}
_SPELLINGS = {"m": "male", "f": "female", "y": "yes", "n": "no", "true": "yes", "false": "no"}


@dataclass
class Variables:
    """Each has a value for each case, and NaN where that is missing."""

    scores: dict[str, Score] = field(default_factory=dict)
    measured: Columns = field(default_factory=dict)
    """The outcomes that are numbers, such as eGFR."""
    events: Columns = field(default_factory=dict)
    """The outcomes that are 1 or 0, such as kidney failure."""
    time: Columns = field(default_factory=dict)
    """Until kidney failure or the end of follow-up, under its own title. At most one."""
    groups: Columns = field(default_factory=dict)
    covariates: Columns = field(default_factory=dict)

    def by_name(self) -> Columns:
        scores = {name: score.values for name, score in self.scores.items()}
        return scores | self.measured | self.events | self.time | self.groups | self.covariates


class VariableReader:
    """Reads only the rows that joined, and records which column it took for what."""

    def __init__(
        self, cohort: Table, clinical: Table, cases: Sequence[Case], options: OutcomeOptions
    ) -> None:
        self._cohort = cohort.only([slide for case in cases for slide in case.slides])
        self._clinical = clinical.only([case.row for case in cases])
        self._cases, self._options = cases, options
        self.cohort_titles, self.clinical_titles = _id_titles(cohort), _id_titles(clinical)
        self.absent: list[str] = []
        """The usual columns that the clinical table lacks."""
        if options.follow_up is not None and (column := clinical.find(*BIOPSY_DATE)) is not None:
            self.clinical_titles[BIOPSY_DATE[0]] = clinical.header[column]

    def read(self) -> Variables:
        options, found = self._options, Variables()
        usual = [name for name in _SCORES if self._cohort.find(name) is not None] or _SCORES[:1]
        found.scores = {name: self._score(name) for name in options.scores or usual}
        if (column := self._usual(EGFR)) is not None:
            found.measured[EGFR] = self._numbers(EGFR, column)
        if (column := self._usual(FAILURE)) is not None:
            found.events[FAILURE] = self._aligned(yes_or_no(self._clinical, column))
            if (column := self._find(TIME)) is not None:
                found.time[self._clinical.header[column]] = self._numbers(TIME, column)
        for name in options.outcomes or ():
            taken = {self.clinical_titles.get(own) for own in (EGFR, FAILURE)}
            if self._clinical.header[column := self._column(name)] not in taken:
                self._add_outcome(found, name, column)
        for name in options.groups or ():
            found.groups |= self._variable(name)
        for name in options.covariates or [n for n in _COVARIATES if self._usual(n) is not None]:
            is_score = self._find(name) is None and self._cohort.find(name) is not None
            found.covariates |= (
                {name: self._score(name).values} if is_score else self._variable(name)
            )
        return found

    def _add_outcome(self, found: Variables, name: str, column: int) -> None:
        if has_numbers(self._clinical, column):
            values = self._numbers(EGFR if "egfr" in column_key(name) else name, column)
        else:
            values = self._aligned(yes_or_no(self._clinical, column))
        is_event = set(values[~np.isnan(values)]) <= {0, 1}
        (found.events if is_event else found.measured)[name] = values

    def _score(self, name: str) -> Score:
        """A score may also be a clinical column, such as a pathologist's own estimate."""
        if self._cohort.find(name) is None and (column := self._find(name)) is not None:
            return Score(self._numbers(name, column), [()] * len(self._cases))
        self.cohort_titles[name] = self._cohort.header[column := self._cohort.column(name)]
        return pooled(self._cohort, column, self._cases, self._options.stain)

    def _variable(self, name: str) -> Columns:
        """Numbers, or a column of ones and zeros for each category but the first."""
        column = self._column(name)
        given = [self._column(own) for own in self._options.categorical or ()]
        is_of_two = column not in given and _meaning(name) in ("sex", "hypertension")
        is_numeric = column not in given and (
            _meaning(name) in _LIMITS or has_numbers(self._clinical, column)
        )
        numbers = {name: self._numbers(name, column)} if is_numeric else {}
        texts = {r: _SPELLINGS.get(t, t) for r, t in categories(self._clinical, column).items()}
        kinds = sorted(set(texts.values()))
        if len(kinds) > 2 and is_of_two:
            raise TableError(
                self._clinical.name,
                f"has {len(kinds)} values in the column {self._clinical.header[column]!r}: "
                f"{', '.join(kinds[:8])}. Correct them, give a code with --missing, or name the "
                "column in --categorical.",
            )
        return numbers or {
            f"{name} ({kind})": self._aligned({row: float(t == kind) for row, t in texts.items()})
            for kind in kinds[1:] or kinds
        }

    def _numbers(self, name: str, column: int) -> np.ndarray:
        limits = _LIMITS.get(_meaning(name)) or limits_of(self._clinical.header[column])
        return self._aligned(measurements(self._clinical, column, limits))

    def _aligned(self, values: dict[int, float]) -> np.ndarray:
        return np.array([values.get(case.row, np.nan) for case in self._cases])

    def _find(self, name: str) -> int | None:
        if (column := self._clinical.find_one(name, *_TITLES.get(_meaning(name), ()))) is not None:
            self.clinical_titles[name] = self._clinical.header[column]
        return column

    def _column(self, name: str) -> int:
        return self._clinical.column(name) if (column := self._find(name)) is None else column

    def _usual(self, name: str) -> int | None:
        if (column := self._find(name)) is None:
            self.absent.append(name)
        return column


def _meaning(name: str) -> str:
    """Our spelling of a variable that we know."""
    return next((own for own in _TITLES if column_key(own) == column_key(name)), name)


def _id_titles(table: Table) -> dict[str, str]:
    columns = {key[0]: table.find(*key) for key in (BIOPSY, SLIDE, PATIENT)}
    return {name: table.header[column] for name, column in columns.items() if column is not None}
