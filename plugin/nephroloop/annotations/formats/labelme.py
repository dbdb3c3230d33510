"""labelme's JSON, inward. X-AnyLabeling writes it too."""

import base64
import io
import logging
import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from PIL.PngImagePlugin import PngImageFile

from nephroloop.annotations.classes import BACKGROUND, class_name
from nephroloop.annotations.formats.elements import read_elements, shapes_from
from nephroloop.annotations.formats.fit import copy_step
from nephroloop.annotations.formats.limits import check_inner_mask
from nephroloop.annotations.geometry import (
    as_one,
    checked,
    ellipse,
    line_from,
    mended,
    polygon_from,
    scaled,
    trace,
)
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def from_labelme(source: str, document: dict[str, Any], slide: Slide | None) -> list[Layer]:
    """It may have been drawn on a reduced copy of the slide."""
    step, width = 1.0, document.get("imageWidth")
    if slide and width:
        height = document.get("imageHeight") or slide.height * width / slide.width
        step = copy_step(source, width, height, slide)
    objects: dict[object, list[Shape]] = defaultdict(list)

    def read(entry: dict[str, Any]) -> list[Shape]:
        (outline,) = checked([scaled(_geometry(entry), step)])
        shapes = shapes_from(outline, _class_of(entry), entry.get("description") or "")
        for shape in shapes:
            if shape.group == BACKGROUND and shape.has_area:
                _erase(objects, shape.geometry)
            else:
                # Shapes of one class and one group id are the parts of one object.
                is_part = shape.has_area and entry.get("group_id") is not None
                objects[(shape.group, entry["group_id"]) if is_part else len(objects)].append(shape)
        return shapes

    read_elements(source, document["shapes"], read)
    shapes = [
        replace(parts[0], geometry=as_one([part.geometry for part in parts]))
        for parts in objects.values()
    ]
    if erased := sum(shape.geometry.is_empty for shape in shapes):
        logger.warning("%s: %d shapes lie wholly under a later '_background_'.", source, erased)
    return [Layer("", tuple(shape for shape in shapes if not shape.geometry.is_empty))]


def _class_of(entry: dict[str, Any]) -> str:
    """A flag that is ticked, such as "sclerotic", makes a derived class, as in QuPath."""
    flags = sorted(name for name, is_set in (entry.get("flags") or {}).items() if is_set)
    return ": ".join([class_name(entry["label"]), *flags])


def _erase(objects: dict[object, list[Shape]], area: shapely.Geometry) -> None:
    """labelme paints shapes in order, so `_background_` makes a hole in those before it."""
    for parts in objects.values():
        for index, part in enumerate(parts):
            if part.has_area and area.intersects(part.geometry):
                parts[index] = replace(part, geometry=mended(part.geometry - area))


def _geometry(shape: dict[str, Any]) -> shapely.Geometry:
    kind, points = shape.get("shape_type") or "polygon", shape["points"]
    if kind == "circle":
        diameter = 2 * math.dist(*points)
        return ellipse(points[0][0], points[0][1], diameter, diameter)
    if kind == "rectangle":
        return shapely.MultiPoint(points).envelope
    if kind == "mask":
        with PngImageFile(io.BytesIO(base64.b64decode(shape["mask"]))) as picture:
            check_inner_mask(*picture.size)
            return shapely.MultiPolygon(trace(np.asarray(picture.convert("L")) > 0, *points[0]))
    if kind in ("point", "points", "line", "linestrip"):
        return line_from(points)
    if kind not in ("polygon", "oriented_rectangle", "rotation"):
        raise ValueError(f"{kind!r} is no type of shape")
    return polygon_from(points)
