"""Our own record of a proposal, kept in its annotation's attributes.

The viewer's brush drops ids and user data, and history can be purged, so corrections are found
against this. It travels with the annotation when a slide is copied or an annotation is downloaded.

It is base64 of two compressed streams: JSON (zlib), and then the points of the outlines that have
one ring (Zstandard), as little-endian float64. Formats 1 to 3 have only the first.
"""

import base64
import hashlib
import re
import zlib
from collections.abc import Sequence
from dataclasses import fields
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Annotated, Any

import imagecodecs
import msgspec
import numpy as np
import orjson
import shapely
from msgspec import Raw

from nephroloop.annotations.formats.json_text import LazyObject
from nephroloop.annotations.geometry import checked, has_one_ring, polygons_of_rings
from nephroloop.annotations.layer import History, Layer, MergedEdits, Provenance, Shape, keyed

_AREAS = ("region", "scope")
_MAX_BYTES = 256 * 1024**2
_POINT = np.dtype(("<f8", 2))
_UP_TO_ID = re.compile(rb'\{(?:"id":"[0-9a-f]{24}",)?')
_DAMAGED = "its record of the proposal is damaged"


class _Row(msgspec.Struct, array_like=True):
    """One shape. After its outline, the fields are `Shape`'s."""

    outline: str | Annotated[int, msgspec.Meta(ge=4, le=2**31)]
    """GeoJSON, or the number of its points in the second stream."""
    group: str
    area_um2: float | None
    confidence: float | None
    undecided: bool
    note: str
    made: str
    by_model: bool | None = None
    """Formats 1 and 2 lack it. In them, every shape of a model's has a confidence."""
    description: str = ""
    key: str = ""

    def shape(self, geometry: shapely.Geometry, element: Raw | None) -> Shape:
        by_model = self.confidence is not None if self.by_model is None else self.by_model
        shape = Shape(
            geometry, self.group, self.area_um2, self.confidence, self.undecided, self.note,
            self.made, None if element is None else LazyObject(element),
            by_model=by_model, description=self.description,
        )  # fmt: skip
        if self.key:
            vars(shape)["key"] = self.key
        return shape


_FIELDS_OF = attrgetter("stored_group", *_Row.__struct_fields__[2:])


class _Record(msgspec.Struct):
    origin: Provenance | None
    round: Annotated[int, msgspec.Meta(ge=0, le=2**31)]
    shapes: list[_Row]
    rejected: list[_Row]
    likely_misses: list[_Row]
    seen: dict[str, tuple[frozenset[str], frozenset[str]]]
    points_crc32: int = 0
    digests: list[str] = []
    """Of the element that each of `shapes` was posted as."""


def pack(layer: Layer, elements: Sequence[bytes] = ()) -> str:
    """A proposal as compressed text: the viewer fetches it with every list of annotations."""
    history = layer.history or History()
    origin = layer.origin and {
        key.name: getattr(layer.origin, key.name) for key in fields(Provenance)
    }
    rows, points = zip(
        *map(_rows, (layer.shapes, history.rejected, layer.likely_misses)), strict=True
    )
    stream = b"".join(points)
    record = {
        "origin": origin and origin | {key: _text(origin[key]) for key in _AREAS},
        "round": history.round,
        **dict(zip(("shapes", "rejected", "likely_misses"), rows, strict=True)),
        "seen": {key: [sorted(s.added), sorted(s.removed)] for key, s in history.seen.items()},
        "points_crc32": zlib.crc32(stream),
        "digests": list(map(_digest, elements)),
    }
    content = zlib.compress(orjson.dumps(record), 1) + imagecodecs.zstd_encode(stream, 1)
    return base64.b64encode(content).decode()


def unpack(name: str, text: str, elements: Sequence[Any] = ()) -> tuple[Layer, dict[int, Shape]]:
    """The layer as it was posted. Raises ValueError if the record is damaged.

    With it comes the shape of each of `elements` whose text has not changed, by its index.
    """
    try:
        first = zlib.decompressobj()
        content = first.decompress(base64.b64decode(text), _MAX_BYTES)
        record = msgspec.json.decode(content, type=_Record, dec_hook=_area)
        rows = [*record.shapes, *record.rejected, *record.likely_misses]
        outlines = _outlines(rows, first.unused_data, record.points_crc32)
    except (zlib.error, imagecodecs.ZstdError) as error:
        raise ValueError(_DAMAGED) from error
    if record.origin and not 0.001 < record.origin.um_per_px < 1000:
        raise ValueError("its record of the proposal has no scale")
    now = {_digest(text): place for place, text in enumerate(elements) if isinstance(text, Raw)}
    places = [now.get(digest) for digest in record.digests[: len(record.shapes)]]
    texts = (None if place is None else elements[place] for place in places)
    made = map(_Row.shape, rows, outlines, chain(texts, repeat(None)))
    shapes, rejected = (tuple(islice(made, len(own))) for own in (record.shapes, record.rejected))
    seen = {key: MergedEdits(*keys) for key, keys in record.seen.items()}
    layer = Layer(name, shapes, record.origin, History(record.round, rejected, seen), tuple(made))
    return layer, {place: shapes[n] for n, place in enumerate(places) if place is not None}


def _digest(element: bytes | Raw) -> str:
    """Of an element's JSON, apart from the id that the server plugin puts first."""
    text = bytes(element)
    start = _UP_TO_ID.match(text)
    return hashlib.sha256(text[start.end() if start else 0 :]).hexdigest()[:12]


def _area(kind: type, text: str) -> shapely.Geometry:
    (area,) = checked([shapely.from_wkt(text)])
    return area


def _text(geometry: shapely.Geometry | None) -> str | None:
    return shapely.to_wkt(geometry, rounding_precision=4)


def _rows(shapes: Sequence[Shape]) -> tuple[list[list[Any]], bytes]:
    """With their points for the second stream."""
    geometries = np.array([shape.geometry for shape in shapes], object)
    is_ring = has_one_ring(geometries)
    outlines = shapely.get_num_coordinates(geometries).astype(object)
    outlines[~is_ring] = shapely.to_geojson(geometries[~is_ring])
    rows = [
        [outline, *_FIELDS_OF(shape)]
        for outline, shape in zip(outlines, keyed(shapes), strict=True)
    ]
    return rows, shapely.get_coordinates(geometries[is_ring]).astype(_POINT.base).tobytes()


def _outlines(rows: Sequence[_Row], stream: bytes, crc32: int) -> list[shapely.Geometry]:
    outlines = np.array([row.outline for row in rows], object)
    is_ring = np.array([isinstance(outline, int) for outline in outlines], bool)
    outlines[~is_ring] = shapely.from_geojson(outlines[~is_ring])
    if is_ring.any():
        counts = outlines[is_ring].astype(int)
        size = int(counts.sum()) * _POINT.itemsize
        points = imagecodecs.zstd_decode(stream, out=min(size, _MAX_BYTES))
        if len(points) != size or zlib.crc32(points) != crc32:
            raise ValueError(_DAMAGED)
        outlines[is_ring] = polygons_of_rings(np.frombuffer(points, _POINT), counts)
    return checked(outlines.tolist())
