"""Aperio ImageScope XML. A layer's name is its regions' class."""

from functools import partial
from xml.etree.ElementTree import Element

import shapely
from defusedxml import ElementTree
from shapely import Polygon

from nephroloop.annotations.elements import read_elements, shapes_from
from nephroloop.annotations.geometry import ellipse, polygon_from
from nephroloop.annotations.layer import Layer, Shape

_FREEHAND, _RECTANGLE, _ELLIPSE = "0", "1", "2"


def from_imagescope(source: str, content: bytes) -> list[Layer]:
    root = ElementTree.fromstring(content)
    if root.tag != "Annotations":
        raise ValueError(f"it starts with <{root.tag}>, and ImageScope XML with <Annotations>")
    return [_read_annotation(source, annotation) for annotation in root.iter("Annotation")]


def _read_annotation(source: str, annotation: Element) -> Layer:
    name = annotation.get("Name", "")
    source = f"{source} (layer {name or annotation.get('Id')})"
    regions = list(annotation.iter("Region"))
    negative = [region for region in regions if region.get("NegativeROA") == "1"]
    positive = [region for region in regions if region not in negative]
    read = partial(_read_region, layer_name=name)
    holes = [hole.geometry for hole in read_elements(source, negative, read)]
    shapes: list[Shape] = []
    for shape in read_elements(source, positive, read):
        # A region drawn inside a negative one is an island, which that hole must not erase.
        cuts = [hole for hole in holes if not hole.contains(shape.geometry)]
        shapes += shapes_from(shape.geometry - shapely.union_all(cuts), shape.group)
    return Layer(name, tuple(shapes))


def _read_region(region: Element, layer_name: str) -> list[Shape]:
    points = [(float(v.attrib["X"]), float(v.attrib["Y"])) for v in region.iter("Vertex")]
    kind = region.get("Type", _FREEHAND)
    geometry = Polygon()
    if kind in (_RECTANGLE, _ELLIPSE) and len(points) == 2:
        (left, top), (right, bottom) = points
        geometry = shapely.box(left, top, right, bottom)
        if kind == _ELLIPSE:
            geometry = ellipse((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
    elif kind in (_FREEHAND, _RECTANGLE, _ELLIPSE):
        geometry = polygon_from(points)
    return shapes_from(geometry, layer_name or region.get("Text", ""))
