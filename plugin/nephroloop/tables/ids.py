"""The columns that name a case, and how the ids of one table match those of another."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

BIOPSY = ("biopsy", "biopsy id", "case", "case id")
SLIDE = ("slide", "slide id", "slide name", "image")
PATIENT = ("patient", "patient id", "subject", "subject id", "donor", "donor id")
_SLIDE_SUFFIX = re.compile(r"(\.ome)?\.(svs|ndpi|tiff?|btf|dcm|mrxs|scn|bif|vms|czi|jpe?g|png)$")


def id_key(text: str) -> str:
    """Spreadsheets drop an id's leading zeros, and people leave out a slide's extension."""
    return re.sub(r"^0+(?=\d+$)", "", _SLIDE_SUFFIX.sub("", text.casefold()))


def matcher(known: Iterable[str]) -> Callable[[str], list[str]]:
    """From an id to the known ids that it may be: those just like it or, failing that, nearly."""
    exact, loose = defaultdict(list), defaultdict(list)
    for text in filter(None, dict.fromkeys(known)):
        exact[text.casefold()].append(text)
        loose[id_key(text)].append(text)
    return lambda text: exact.get(text.casefold()) or loose.get(id_key(text), [])
