"""Digital Slide Archive's annotation documents."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import shapely
from shapely import Geometry, LinearRing, Point, Polygon

from nephroloop.annotations.elements import read_elements, shapes_from
from nephroloop.annotations.geometry import ellipse, polygon_from, rectangle
from nephroloop.annotations.layer import Layer, Origin, Shape
from nephroloop.annotations.vocabulary import colour_of

FORMAT_VERSION = 1
# The viewer pages an annotation that has over 5,000 elements and 500,000 vertices, and can then
# lose edits. These leave room for what people add.
MAX_ELEMENTS = 4000
MAX_VERTICES = 400_000


def to_dsa(layers: Iterable[Layer]) -> list[dict[str, Any]]:
    """One annotation for each layer, or several where it is large."""
    annotations = []
    for layer in layers:
        # The server validates about 20 times faster when like elements are next to each other.
        shapes = sorted(layer.shapes, key=lambda shape: (shape.group, not shape.undecided))
        parts = list(_split(shapes))
        for number, part in enumerate(parts, 1):
            name = layer.name if len(parts) == 1 else f"{layer.name} ({number} of {len(parts)})"
            annotations.append(
                {
                    "name": name,
                    "description": _describe(layer),
                    "attributes": {"nephroloop": _record(layer)},
                    "elements": [_element(shape) for shape in part],
                }
            )
    return annotations


def style_of(group: str) -> dict[str, Any]:
    rgb = ", ".join(map(str, colour_of(group)))
    return {"lineColor": f"rgb({rgb})", "fillColor": f"rgba({rgb}, 0.1)", "lineWidth": 2}


def _split(shapes: list[Shape]) -> Iterator[list[Shape]]:
    part: list[Shape] = []
    vertices = 0
    for shape in shapes:
        count = shapely.get_num_coordinates(shape.geometry)
        if part and (len(part) == MAX_ELEMENTS or vertices + count > MAX_VERTICES):
            yield part
            part, vertices = [], 0
        part.append(shape)
        vertices += count
    yield part


def _describe(layer: Layer) -> str:
    if layer.origin is None:
        return ""
    return f"Proposed by the nephroloop model {layer.origin.model_name}. For research use only."


def _record(layer: Layer) -> dict[str, Any]:
    record: dict[str, Any] = {"format": FORMAT_VERSION, "layer": layer.name}
    if origin := layer.origin:
        record["proposal"] = {
            "model_id": origin.model_id,
            "model_name": origin.model_name,
            "classes": list(origin.classes),
            "region": origin.region.wkt if origin.region else None,
        }
    return record


def _element(shape: Shape) -> dict[str, Any]:
    element = {"group": shape.group, **style_of(shape.group)}
    geometry = shape.geometry
    if isinstance(geometry, Point):
        return {"type": "point", "center": [geometry.x, geometry.y, 0], **element}
    element |= {"type": "polyline", "closed": True, "points": _points(geometry.exterior)}
    if geometry.interiors:
        element["holes"] = [_points(ring) for ring in geometry.interiors]
    if shape.confidence is not None:
        # The label outlives a change of group, so it does not name the class.
        element["label"] = {"value": "undecided" if shape.undecided else f"{shape.confidence:.0%}"}
        element["user"] = {
            "area_um2": shape.area_um2,
            "confidence": shape.confidence,
            "undecided": shape.undecided,
        }
    return element


def _points(ring: LinearRing) -> list[list[float]]:
    return [[x, y, 0] for x, y in shapely.get_coordinates(ring)[:-1].tolist()]


def from_dsa(source: str, document: Any) -> list[Layer]:
    """Read one annotation or a list, bare or wrapped as the server returns them."""
    layers = []
    for entry in document if isinstance(document, list) else [document]:
        annotation = entry.get("annotation", entry)
        record = (annotation.get("attributes") or {}).get("nephroloop", {})
        name = record.get("layer") or annotation.get("name", "")
        read = partial(_read_element, annotation_name=name, ours=bool(record))
        shapes = read_elements(f"{source} ({name})", annotation["elements"], read)
        layers.append(Layer(name, shapes, _read_origin(record.get("proposal"))))
    return layers


def _read_origin(proposal: dict[str, Any] | None) -> Origin | None:
    if proposal is None:
        return None
    region = shapely.from_wkt(proposal["region"])
    return Origin(proposal["model_id"], proposal["model_name"], tuple(proposal["classes"]), region)


def _read_element(element: dict[str, Any], annotation_name: str, ours: bool) -> list[Shape]:
    # Other kidney tools write one annotation for each class, with no groups.
    shapes = shapes_from(_geometry(element), element.get("group", "" if ours else annotation_name))
    if not ours:
        return shapes
    user = element.get("user") or {}
    # The area is not read back: a vertex drag leaves the stored one stale.
    found = {key: user[key] for key in ("confidence", "undecided") if key in user}
    return [replace(shape, **found) for shape in shapes]


def _geometry(element: dict[str, Any]) -> Geometry:
    kind = element["type"]
    if kind == "polyline":
        points = element["points"]
        closed = element.get("closed") or math.dist(points[0][:2], points[-1][:2]) == 0
        return polygon_from(points, element.get("holes") or ()) if closed else Polygon()
    if kind not in ("point", "circle", "ellipse", "rectangle"):
        return Polygon()
    x, y = element["center"][:2]
    if kind == "point":
        return Point(x, y)
    if kind == "circle":
        return ellipse(x, y, 2 * element["radius"], 2 * element["radius"])
    make = ellipse if kind == "ellipse" else rectangle
    return make(x, y, element["width"], element["height"], element.get("rotation", 0))
