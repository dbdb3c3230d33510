"""Join a cohort's scores to a clinical table. A case is one biopsy."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy import stats

from nephroloop.errors import TableError
from nephroloop.tables.cells import dates, numbers
from nephroloop.tables.ids import matcher
from nephroloop.tables.reading import Table

BIOPSY = ("biopsy", "biopsy id", "case", "case id")
SLIDE = ("slide", "slide id", "slide name", "image")
PATIENT = ("patient", "patient id", "subject", "subject id")
_FOLLOW_UP_DAYS, _SHORTEST_DAYS = 731, 90
_WEIGHTS = {"ifta": "cortex_mm2", "glomerulosclerosis": "glomeruli_all_levels"}


@dataclass(frozen=True)
class Case:
    row: int
    """In the clinical table."""
    slides: tuple[int, ...]
    """Rows of the cohort's table."""


def join(cohort: Table, clinical: Table, left_out: list[str]) -> list[Case]:
    """By biopsy, slide or patient: the first that both tables fill in."""
    key = next((k for k in (BIOPSY, SLIDE, PATIENT) if _ids(cohort, k) and _ids(clinical, k)), None)
    if key is None:
        raise TableError(
            clinical.name, f"shares no column biopsy, slide or patient with {cohort.name}."
        )
    rows_of = defaultdict(list)
    for row, text in _ids(clinical, key).items():
        rows_of[text].append(row)
    find, ids, slides_of = matcher(rows_of), _ids(cohort, key), defaultdict(list)
    names = cohort.texts(cohort.find(*SLIDE))
    for slide in cohort.rows:
        rows = [row for text in find(ids.get(slide, "")) for row in rows_of[text]]
        if len(rows) == 1:
            slides_of[rows[0]].append(slide)
        else:
            why = (
                f"fits the clinical rows {', '.join(map(str, rows))}"
                if rows
                else "has no clinical row"
            )
            name = names[slide] or f"Cohort row {slide}"
            left_out.append(f"{name} ({key[0]} {ids.get(slide, 'not given')}): {why}")
    left_out += [
        f"Clinical row {row}: no slide joined it" for row in clinical.rows if row not in slides_of
    ]
    return _one_for_each_biopsy(cohort, clinical, slides_of, left_out)


def _ids(table: Table, key: tuple[str, ...]) -> dict[int, str]:
    return {row: text for row, text in table.texts(table.find(*key)).items() if text}


def _one_for_each_biopsy(
    cohort: Table, clinical: Table, slides_of: dict[int, list[int]], left_out: list[str]
) -> list[Case]:
    of_slide, of_row = _ids(cohort, BIOPSY), _ids(clinical, BIOPSY)
    patients = _ids(cohort, PATIENT)
    cases: dict[object, Case] = {}
    for row, slides in sorted(slides_of.items()):
        biopsies = {(patients.get(s), of_slide[s].casefold()) for s in slides if s in of_slide}
        if len(biopsies) > 1:
            left_out.append(
                f"Clinical row {row}: it fits several biopsies. Give it a biopsy column"
            )
            continue
        name = biopsies.pop() if biopsies else (patients.get(slides[0]), of_row.get(row, row))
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
        if len(since) and np.ptp(since) >= _SHORTEST_DAYS:
            slopes[index] = stats.linregress(since / 365.25, egfr).slope
    return slopes
