"""Label masks: pictures whose value is 0 for background, 1 for the first class, and so on."""

import io
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import cv2
import msgspec
import numpy as np
import shapely
from PIL import Image, PngImagePlugin

from nephroloop.annotations.classes import CORTEX, REVIEWED, classes_of, colour_of, layer_of
from nephroloop.annotations.formats.elements import shapes_from
from nephroloop.annotations.formats.limits import check_shapes, check_vertices
from nephroloop.annotations.geometry import checked, rasterise, scaled, trace
from nephroloop.annotations.layer import Layer, Shape, plain_layer, sort_into_layers
from nephroloop.errors import LabelError
from nephroloop.slides.box import Box

logger = logging.getLogger(__name__)

MAX_PIXELS = 2**28
_KEY = "nephroloop"


class _Note(msgspec.Struct):
    """What our masks say of themselves."""

    layer: str = ""
    classes: Sequence[str] = ()
    step: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 0
    awaits_review: bool = False
    reviewed: Sequence[str] = ()


def from_mask(
    source: str,
    content: bytes,
    stated: Sequence[str],
    usual: Sequence[str],
    size: tuple[int, int] | None,
) -> list[Layer]:
    """A mask may be a reduced copy of a slide `size` (width, height) large.

    Its classes are the `stated` ones, or else those that we wrote into it, or else the `usual`.
    """
    with PngImagePlugin.PngImageFile(io.BytesIO(content)) as image:
        if image.width * image.height > MAX_PIXELS:
            raise LabelError(source, "has over 16,384² pixels. Save a reduced copy of the mask.")
        note = msgspec.json.decode(image.info.get(_KEY, "{}"), type=_Note)
        classes = stated or note.classes or usual
        values = _values(source, np.asarray(image), classes)
    check_vertices(source, int(np.count_nonzero(values[1:] != values[:-1])))
    step = note.step or _step(source, values, size)
    shapes: list[Shape] = []
    for value, group in enumerate(classes, 1):
        own = _with_contents(values, classes) if group == "cortex" else values == value
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(own.view(np.uint8))
        check_shapes(source, len(shapes) + len(boxes))
        for label, (x, y, w, h, _) in enumerate(boxes[1:], 1):
            outlines = trace(labels[y : y + h, x : x + w] == label, x, y)
            shapes += [Shape(scaled(outline.simplify(0), step), group) for outline in outlines]
    if note.awaits_review:
        # Pixels cannot say which outlines a person drew, so none counts as manual.
        shapes = [replace(s, by_model=s.is_object) for s in shapes]
    for mark in checked(shapely.from_geojson(note.reviewed)):
        shapes += shapes_from(mark, REVIEWED)
    name = note.layer or (layer_of(classes[0]) if classes else "") or ""
    return sort_into_layers([plain_layer(name, shapes, note.awaits_review)])


def _with_contents(values: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """A pixel has one value, so the cortex is also what lies in it, such as scar and glomeruli."""
    is_cortex = np.array([False, *(name in ("cortex", "ifta") for name in classes)])
    may_be = is_cortex | [False, *(layer_of(name) not in (None, CORTEX) for name in classes)]
    count, pieces = cv2.connectedComponents(may_be[values].view(np.uint8))
    return (np.bincount(pieces[is_cortex[values]], minlength=count) > 0)[pieces]


def _step(source: str, values: np.ndarray, size: tuple[int, int] | None) -> float:
    height, width = values.shape
    if not size:
        logger.warning("%s is taken to be at full resolution. If it is not, give --slide.", source)
    step = size[0] / width if size else 1
    if size and abs(height * step - size[1]) > step + step * height / width:
        raise LabelError(
            source,
            f"is {width} x {height}, and its slide is {size[0]} x {size[1]}. "
            "A mask must cover the whole slide, at any scale.",
        )
    return step


def _values(source: str, values: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    order = ", ".join(f"{value} for {name}" for value, name in enumerate(classes, 1))
    cure = f"A mask's values are 0 for background, {order}."
    if values.ndim == 3:
        if values.shape[2] >= 3 and np.ptp(values[..., :3], axis=2).any():
            raise LabelError(source, f"is in colour. {cure}")
        values = values[..., 0]
    if values.dtype == bool:
        return values.astype(np.uint8)
    highest = int(values.max())
    if highest == 255 and not ((values > 0) & (values < 255)).any():
        return values // 255
    if highest > len(classes):
        raise LabelError(source, f"has the value {highest}. {cure}")
    return values


def to_mask(layer: Layer, stated: Sequence[str], size: tuple[int, int] | None) -> bytes:
    """A PNG with a palette. It notes its own classes and scale, and is reduced if it must be."""
    usual = classes_of(layer.name) if not set(stated) & {s.group for s in layer.shapes} else ()
    first = usual or [name for name in stated if layer_of(name) in (layer.name, None)]
    ordered = sorted(layer.objects, key=lambda shape: not shape.by_model)
    ordered += [mark for mark in layer.of("ignore") if mark.geometry.area]
    classes = list(dict.fromkeys((*first, *sorted({shape.group for shape in ordered}))))
    if len(classes) > 255:
        raise LabelError(layer.name or "The layer", "has over 255 classes, which no mask can hold.")
    reach = shapely.total_bounds([shapely.Point(1, 1), *(s.geometry for s in ordered)])[2:]
    width, height = size or (layer.origin and layer.origin.slide_size) or np.ceil(reach)
    step = max(1, math.ceil(math.sqrt(1.01 * width * height / MAX_PIXELS)))
    whole = Box(0, 0, math.ceil(width / step), math.ceil(height / step))
    values = np.zeros((whole.height, whole.width), np.uint8)
    for shape in ordered:
        near = Box(*(int(edge / step) for edge in shape.geometry.bounds)).grown(1).clipped(whole)
        if not near.is_empty:
            inside = rasterise([shape.geometry], near, step)
            values[near.slices][inside] = classes.index(shape.group) + 1
    image, notes, content = Image.fromarray(values), PngImagePlugin.PngInfo(), io.BytesIO()
    image.putpalette([0, 0, 0, *(part for name in classes for part in colour_of(name))])
    marks = [shapely.to_geojson(mark.geometry) for mark in layer.of(REVIEWED)]
    note = _Note(layer.name, classes, step, layer.awaits_review, marks)
    notes.add_text(_KEY, msgspec.json.encode(note).decode())
    image.save(content, "PNG", pnginfo=notes, bits=8, compress_level=1)
    return content.getvalue()
