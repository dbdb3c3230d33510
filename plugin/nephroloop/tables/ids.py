"""The columns that name a case, and how the ids of one table match those of another."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from nephroloop.errors import TableError
from nephroloop.tables.table import Table, column_key, is_missing, words_of


def _titles(*nouns: str) -> tuple[str, ...]:
    endings = "", " id", " no", " nr", " num", " number", " code", " identifier", " name"
    return tuple(noun + ending for noun in nouns for ending in endings)


BIOPSY = _titles("biopsy", "case", "accession")
SLIDE = _titles("slide", "image")
PATIENT = _titles("patient", "pat", "pt", "subject", "participant", "mrn", "donor")
CASE = (*_titles("case"), *BIOPSY, *SLIDE, *PATIENT, *_titles("sample"), "id", "no", "nr")
"""Any title of a column that names its rows."""
_ID_KEYS = frozenset(map(column_key, CASE))
_SLIDE_SUFFIX = re.compile(r"(\.ome)?\.(svs|ndpi|tiff?|btf|dcm|mrxs|scn|bif|vms|czi|jpe?g|png)$")


def is_id_title(title: str, column: int) -> bool:
    """After the first column, "Pat" may be a rater and "No" an answer."""
    key = column_key(title)
    return key in _ID_KEYS and (column == 0 or key not in ("pat", "pt", "no", "nr"))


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


def id_key(text: str) -> str:
    """Spreadsheets drop leading zeros, pandas writes 7 as 7.0, and people omit an extension."""
    key = _SLIDE_SUFFIX.sub("", " ".join(text.casefold().split()))
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", key)


def matcher(known: Iterable[str]) -> Callable[[str], list[str]]:
    """From an id to the known ids that it may be: the equal ones or, failing that, by `id_key`."""
    exact, loose = defaultdict(list), defaultdict(list)
    for text in filter(None, dict.fromkeys(known)):
        exact[text.casefold()].append(text)
        loose[id_key(text)].append(text)
    return lambda text: exact.get(text.casefold()) or loose.get(id_key(text), [])
