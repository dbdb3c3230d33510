"""The zip that holds a model or a classifier: a JSON card, and plain data beside it."""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nephroloop.errors import ModelError

_MAX_BYTES = 2 * 1024**3
_MAX_CARD_BYTES = 64 * 1024**2
DAMAGED = (
    zipfile.BadZipFile, zlib.error, AttributeError, EOFError, LookupError, OSError, RuntimeError,
    TypeError, ValueError, ArithmeticError, lzma.LZMAError,
)  # fmt: skip
_USES = {
    "model": "A model outlines tissue: give it to Segment.",
    "classifier": "A classifier suggests a diagnosis: give it to Classify.",
}


@contextmanager
def open_container(
    name: object, file: Path | io.BytesIO, kind: str, command: str, newest: int
) -> Iterator[tuple[dict[str, Any], Callable[[str], bytes]]]:
    """The card, and a reader of the other members. Whatever is amiss in them is a `ModelError`."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise ModelError(name, f"unpacks to over 2 GB, the limit for a {kind}.")
            if archive.getinfo("card.json").file_size > _MAX_CARD_BYTES:
                raise ModelError(name, f"has a card of over 64 MB, the limit for a {kind}.")
            card = json.loads(archive.read("card.json"))
            if (held := _kind_of(card)) not in (kind, None):
                raise ModelError(name, f"is a {held}, not a {kind}. {_USES[held]}")
            if (version := card["format_version"]) > newest:
                raise ModelError(
                    name,
                    f"has format {version}, and this nephroloop reads up to {newest}. "
                    "Upgrade nephroloop.",
                )
            yield card, archive.read
    except DAMAGED as error:
        raise ModelError(
            name,
            f"is not a nephroloop {kind}, or is damaged. Give a file that 'nephroloop {command}' "
            "wrote. A pickle or another program's checkpoint is never loaded.",
        ) from error


def _kind_of(card: dict[str, Any]) -> str | None:
    return "model" if "layers" in card else "classifier" if "method" in card else None
