"""Read the ids of a table's rows."""

from nephroloop.errors import TableError
from nephroloop.tables.ids import BIOPSY, PATIENT, is_missing
from nephroloop.tables.table import Table, words_of


def ids_in(table: Table, titles: tuple[str, ...]) -> dict[int, str]:
    """By row, without the rows that give none. `titles` is BIOPSY, SLIDE or PATIENT."""
    texts = table.texts(table.find(*titles))
    return {row: text for row, text in texts.items() if not is_missing(text)}


def patients_in(table: Table) -> dict[int, str]:
    """Each row's patient, or else its biopsy, or "". Splits and folds keep these together."""
    if table.find(*PATIENT) is None:
        for title in table.header:
            if any(word.startswith(("patient", "subject")) for word in words_of(title)):
                raise TableError(
                    table.name,
                    f"has a column {title!r}, which may name the patient. Title the patient's "
                    "column 'patient', or remove that one.",
                )
    ids = ids_in(table, PATIENT) or ids_in(table, BIOPSY)
    return {row: ids.get(row, "") for row in table.rows}
