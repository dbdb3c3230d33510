"""JSON, in and out. The elements of a round stay text, since few of them ever need parsing."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec
import orjson
from msgspec import Raw

from nephroloop.annotations.formats.limits import check_vertices
from nephroloop.annotations.formats.text import decoded

_Fields = dict[str, Raw]


def parse_json(source: str, content: bytes) -> Any:
    """Parsed, a file takes twenty times its size, so its vertices are first counted roughly."""
    check_vertices(source, max(content.count(b"["), content.count(b"{"), content.count(b",") // 4))
    return parse_document(content)


def parse_document(content: bytes) -> Any:
    """As `json.loads`, but each element of a round of ours is left as a `Raw`."""
    if b'"round_id"' in content:
        with suppress(msgspec.DecodeError, UnicodeError):
            found: Any = msgspec.json.decode(content, type=list[_Fields] | _Fields)
            return list(map(_annotation, found)) if isinstance(found, list) else _annotation(found)
    return parsed(content)


def _annotation(fields: _Fields) -> dict[str, Any]:
    """Bare, or wrapped as the server returns it."""
    entry = {k: parsed(text) for k, text in fields.items() if k not in ("annotation", "elements")}
    if "annotation" in fields:
        entry["annotation"] = _annotation(msgspec.json.decode(fields["annotation"], type=_Fields))
    match entry, fields:
        case {"attributes": {"nephroloop": {"proposal": _}}}, {"elements": text}:
            entry["elements"] = msgspec.json.decode(text, type=list[Raw])
        case _, {"elements": text}:
            entry["elements"] = parsed(text)
    return entry


def parsed(text: bytes | Raw) -> Any:
    try:
        value = orjson.loads(memoryview(text))
    except orjson.JSONDecodeError:  # It takes only strict JSON in UTF-8, and QuPath writes NaN.
        value = json.loads(decoded(bytes(text)))
    orjson.dumps([[[[[[value]]]]]])  # Refuse now what could not be written back.
    return value


def encoded(document: Any) -> bytes:
    """It may hold `Raw` text."""
    return orjson.dumps(document, lambda text: orjson.Fragment(bytes(text)))


class LazyObject(Mapping[str, Any]):
    """A JSON object that is parsed when it is first looked into."""

    def __init__(self, text: Raw) -> None:
        self._text = text

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return parsed(self._text)

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)
