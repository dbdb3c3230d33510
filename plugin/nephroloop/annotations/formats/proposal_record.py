"""Our own record of a proposal, kept in its annotation's attributes.

The viewer's brush drops ids and user data, and history can be purged, so corrections are found
against this. It travels with the annotation when a slide is copied or an annotation is downloaded.
"""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import orjson
import shapely

from nephroloop.annotations.geometry import checked
from nephroloop.annotations.layer import History, Layer, MergedEdits, Provenance, Shape

_AREAS = ("region", "scope")
_MAX_BYTES = 256 * 1024**2


class _Row(msgspec.Struct, array_like=True):
    """One shape. After its outline, as GeoJSON, the fields are `Shape`'s."""

    outline: str
    group: str
    area_um2: float | None
    confidence: float | None
    undecided: bool
    note: str
    made: str
    by_model: bool | None = None
    """Formats 1 and 2 lack it. In them, every shape of a model's has a confidence."""
    description: str = ""

    def shape(self, geometry: shapely.Geometry) -> Shape:
        by_model = self.confidence is not None if self.by_model is None else self.by_model
        return Shape(
            geometry, self.group, self.area_um2, self.confidence, self.undecided, self.note,
            self.made, by_model=by_model, description=self.description,
        )  # fmt: skip


_FIELDS_OF = attrgetter("stored_group", *_Row.__struct_fields__[2:])


class _Record(msgspec.Struct):
    origin: Provenance | None
    round: Annotated[int, msgspec.Meta(ge=0, le=2**31)]
    shapes: list[_Row]
    rejected: list[_Row]
    likely_misses: list[_Row]
    seen: dict[str, tuple[frozenset[str], frozenset[str]]]


def pack(layer: Layer) -> str:
    """A proposal as compressed text: the viewer fetches it with every list of annotations."""
    history = layer.history or History()
    origin = layer.origin and {
        key.name: getattr(layer.origin, key.name) for key in fields(Provenance)
    }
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
    """Raises ValueError if the record is damaged."""
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(text), _MAX_BYTES)
    except zlib.error as error:
        raise ValueError("its record of the proposal is damaged") from error
    record = msgspec.json.decode(content, type=_Record, dec_hook=_area)
    if record.origin and not 0.001 < record.origin.um_per_px < 1000:
        raise ValueError("its record of the proposal has no scale")
    seen = {key: MergedEdits(*keys) for key, keys in record.seen.items()}
    history = History(record.round, _shapes(record.rejected), seen)
    return Layer(
        name, _shapes(record.shapes), record.origin, history, _shapes(record.likely_misses)
    )


def _area(kind: type, text: str) -> shapely.Geometry:
    (area,) = checked([shapely.from_wkt(text)])
    return area


def _text(geometry: shapely.Geometry | None) -> str | None:
    return shapely.to_wkt(geometry, rounding_precision=4)


def _rows(shapes: Sequence[Shape]) -> list[list[Any]]:
    outlines = shapely.to_geojson([shape.geometry for shape in shapes])
    return [[outline, *_FIELDS_OF(shape)] for outline, shape in zip(outlines, shapes, strict=True)]


def _shapes(rows: list[_Row]) -> tuple[Shape, ...]:
    outlines = checked(shapely.from_geojson([row.outline for row in rows]))
    return tuple(map(_Row.shape, rows, outlines))
