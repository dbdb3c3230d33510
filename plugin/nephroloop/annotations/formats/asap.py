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
    outline = polygon_from(points)
    if kind == "spline" and outline.length:
        outline = polygon_from(_spline(np.array(points)))
    return shapes_from(outline, group, name)


def _spline(points: np.ndarray) -> np.ndarray:
    """The closed, centripetal Catmull-Rom curve that ASAP draws through the points."""
    points = points[(points != np.roll(points, 1, axis=0)).any(axis=1)]
    steps = np.roll(points, -1, axis=0) - points
    spans = np.sqrt(np.linalg.norm(steps, axis=1, keepdims=True))
    steps_in, spans_in = np.roll(steps, 1, axis=0), np.roll(spans, 1, axis=0)
    slopes = steps_in / spans_in + steps / spans - (steps_in + steps) / (spans_in + spans)
    start, end = slopes * spans, np.roll(slopes, -1, axis=0) * spans
    t = np.linspace(0, 1, _SPLINE_STEPS, endpoint=False)[:, None, None]
    curve = points + t**2 * (3 - 2 * t) * steps + t * (1 - t) * ((1 - t) * start - t * end)
    return curve.swapaxes(0, 1).reshape(-1, 2)
