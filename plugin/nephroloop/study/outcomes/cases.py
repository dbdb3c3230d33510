"""Join a cohort's scores to a clinical table. A case is one biopsy."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from nephroloop.errors import TableError
from nephroloop.tables.id_columns import ids_in
from nephroloop.tables.ids import BIOPSY, PATIENT, SLIDE, id_key, matcher
from nephroloop.tables.table import Table


@dataclass(frozen=True)
class Case:
    row: int
    """In the clinical table."""
    slides: tuple[int, ...]
    """Rows of the cohort's table."""


def join(cohort: Table, clinical: Table, left_out: list[str]) -> list[Case]:
    """By biopsy, slide or patient: the first that both rows give. The patient never differs."""
    keys = [
        key for key in (BIOPSY, SLIDE, PATIENT) if ids_in(cohort, key) and ids_in(clinical, key)
    ]
    if not keys:
        cure = clinical.settings.cure("Title one so in both", "columns", "patient=TITLE")
        raise TableError(
            clinical.name, f"shares no column biopsy, slide or patient with {cohort.name}. {cure}"
        )
    of_slide, of_row = ({key: ids_in(t, key) for key in keys} for t in (cohort, clinical))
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


def _row_finder(ids: dict[int, str]) -> Callable[[str], list[int]]:
    rows_of = defaultdict(list)
    for row, text in ids.items():
        rows_of[text].append(row)
    find = matcher(rows_of)
    return lambda wanted: [row for text in find(wanted) for row in rows_of[text]]


def _one_for_each_biopsy(
    cohort: Table, clinical: Table, slides_of: dict[int, list[int]], left_out: list[str]
) -> list[Case]:
    of_slide, of_row = ids_in(cohort, BIOPSY), ids_in(clinical, BIOPSY)
    patient_of_slide, patient_of_row = ids_in(cohort, PATIENT), ids_in(clinical, PATIENT)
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
            next(iter(patients), id_key(patient_of_row.get(row, ""))),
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
