"""The text of a label file or a class map."""

import json
from collections.abc import Iterable

from nephroloop.errors import LabelError

_UNDECODED = "\N{REPLACEMENT CHARACTER}"


def decoded(content: bytes) -> str:
    """Bytes that are not Unicode do no harm in a path, where old labelme files have them."""
    return content.decode(json.detect_encoding(content), "replace")


def check_decoded(source: str, names: Iterable[str]) -> None:
    if any(_UNDECODED in name for name in names):
        raise LabelError(source, "has a name in an old text encoding. Save it again as UTF-8.")
