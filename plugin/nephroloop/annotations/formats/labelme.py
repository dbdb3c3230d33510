"""labelme's JSON, inward."""

import base64
import io
import math
from typing import Any

import numpy as np
import shapely
from PIL.PngImagePlugin import PngImageFile

from nephroloop.annotations.formats.elements import read_elements, shapes_from
from nephroloop.annotations.geometry import checked, ellipse, polygon_from, scaled, trace
from nephroloop.annotations.layer import Layer, Shape

_MOST_MASK_PIXELS = 4096**2


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def from_labelme(source: str, document: dict[str, Any], width: int | None) -> list[Layer]:
    """It may have been drawn on a reduced copy of a slide that is `width` wide."""
    step = width / document["imageWidth"] if width and document.get("imageWidth") else 1

    def read(shape: dict[str, Any]) -> list[Shape]:
        (outline,) = checked([scaled(_geometry(shape), step)])
        return shapes_from(outline, shape["label"])

    return [Layer("", read_elements(source, document["shapes"], read))]


def _geometry(shape: dict[str, Any]) -> shapely.Geometry:
    kind, points = shape.get("shape_type") or "polygon", shape["points"]
    if kind == "circle":
        diameter = 2 * math.dist(*points)
        return ellipse(points[0][0], points[0][1], diameter, diameter)
    if kind == "rectangle":
        return shapely.MultiPoint(points).envelope
    if kind == "mask":
        with PngImageFile(io.BytesIO(base64.b64decode(shape["mask"]))) as picture:
            if picture.width * picture.height > _MOST_MASK_PIXELS:
                raise ValueError("its mask has over 4,096² pixels")
            return shapely.MultiPolygon(trace(np.asarray(picture.convert("L")) > 0, *points[0]))
    return polygon_from(points if kind in ("polygon", "oriented_rectangle") else ())
