"""Join a cohort's scores to a clinical table. A case is one biopsy."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy import stats

from nephroloop.errors import TableError
from nephroloop.tables.cells import dates, numbers
from nephroloop.tables.ids import BIOPSY, PATIENT, SLIDE, id_key, matcher
from nephroloop.tables.reading import Table

_FOLLOW_UP_DAYS, _SHORTEST_DAYS = 731, 90
_WEIGHTS = {"ifta": "cortex_mm2", "glomerulosclerosis": "glomeruli_all_levels"}


@dataclass(frozen=True)
class Case:
    row: int
    """In the clinical table."""
    slides: tuple[int, ...]
    """Rows of the cohort's table."""


def join(cohort: Table, clinical: Table, left_out: list[str]) -> list[Case]:
    """By biopsy, slide or patient: the first that both rows give. The patient never differs."""
    keys = [key for key in (BIOPSY, SLIDE, PATIENT) if _ids(cohort, key) and _ids(clinical, key)]
    if not keys:
        raise TableError(
            clinical.name, f"shares no column biopsy, slide or patient with {cohort.name}."
        )
    of_slide, of_row = ({key: _ids(t, key) for key in keys} for t in (cohort, clinical))
    finders = {key: _row_finder(of_row[key]) for key in keys}

    def fitting(slide: int) -> list[int]:
        given = [key for key in keys if slide in of_slide[key]]
        found = {key: finders[key](of_slide[key][slide]) for key in given}
        for place, key in enumerate(given):
            others = {*given[:place], PATIENT} & set(given)
            if rows := [
                row
                for row in found[key]
                if all(row in found[k] or row not in of_row[k] for k in others)
            ]:
                return rows
        return []

    slides_of, names = defaultdict(list), cohort.texts(cohort.find(*SLIDE))
    for slide in cohort.rows:
        if len(rows := fitting(slide)) == 1:
            slides_of[rows[0]].append(slide)
            continue
        why = (
            f"fits the clinical rows {', '.join(map(str, rows))}" if rows else "has no clinical row"
        )
        ids = [f"{key[0]} {of_slide[key].get(slide, 'not given')}" for key in keys if key != SLIDE]
        name = names[slide] or f"Cohort row {slide}"
        left_out.append(name + f" ({', '.join(ids)})" * bool(ids) + f": {why}")
    left_out += [
        f"Clinical row {row}: no slide joined it" for row in clinical.rows if row not in slides_of
    ]
    return _one_for_each_biopsy(cohort, clinical, slides_of, left_out)


def _ids(table: Table, key: tuple[str, ...]) -> dict[int, str]:
    return {row: text for row, text in table.texts(table.find(*key)).items() if text}


def _row_finder(ids: dict[int, str]) -> Callable[[str], list[int]]:
    rows_of = defaultdict(list)
    for row, text in ids.items():
        rows_of[text].append(row)
    find = matcher(rows_of)
    return lambda wanted: [row for text in find(wanted) for row in rows_of[text]]


def _one_for_each_biopsy(
    cohort: Table, clinical: Table, slides_of: dict[int, list[int]], left_out: list[str]
) -> list[Case]:
    of_slide, of_row = _ids(cohort, BIOPSY), _ids(clinical, BIOPSY)
    patient_of_slide, patient_of_row = _ids(cohort, PATIENT), _ids(clinical, PATIENT)
    cases: dict[object, Case] = {}
    for row, slides in sorted(slides_of.items()):
        biopsies, patients = (
            {id_key(ids[s]) for s in slides if s in ids} for ids in (of_slide, patient_of_slide)
        )
        if len(biopsies) > 1 or len(patients) > 1:
            kind = "patient" if len(patients) > 1 else "biopsy"
            left_out.append(
                f"Clinical row {row}: it fits more than one {kind}. Give it a {kind} column"
            )
            continue
        name = (
            next(iter(patients), patient_of_row.get(row)),
            next(iter(biopsies), of_row.get(row, row)),
        )
        if first := cases.get(name):
            left_out.append(
                f"Clinical row {row}: the same biopsy as row {first.row}, which is used"
            )
        cases[name] = (
            Case(first.row, (*first.slides, *slides)) if first else Case(row, tuple(slides))
        )
    return list(cases.values())


def pooled(cohort: Table, column: int, cases: list[Case]) -> np.ndarray:
    """Each biopsy's figure. Its slides are cuts of one block, so nothing is ever added up.

    A percentage is their weighted mean. Any other figure is that of the slide with most glomeruli.
    """
    values, title = numbers(cohort, column), cohort.header[column].casefold()
    is_share = "percent" in title or "%" in title
    basis = next(
        (name for word, name in _WEIGHTS.items() if is_share and word in title), "glomeruli"
    )
    weights = {} if (found := cohort.find(basis, "glomeruli")) is None else numbers(cohort, found)
    figures = np.full(len(cases), np.nan)
    for index, case in enumerate(cases):
        if own := [
            (weights.get(slide) or 1e-9, values[slide]) for slide in case.slides if slide in values
        ]:
            sizes, own_values = np.transpose(own)
            figures[index] = (
                np.average(own_values, weights=sizes) if is_share else own_values[sizes.argmax()]
            )
    return figures


def egfr_slopes(
    clinical: Table, follow_up: Table, cases: list[Case], left_out: list[str]
) -> np.ndarray:
    """The change in a year, over the two years from each biopsy."""
    key = next((k for k in (PATIENT, BIOPSY) if _ids(follow_up, k) and _ids(clinical, k)), None)
    if key is None:
        raise TableError(
            follow_up.name, f"shares no column patient or biopsy with {clinical.name}."
        )
    starts = dates(clinical, clinical.column("biopsy date", "date of biopsy", "date"))
    days, values = (
        dates(follow_up, follow_up.column("date")),
        numbers(follow_up, follow_up.column("egfr")),
    )
    ids, own_ids = _ids(follow_up, key), _ids(clinical, key)
    find = matcher(own_ids.values())
    series: dict[str, list[tuple[date, float]]] = defaultdict(list)
    for row in follow_up.rows:
        owners = find(ids.get(row, ""))
        if len({owner.casefold() for owner in owners}) == 1 and row in days and row in values:
            series[owners[0].casefold()].append((days[row], values[row]))
        else:
            left_out.append(
                f"Follow-up row {row}: it lacks a date, an eGFR, or one {key[0]} to join"
            )
    slopes = np.full(len(cases), np.nan)
    for index, case in enumerate(cases):
        own = series[own_ids.get(case.row, "").casefold()] if case.row in starts else []
        points = [((day - starts[case.row]).days, value) for day, value in own]
        since, egfr = np.reshape([p for p in points if 0 <= p[0] <= _FOLLOW_UP_DAYS], (-1, 2)).T
        if late := len(points) - len(since):
            left_out.append(f"Clinical row {case.row}: {late} eGFRs are outside its two years")
        if len(since) and np.ptp(since) >= _SHORTEST_DAYS:
            slopes[index] = stats.linregress(since / 365.25, egfr).slope
    return slopes
