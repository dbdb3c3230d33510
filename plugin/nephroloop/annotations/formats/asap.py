"""ASAP's XML, inward. An annotation's group is its class or, if it has none, its name."""

import re
from functools import partial
from xml.etree.ElementTree import Element

import numpy as np
from shapely import Point

from nephroloop.annotations.formats.elements import decimal, read_elements, shapes_from
from nephroloop.annotations.geometry import polygon_from
from nephroloop.annotations.layer import Layer, Shape

ROOT_TAG = "ASAP_Annotations"
_DEFAULT_NAME = re.compile(r"Annotation \d+")
_SPLINE_STEPS = 8


def from_asap(source: str, root: Element, corner: tuple[int, int]) -> list[Layer]:
    """ASAP counts from the corner of the glass. `corner` is where the scan starts on it."""
    return [
        Layer("", read_elements(source, root.iter("Annotation"), partial(_read, corner=corner)))
    ]


def _read(annotation: Element, corner: tuple[int, int]) -> list[Shape]:
    coordinates = sorted(annotation.iter("Coordinate"), key=lambda c: int(c.get("Order", 0)))
    points = [
        (decimal(c.attrib["X"]) - corner[0], decimal(c.attrib["Y"]) - corner[1])
        for c in coordinates
    ]
    group, name = annotation.get("PartOfGroup", ""), annotation.get("Name", "")
    name = "" if _DEFAULT_NAME.fullmatch(name) else name
    if group in ("", "None"):
        group, name = name, ""
    kind = annotation.get("Type", "").casefold()
    if kind in ("dot", "pointset"):
        return [shape for point in points for shape in shapes_from(Point(point), group, name)]
    if kind == "measurement":
        return []
    outline = _spline(np.array(points)) if kind == "spline" and len(points) > 2 else points
    return shapes_from(polygon_from(outline), group, name)


def _spline(points: np.ndarray) -> np.ndarray:
    """The closed Catmull-Rom curve that ASAP draws through the points."""
    a, b, c, d = (np.roll(points, -shift, axis=0)[:, None] for shift in (-1, 0, 1, 2))
    t = np.linspace(0, 1, _SPLINE_STEPS, endpoint=False)[:, None]
    curve = b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
    return curve.reshape(-1, 2)
