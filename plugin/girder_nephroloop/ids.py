"""The titles that name a slide, biopsy or patient, how their ids match, and which make one case.

The server plugin is installed without nephroloop, and `make specs` copies this module into it. So
edit only nephroloop/tables/ids.py, and import only the standard library.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

MISSING = {
    "", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "nd", "n.d.", "unknown",
    "missing", "not assessable", "-", "--", "–", "—", ".", "?",
}  # fmt: skip


def is_missing(cell: Any) -> bool:
    return isinstance(cell, str) and cell.casefold() in MISSING


def column_key(title: str) -> str:
    return re.sub(r"[\W_]+", "", title.replace("%", "percent").casefold())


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


def value_in(metadata: Mapping[str, Any], *keys: str) -> str:
    """The first of those that it has, however the key is spelled, or ""."""
    values = {column_key(key): value for key, value in metadata.items()}
    found = (values[key] for key in map(column_key, keys) if values.get(key) is not None)
    return str(next(found, "")).strip()


def given_in(metadata: Mapping[str, Any], *keys: str) -> str:
    """As `value_in`, but "n/a" is no value: slides with that biopsy are not of one biopsy."""
    return "" if is_missing(value := value_in(metadata, *keys)) else value


def case_keys(slides: Sequence[tuple[str, str]]) -> list[Hashable]:
    """From each slide's patient and biopsy, a key that just the slides of its case share.

    They go by biopsy or else by patient, and never across patients. Any other slide is alone.
    """
    ids = [(id_key(patient), id_key(biopsy)) for patient, biopsy in slides]
    patients = defaultdict(set)
    for patient, biopsy in filter(all, ids):
        patients[biopsy].add(patient)
    keys: list[Hashable] = []
    for place, (patient, biopsy) in enumerate(ids):
        if not patient and len(patients[biopsy]) == 1:
            (patient,) = patients[biopsy]
        keys.append((patient, biopsy) if patient or biopsy else place)
    return keys
