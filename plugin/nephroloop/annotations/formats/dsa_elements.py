"""The elements of a Digital Slide Archive annotation, as each of the viewer's tools draws them."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import orjson
import shapely
from shapely import Geometry, LineString, MultiPolygon, Point, Polygon

from nephroloop.annotations.classes import (
    MERGED_TUBULES,
    NUCLEI_BANDS,
    REVIEWED,
    class_name,
    colour_of,
    is_unmapped,
    layer_of,
)
from nephroloop.annotations.formats.elements import shape_of, shapes_from
from nephroloop.annotations.geometry import (
    checked,
    ellipse,
    has_one_ring,
    line_from,
    polygon_from,
    rectangle,
    simple_polygons,
    single_ring,
)
from nephroloop.annotations.layer import Shape

# A label outlives a change of group, so ours never names the class.
_OUR_LABEL = re.compile(r"\d+%|undecided")
_TYPES = (
    "polyline", "point", "circle", "ellipse", "rectangle", "rectanglegrid", "heatmap", "griddata",
    "image", "pixelmap",
)  # fmt: skip


@cache
def style_of(group: str) -> dict[str, Any]:
    rgb = ", ".join(map(str, colour_of(group)))
    if group in NUCLEI_BANDS:
        return {"lineColor": f"rgba({rgb}, 0)", "fillColor": f"rgba({rgb}, 0.45)", "lineWidth": 0}
    is_abnormal = MERGED_TUBULES.get(group) == "abnormal tubule"
    opacity = 0.4 if is_abnormal else 0 if group in (REVIEWED, "cortex") else 0.1
    return {"lineColor": f"rgb({rgb})", "fillColor": f"rgba({rgb}, {opacity})", "lineWidth": 2}


def element_texts(shapes: Sequence[Shape]) -> list[bytes]:
    """The JSON of each shape's element. Most outlines go from an array straight to text."""
    outlines = np.array([shape.geometry for shape in shapes], object)
    outlines[~has_one_ring(outlines)] = None
    points = shapely.get_coordinates(outlines)
    ends = np.cumsum(shapely.get_num_coordinates(outlines)).tolist()
    return [
        orjson.dumps(to_element(shape, _text_of(points[start : end - 1]) if end > start else None))
        for shape, start, end in zip(shapes, [0, *ends], ends, strict=False)
    ]


def _text_of(ring: np.ndarray) -> orjson.Fragment:
    text = orjson.dumps(ring, option=orjson.OPT_SERIALIZE_NUMPY)
    return orjson.Fragment(text.replace(b"]", b",0]", len(ring)))


def to_element(shape: Shape, ring: orjson.Fragment | None = None) -> dict[str, Any]:
    """`ring` is the points of an outline that has only one, if they are at hand."""
    if shape.element is not None and not shape.by_model:
        element = {key: value for key, value in shape.element.items() if key not in ("id", "label")}
        if not isinstance(user := element.get("user"), dict) or "area_um2" in user:
            element.pop("user", None)  # Our figures, which an edit may have made stale.
    else:
        element = (_closed(ring) if ring else _outline(shape.geometry)) | style_of(shape.group)
    if shape.stored_group:
        element["group"] = shape.stored_group
    label = shape.note
    if shape.by_model:
        if not label and shape.confidence is not None:
            label = "undecided" if shape.undecided else f"{shape.confidence:.0%}"
        element["user"] = {
            "area_um2": shape.area_um2,
            "confidence": shape.confidence,
            "undecided": shape.undecided,
        }
    if shape.description:
        element["user"] = element.get("user", {}) | {"description": shape.description}
    if shape.measures:
        element["user"] = element.get("user", {}) | dict(shape.measures)
    if label:
        element["label"] = {"value": label}
    return element


def _outline(geometry: Geometry) -> dict[str, Any]:
    if isinstance(geometry, Point):
        return {"type": "point", "center": _points(geometry)[0]}
    if isinstance(geometry, MultiPolygon):
        return _closed(_listed(single_ring(geometry)))
    if not isinstance(geometry, Polygon):
        return {"type": "polyline", "closed": False, "points": _points(geometry)}
    outer, *holes = (_points(ring)[:-1] for ring in shapely.get_rings(geometry))
    return _closed(outer) | ({"holes": holes} if holes else {})


def _closed(ring: list[list[float]] | orjson.Fragment) -> dict[str, Any]:
    return {"type": "polyline", "closed": True, "points": ring}


def _points(geometry: Geometry) -> list[list[float]]:
    return _listed(shapely.get_coordinates(geometry))


def _listed(coordinates: np.ndarray) -> list[list[float]]:
    return [[x, y, 0] for x, y in coordinates.tolist()]


def simple_outlines(elements: Sequence[Any]) -> list[Polygon | None]:
    """For `from_element`: the outline of each element that is a plain, valid polygon."""

    def ring_of(element: Any) -> Any:
        is_plain = isinstance(element, dict) and element.get("closed") and not element.get("holes")
        return element.get("points") if is_plain and element.get("type") == "polyline" else None

    return simple_polygons(list(map(ring_of, elements)))


def from_element(
    element: dict[str, Any], fallback_group: str, in_round: bool, simple: Polygon | None = None
) -> list[Shape]:
    """In a round every point and line is kept, so that a rerun can carry it forward."""
    group = element.get("group") or fallback_group
    label, user = (element.get("label") or {}).get("value", ""), element.get("user")
    user = user if isinstance(user, dict) else {}
    note = "" if (in_round or "undecided" in user) and _OUR_LABEL.fullmatch(label) else label
    if fallback_group and not element.get("group") and _names_the_class(note, fallback_group):
        group, note = note, ""
    description = user.get("description", "")
    if simple is not None:
        return [shape_of(simple, group, note, description, element=element)]
    geometry = _geometry(element)
    if in_round and isinstance(geometry, Point | LineString):
        return [Shape(checked([geometry])[0], class_name(group), note=note, element=element)]
    if element["type"] == "arrow":
        return []
    if geometry.is_empty and element["type"] not in _TYPES:
        raise ValueError(f"{element['type']!r} is no type of element")
    return shapes_from(geometry, group, note, description, element=element)


def _names_the_class(label: str, annotation: str) -> bool:
    """Some tools put the class in the label, and name the annotation for the slide or the day."""
    return bool(label and layer_of(class_name(label)) and is_unmapped(class_name(annotation)))


def _geometry(element: dict[str, Any]) -> Geometry:
    kind = element["type"]
    if kind in ("polyline", "arrow"):
        points = element["points"]
        if element.get("closed") or (len(points) > 3 and points[0][:2] == points[-1][:2]):
            return polygon_from(points, element.get("holes") or ())
        return line_from(points)
    if kind not in ("point", "circle", "ellipse", "rectangle"):
        return Polygon()
    x, y = element["center"][:2]
    if kind == "point":
        return Point(x, y)
    if kind == "circle":
        return ellipse(x, y, 2 * element["radius"], 2 * element["radius"])
    make = ellipse if kind == "ellipse" else rectangle
    return make(x, y, element["width"], element["height"], element.get("rotation", 0))
