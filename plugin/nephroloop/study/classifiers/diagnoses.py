"""Look up slides' diagnoses in a table that has a row for each slide, or for each patient."""

from collections import defaultdict

from nephroloop.errors import TableError
from nephroloop.tables.id_columns import ids_in, patients_in
from nephroloop.tables.ids import PATIENT, SLIDE, matcher
from nephroloop.tables.table import Table


class Diagnoses:
    def __init__(self, table: Table, label: str) -> None:
        self._name, self._is_by_slide = table.name, table.find(*SLIDE) is not None
        table.column(*SLIDE, *PATIENT)
        diagnoses, patients = table.texts(table.column(label)), patients_in(table)
        self._entries: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for row, key in ids_in(table, SLIDE if self._is_by_slide else PATIENT).items():
            self._entries[key].add((diagnoses[row], patients[row]))
        self._find = matcher(self._entries)

    def of(self, slide: str, patient: str) -> tuple[str, str]:
        """The diagnosis, or "", and the patient: the table's, or else the given one."""
        keys = self._find(slide if self._is_by_slide else patient)
        found = {entry for key in keys for entry in self._entries[key]}
        if len(found) > 1:
            raise TableError(self._name, f"has rows that differ for {slide}. Keep one.")
        diagnosis, own = found.pop() if found else ("", "")
        return diagnosis, own or patient
