"""Each rater's figure for each case, and how a table gives them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nephroloop.errors import TableError
from nephroloop.tables.cells import is_missing, is_numeric, numbers
from nephroloop.tables.ids import BIOPSY, PATIENT, SLIDE
from nephroloop.tables.reading import Table, column_key

MODEL = "model"
_MODEL_NAMES = (MODEL, "nephroloop", "cnn", "ai")
_SUMMARIES = (
    "mean", "average", "avg", "median", "total", "totals", "sum", "sd", "std", "stdev", "stddev",
    "standarddeviation", "min", "max",
)  # fmt: skip
_CASE_NAMES = set(map(column_key, (*BIOPSY, *SLIDE, *PATIENT, "id", "sample")))
_STATISTICS: dict[str, Callable] = {
    "sd": lambda values: [np.std(values), np.std(values, ddof=1)],
    "min": np.min,
    "max": np.max,
}


@dataclass
class Ratings:
    measure: str
    raters: list[str]
    cases: dict[str, list] = field(default_factory=dict)
    """Only those that every rater rated: numbers, or else names of categories."""
    left_out: list[str] = field(default_factory=list)
    overlaps: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    """For two raters, the areas (2, 2) that each outlined or did not."""

    @property
    def model(self) -> str | None:
        return next((name for name in self.raters if column_key(name) in _MODEL_NAMES), None)

    def add(self, case: str, values: Sequence[object]) -> None:
        if absent := [name for name, v in zip(self.raters, values, strict=True) if v is None]:
            self.left_out.append(f"{case}: no figure from {', '.join(absent)}")
        else:
            self.cases[case] = list(values)


def ratings_in(table: Table) -> Ratings:
    """A row for each case and a column for each rater."""
    table = _from_cases_on(table)
    columns = _rater_columns(table)
    names = [table.header[column] for column in columns]
    if twice := [name for name, count in Counter(names).items() if count > 1 or not name]:
        raise TableError(table.name, f"has a rater's column named {twice[0]!r}. Name each once.")
    ratings, ids = Ratings("rating", names), table.texts(0)
    ratings.left_out += [
        f"the column {title!r}: not a rater" for title in table.header[1:] if title not in names
    ]
    cases = {
        row: case
        for row, case in ids.items()
        if column_key(case) not in _SUMMARIES and (case or not any(ids.values()))
    }
    ratings.left_out += [
        f"row {row}: a summary, not a case" for row in table.rows if row not in cases
    ]
    if any(is_numeric(table, column) for column in columns):
        values: list[dict] = [numbers(table, column) for column in columns]
    else:
        texts = (table.texts(column).items() for column in columns)
        values = [
            {row: text.casefold() for row, text in own if not is_missing(text)} for own in texts
        ]
    seen: set[str] = set()
    for row, case in cases.items():
        if (case := case or f"row {row}") in seen:
            raise TableError(table.cell(row, 0), f"names {case!r} again. Give each case one row.")
        seen.add(case)
        ratings.add(case, [own.get(row) for own in values])
    return ratings


def _case_column(table: Table) -> int:
    """The first, or the one after a column that only numbers the rows."""
    keys = list(map(column_key, table.header))
    titled = next((column for column, key in enumerate(keys) if key in _CASE_NAMES), None)
    if titled is None or titled == 0 or (keys[0] and not is_numeric(table, 0)):
        return 0
    if titled > 1:
        raise TableError(
            table.name,
            f"starts with numbers, which may be a rater's. Make {table.header[titled]!r} its first "
            "column, or title the first 'case'.",
        )
    return titled


def _from_cases_on(table: Table) -> Table:
    first = _case_column(table)
    rows = {number: row[first:] for number, row in table.rows.items()}
    return replace(table, header=table.header[first:], rows=rows)


def _rater_columns(table: Table) -> list[int]:
    """Not those that are empty, that sum up the others, or that are remarks beside numbers."""
    texts = {
        column: [text for text in table.texts(column).values() if not is_missing(text)]
        for column in range(1, len(table.header))
        if not _is_summary(table, column)
    }
    numeric = [column for column in texts if is_numeric(table, column)]
    return [
        column
        for column, own in texts.items()
        if own and (len(numeric) < 2 or any(text[0].isdigit() for text in own) or column in numeric)
    ]


def _is_summary(table: Table, column: int) -> bool:
    """SD and Max may be people, so such a column must also hold what it is named for."""
    key = column_key(table.header[column])
    if key not in _STATISTICS or not is_numeric(table, column):
        return key in _SUMMARIES
    others = [
        other
        for other in range(1, len(table.header))
        if is_numeric(table, other) and column_key(table.header[other]) not in _SUMMARIES
    ]
    people = [other for other in others if column_key(table.header[other]) not in _MODEL_NAMES]
    choices = others, people, [other for other in others if other < column]
    figures, statistic = numbers(table, column), _STATISTICS[key]
    return any(_fits(figures, statistic, [numbers(table, c) for c in own]) for own in choices)


def _fits(figures: dict[int, float], statistic: Callable, rated: list[dict[int, float]]) -> bool:
    fits = [
        np.isclose(statistic(own), figure, 0.03, 0.1).any()
        for row, figure in figures.items()
        if len(own := [values[row] for values in rated if row in values]) > 1
    ]
    return sum(fits) > 0.8 * len(fits)
