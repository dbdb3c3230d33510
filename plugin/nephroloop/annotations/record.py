"""Our own record of a proposal, kept in its annotation's attributes.

The viewer's brush drops ids and user data, and history can be purged, so corrections are found
against this. It travels with the annotation when a slide is copied or an annotation is downloaded.
"""

import base64
import json
import zlib
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import shapely

from nephroloop.annotations.layer import History, Layer, Origin, Seen, Shape

_SHAPE_FIELDS = ("group", "area_um2", "confidence", "undecided", "note", "made")
_MAX_BYTES = 256 * 1024**2


def pack(layer: Layer) -> str:
    """A proposal as compressed text: the viewer fetches it with every list of annotations."""
    assert layer.origin
    history = layer.history or History()
    region = layer.origin.region
    record = {
        "origin": asdict(layer.origin) | {"region": _text(region) if region else None},
        "round": history.round,
        "shapes": _rows(layer.shapes),
        "rejected": _rows(history.rejected),
        "likely_misses": _rows(layer.likely_misses),
        "seen": {key: [sorted(s.added), sorted(s.removed)] for key, s in history.seen.items()},
    }
    return base64.b64encode(zlib.compress(json.dumps(record).encode())).decode()


def unpack(name: str, text: str) -> Layer:
    try:
        record = json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _MAX_BYTES))
    except zlib.error as error:
        raise ValueError("its record of the proposal is damaged") from error
    origin = record["origin"]
    origin |= {key: tuple(origin[key]) for key in ("classes", "slide_size")}
    origin["region"] = shapely.from_wkt(origin["region"])
    seen = {key: Seen(*map(frozenset, keys)) for key, keys in record["seen"].items()}
    history = History(record["round"], _shapes(record["rejected"]), seen)
    return Layer(
        name, _shapes(record["shapes"]), Origin(**origin), history, _shapes(record["likely_misses"])
    )


def _text(geometry: shapely.Geometry) -> str:
    return shapely.to_wkt(geometry, rounding_precision=4)


def _rows(shapes: Iterable[Shape]) -> list[list[Any]]:
    return [
        [shapely.to_geojson(shape.geometry), *(getattr(shape, name) for name in _SHAPE_FIELDS)]
        for shape in shapes
    ]


def _shapes(rows: list[list[Any]]) -> tuple[Shape, ...]:
    return tuple(
        Shape(shapely.from_geojson(geometry), **dict(zip(_SHAPE_FIELDS, values, strict=True)))
        for geometry, *values in rows
    )
