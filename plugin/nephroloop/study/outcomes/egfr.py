"""The slope of eGFR after each biopsy, from a table of visits."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import numpy as np
from scipy import stats

from nephroloop.errors import TableError
from nephroloop.options.studies import OutcomeOptions
from nephroloop.study.outcomes.cases import Case
from nephroloop.study.result import StudyResult, source_of
from nephroloop.tables.cells import measurements
from nephroloop.tables.dates import dates
from nephroloop.tables.id_columns import ids_in
from nephroloop.tables.ids import BIOPSY, PATIENT, matcher
from nephroloop.tables.table import Table

EGFR = "eGFR"
EGFR_LIMITS = (0.1, 300)
BIOPSY_DATE = ("biopsy date", "date of biopsy", "date")
_YEAR_DAYS = 365.25


def egfr_slopes(
    clinical: Table,
    follow_up: Table,
    cases: Sequence[Case],
    options: OutcomeOptions,
    result: StudyResult,
) -> np.ndarray:
    """Each case's change in a year, or NaN. What is left out is listed in `result`."""
    key = next((k for k in (PATIENT, BIOPSY) if ids_in(follow_up, k) and ids_in(clinical, k)), None)
    if key is None:
        raise TableError(
            follow_up.name, f"shares no column patient or biopsy with {clinical.name}."
        )
    owners = ids_in(clinical, key)
    starts = dates(clinical.only(owners), clinical.column(*BIOPSY_DATE))
    visits = _visits(follow_up, key, list(owners.values()), result)
    slopes, too_short = np.full(len(cases), np.nan), 0
    for index, case in enumerate(cases):
        own = visits[owners[case.row].casefold()] if case.row in starts else set()
        points = sorted(((day - starts[case.row]).days, value) for day, value in own)
        within = [p for p in points if 0 <= p[0] <= np.ceil(options.slope_years * _YEAR_DAYS)]
        if outside := len(points) - len(within):
            result.left_out.append(
                f"Clinical row {case.row}: {outside} eGFRs are outside the "
                f"{options.slope_years:g} years after its biopsy"
            )
        if within and (span := within[-1][0] - within[0][0]) < options.least_follow_up:
            too_short += 1
            result.left_out.append(f"Clinical row {case.row}: its eGFRs span only {span} days")
        elif within:
            days, values = np.transpose(within)
            slopes[index] = stats.linregress(days / _YEAR_DAYS, values).slope
    result.notes.append(
        f"An eGFR slope needs values at least {options.least_follow_up} days apart "
        f"(--least-follow-up). {too_short} of {len(cases)} biopsies were followed for less."
    )
    return slopes


def _visits(
    table: Table, key: tuple[str, ...], owners: Sequence[str], result: StudyResult
) -> dict[str, set[tuple[date, float]]]:
    """By the clinical table's id, in lower case."""
    columns = {key[0]: table.column(*key), EGFR: table.column(EGFR)}
    columns["date"] = table.column("date", "visit date", "egfr date", "sample date")
    result.read.append(source_of(table, {name: table.header[c] for name, c in columns.items()}))
    ids, find = ids_in(table, key), matcher(owners)
    found = {row: {owner.casefold() for owner in find(text)} for row, text in ids.items()}
    days = dates(table.only(ids), columns["date"])
    joined = table.only([row for row, own in found.items() if len(own) == 1])
    values, visits = measurements(joined, columns[EGFR], EGFR_LIMITS), defaultdict(set)
    for row in table.rows:
        if row in days and row in values:
            visits[min(found[row])].add((days[row], values[row]))
        else:
            result.left_out.append(
                f"Follow-up row {row}: it lacks a date, an eGFR, or one {key[0]} to join"
            )
    return visits
