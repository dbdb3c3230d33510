"""Our own record of a proposal, kept in its annotation's attributes.

The viewer's brush drops ids and user data, and history can be purged, so corrections are found
against this. It travels with the annotation when a slide is copied or an annotation is downloaded.
"""

import base64
import zlib
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import orjson
import shapely

from nephroloop.annotations.layer import History, Layer, Origin, Seen, Shape

_SHAPE_FIELDS = ("group", "area_um2", "confidence", "undecided", "note", "made")
_FIELDS_OF = attrgetter(*_SHAPE_FIELDS)
_AREAS = ("region", "scope")
_MAX_BYTES = 256 * 1024**2


def pack(layer: Layer) -> str:
    """A proposal as compressed text: the viewer fetches it with every list of annotations."""
    history = layer.history or History()
    origin = layer.origin and vars(layer.origin)
    record = {
        "origin": origin and origin | {key: _text(origin[key]) for key in _AREAS},
        "round": history.round,
        "shapes": _rows(layer.shapes),
        "rejected": _rows(history.rejected),
        "likely_misses": _rows(layer.likely_misses),
        "seen": {key: [sorted(s.added), sorted(s.removed)] for key, s in history.seen.items()},
    }
    return base64.b64encode(zlib.compress(orjson.dumps(record), 2)).decode()


def unpack(name: str, text: str) -> Layer:
    try:
        record = orjson.loads(zlib.decompressobj().decompress(base64.b64decode(text), _MAX_BYTES))
    except zlib.error as error:
        raise ValueError("its record of the proposal is damaged") from error
    seen = {key: Seen(*map(frozenset, keys)) for key, keys in record["seen"].items()}
    history = History(record["round"], _shapes(record["rejected"]), seen)
    origin = _origin(record["origin"]) if record["origin"] else None
    return Layer(name, _shapes(record["shapes"]), origin, history, _shapes(record["likely_misses"]))


def _origin(facts: dict[str, Any]) -> Origin:
    facts |= {key: tuple(value) for key, value in facts.items() if isinstance(value, list)}
    return Origin(**facts | {key: shapely.from_wkt(facts.get(key)) for key in _AREAS})


def _text(geometry: shapely.Geometry | None) -> str | None:
    return shapely.to_wkt(geometry, rounding_precision=4)


def _rows(shapes: Sequence[Shape]) -> list[list[Any]]:
    outlines = shapely.to_geojson([shape.geometry for shape in shapes])
    return [[outline, *_FIELDS_OF(shape)] for outline, shape in zip(outlines, shapes, strict=True)]


def _shapes(rows: list[list[Any]]) -> tuple[Shape, ...]:
    outlines = shapely.from_geojson([row[0] for row in rows])
    return tuple(
        Shape(outline, **dict(zip(_SHAPE_FIELDS, row[1:], strict=True)))
        for outline, row in zip(outlines, rows, strict=True)
    )
