"""Label masks, outward: a PNG with a palette, which notes what pixels cannot hold."""

import io
import math
import zlib
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np
import shapely
from PIL import Image
from PIL.PngImagePlugin import PngImageFile, PngInfo
from shapely import Geometry

from nephroloop.annotations.classes import IGNORE, REVIEWED, colour_of, layer_of, mask_classes_of
from nephroloop.annotations.formats.limits import MAX_MASK_PIXELS
from nephroloop.annotations.formats.proposal_record import pack, unpack
from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.errors import LabelError
from nephroloop.slides.box import Box

NOTE_KEY = "nephroloop"
# By the case of its letters: optional, private, and to be dropped by an editor of the pixels.
_OBJECTS_CHUNK = b"nlOB"
_BLOCK_PX = 128


class MaskNote(msgspec.Struct):
    """What our masks say of themselves."""

    layer: str = ""
    classes: Sequence[str] = ()
    step: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 0
    awaits_review: bool = False
    reviewed: Sequence[str] = ()
    checksum: int | None = None


def to_mask(layer: Layer, stated: Sequence[str], size: tuple[int, int] | None) -> bytes:
    """It is reduced if it must be."""
    usual = mask_classes_of(layer.name) if not set(stated) & layer.groups else ()
    first = usual or [name for name in stated if layer_of(name) in (layer.name, None)]
    ordered = sorted(layer.objects, key=lambda shape: not shape.by_model)
    ordered += [mark for mark in layer.of(IGNORE) if mark.has_area]
    classes = list(dict.fromkeys((*first, *sorted({shape.group for shape in ordered}))))
    if len(classes) > 255:
        raise LabelError(layer.name or "The layer", "has over 255 classes, which no mask can hold.")
    reach = shapely.total_bounds([shapely.Point(1, 1), *(s.geometry for s in ordered)])[2:]
    if not size and layer.origin and all(layer.origin.slide_size):
        size = layer.origin.slide_size
    width, height = size or np.ceil(reach)
    step = max(1, math.ceil(math.sqrt(1.01 * width * height / MAX_MASK_PIXELS)))
    values = np.zeros((math.ceil(height / step), math.ceil(width / step)), np.uint8)
    for shape in ordered:
        _paint(values, shape.geometry, classes.index(shape.group) + 1, step)
    marks = [shapely.to_geojson(mark.geometry) for mark in layer.of(REVIEWED)]
    note = MaskNote(layer.name, classes, step, layer.awaits_review, marks, zlib.crc32(values.data))
    chunks, content = PngInfo(), io.BytesIO()
    chunks.add_text(NOTE_KEY, msgspec.json.encode(note).decode())
    if layer.is_countable:
        bare = (
            Shape(s.geometry, s.group, by_model=s.by_model and layer.awaits_review) for s in ordered
        )
        chunks.add(_OBJECTS_CHUNK, pack(Layer(layer.name, tuple(bare))).encode())
    image = Image.fromarray(values)
    image.putpalette([0, 0, 0, *(part for name in classes for part in colour_of(name))])
    image.save(content, "PNG", pnginfo=chunks, bits=8, compress_level=1)
    return content.getvalue()


def objects_in(image: PngImageFile, note: MaskNote, values: np.ndarray) -> list[Shape] | None:
    """The objects of a mask of ours whose pixels are unchanged.

    Pixels alone would join two objects that touch, and part one that is in two pieces.
    """
    records = [chunk[1] for chunk in image.private_chunks if chunk[0] == _OBJECTS_CHUNK]
    if not records or note.checksum != zlib.crc32(values.data):
        return None
    layer, _ = unpack(note.layer, records[0].decode())
    return list(layer.shapes)


def _paint(values: np.ndarray, outline: Geometry, value: int, step: int) -> None:
    near = Box(*(int(edge / step) for edge in outline.bounds)).grown(1)
    shapely.prepare(outline)
    for block in near.clipped(Box(0, 0, *values.shape[::-1])).blocks(_BLOCK_PX):
        frame = shapely.box(*block.scaled(step))
        if outline.contains(frame):
            values[block.slices] = value
        elif outline.intersects(frame):
            values[block.slices][rasterise([outline], block, step)] = value
