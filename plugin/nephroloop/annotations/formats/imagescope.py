"""Aperio ImageScope XML, and HALO's variant of it. Each of its layers is one class."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import shapely
from shapely import LineString, MultiPolygon, Point, Polygon

from nephroloop.annotations.classes import classes_of, colour_of
from nephroloop.annotations.formats.elements import as_noted, decimal, read_elements, shapes_from
from nephroloop.annotations.geometry import ellipse, mended, polygon_from, single_ring
from nephroloop.annotations.layer import Layer, Shape, keyed, plain_layer
from nephroloop.errors import LabelError
from nephroloop.plurals import counted

logger = logging.getLogger(__name__)

UNNAMED = "unnamed layer"
_FREEHAND, _POINT = "0", "5"
# ImageScope numbers its types of region, and HALO names them.
_RECTANGLES, _ELLIPSES, _POINTERS = ("1", "Rectangle"), ("2", "Ellipse"), ("3", "4", "Ruler")
_LAYER_KEY, _REVIEW_KEY = "nephroloop layer", "nephroloop review"
_PROPOSAL_KEY = "nephroloop proposal"
# A pasted note may have them, and XML may not.
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def from_imagescope(source: str, root: Element, classes: Sequence[str] = ()) -> list[Layer]:
    """A layer with no name is the class at its Id's place in `classes`, from 1."""
    if root.tag != "Annotations":
        raise ValueError(f"it starts with <{root.tag}>, and ImageScope XML with <Annotations>")
    layers = []
    for place, annotation in enumerate(root.iter("Annotation"), 1):
        number = int(annotation.get("Id") or place)
        stated = classes[number - 1] if 0 < number <= len(classes) else ""
        layers.append(
            _read_annotation(source, annotation, annotation.get("Name") or stated, number)
        )
    if any(shape.group.startswith(UNNAMED) for layer in layers for shape in layer.shapes):
        logger.warning(
            "%s has layers with no name. Name them in the order of their numbers, with --classes "
            "or a manifest's column of classes.",
            source,
        )
    return layers


def _read_annotation(source: str, annotation: Element, name: str, number: int) -> Layer:
    source = f"{source} (layer {name or number})"
    ours = annotation.find(f"Attributes/Attribute[@Name='{_LAYER_KEY}']")
    regions = list(annotation.iter("Region"))
    negative = [region for region in regions if _is_negative(region)]
    positive = [region for region in regions if not _is_negative(region)]
    unnamed = f"{UNNAMED} {number}" if ours is None else ""
    read = partial(_read_region, layer_name=name, unnamed=unnamed)
    shapes = list(read_elements(source, positive, read))
    if negative:
        shapes = _with_holes(source, shapes, read_elements(source, negative, read))
    proposed = annotation.iterfind(f".//Attribute[@Name='{_PROPOSAL_KEY}']")
    notes = dict(attribute.get("Value", "").split() for attribute in proposed)
    shapes = as_noted(shapes, notes)
    review = annotation.find(f"Attributes/Attribute[@Name='{_REVIEW_KEY}']")
    return plain_layer(name if ours is None else ours.get("Value", ""), shapes, review is not None)


def _is_negative(region: Element) -> bool:
    return region.get("NegativeROA", "").casefold() in ("1", "true")


def _with_holes(source: str, shapes: Sequence[Shape], negative: Sequence[Shape]) -> list[Shape]:
    holes = shapely.STRtree([hole.geometry for hole in negative if hole.has_area])
    cut, unused = [], set(range(len(holes)))
    for shape in shapes:
        outline = shape.geometry
        # A region drawn inside a negative one is an island, which that hole must not erase.
        near = holes.query(outline, "intersects") if shape.has_area else ()
        if own := [index for index in near if not holes.geometries[index].contains(outline)]:
            outline = mended(outline - shapely.union_all(holes.geometries[own]))
            unused.difference_update(own)
        cut += [] if outline.is_empty else [replace(shape, geometry=outline) if own else shape]
    if unused:
        raise LabelError(
            source,
            f"has {counted(len(unused), 'negative region')} in none of that layer's outlines. Draw "
            "a hole in its outline's own layer, and tissue to leave out in a layer named 'ignore'.",
        )
    return cut


def _read_region(region: Element, layer_name: str, unnamed: str) -> list[Shape]:
    vertices = region.findall("Vertices/*") or region.iter("Vertex")
    points = [(decimal(vertex.attrib["X"]), decimal(vertex.attrib["Y"])) for vertex in vertices]
    kind = region.get("Type", _FREEHAND)
    geometry = Point(points) if len(points) == 1 else Polygon()
    if kind in _POINTERS:
        return []
    if kind in (*_RECTANGLES, *_ELLIPSES) and len(points) == 2:
        (left, top), (right, bottom) = points
        geometry = shapely.box(left, top, right, bottom)
        if kind in _ELLIPSES:
            geometry = ellipse((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
    elif len(points) > 2:
        geometry = polygon_from(points)
    text = region.get("Text", "")
    group, note = (layer_name, text) if layer_name or not unnamed else (text or unnamed, "")
    remarks = [
        own.get("Value") or own.get("Body")
        for own in (*region.iterfind("Attributes/*"), *region.iterfind("Comments/*"))
        if own.get("Name") != _PROPOSAL_KEY
    ]
    return shapes_from(geometry, group, note, "; ".join(filter(None, remarks)))


def to_imagescope(layers: Iterable[Layer]) -> bytes:
    root = Element("Annotations")
    for layer in layers:
        ordered = sorted(keyed(layer.shapes), key=lambda shape: shape.group)
        for group, shapes in groupby(ordered, lambda shape: shape.group):
            for stack in _apart(list(shapes)):
                _add_annotation(root, layer, group, stack)
        if not layer.shapes:
            _add_annotation(root, layer, (*classes_of(layer.name), layer.name)[0], [])
    indent(root)
    return _CONTROL_BYTES.sub(b" ", tostring(root, "utf-8", xml_declaration=True))


def _apart(shapes: list[Shape]) -> list[list[Shape]]:
    """A negative region cuts all of its layer, so a shape that overlaps a hole gets its own."""
    holes = [Polygon(ring) for s in shapes for ring in shapely.get_rings(s.geometry)[1:]]
    tree = shapely.STRtree(holes)

    def is_cut(outline: Polygon) -> bool:
        near = (holes[index] for index in tree.query(outline))
        return any((h & outline).area > 1e-6 and not h.contains(outline) for h in near)

    alone = [[shape] for shape in shapes if is_cut(shape.geometry)]
    apart = {id(shape) for (shape,) in alone}
    rest = [shape for shape in shapes if id(shape) not in apart]
    return [stack for stack in (rest, *alone) if stack]


def _add_annotation(root: Element, layer: Layer, group: str, shapes: list[Shape]) -> None:
    red, green, blue = colour_of(group)
    colour = str(red + (green << 8) + (blue << 16))
    facts = {"Name": group, "Type": "4", "LineColor": colour, "Visible": "1", "ReadOnly": "0"}
    annotation = SubElement(root, "Annotation", {"Id": str(len(root) + 1), **facts})
    attributes = SubElement(annotation, "Attributes")
    SubElement(attributes, "Attribute", Name=_LAYER_KEY, Id="0", Value=layer.name)
    if layer.awaits_review:
        SubElement(attributes, "Attribute", Name=_REVIEW_KEY, Id="1", Value="not reviewed")
    regions = SubElement(annotation, "Regions")
    for shape in (shape for shape in shapes if not isinstance(shape.geometry, LineString)):
        for index, ring in enumerate(_rings(shape.geometry)):
            number, kind = str(len(regions) + 1), _FREEHAND if shape.has_area else _POINT
            region = SubElement(
                regions, "Region", Id=number, DisplayId=number, Type=kind, Analyze="1",
                NegativeROA=str(int(index > 0)), Text="" if index else shape.note,
            )  # fmt: skip
            notes = {"Description": shape.description}
            if layer.awaits_review and shape.by_model:
                notes[_PROPOSAL_KEY] = f"{shape.key} {shape.confidence}"
            if not index and any(notes.values()):
                own = SubElement(region, "Attributes")
                for name in filter(notes.get, notes):
                    SubElement(own, "Attribute", Name=name, Id=str(len(own)), Value=notes[name])
            vertices = SubElement(region, "Vertices")
            for x, y in ring.tolist():
                SubElement(vertices, "Vertex", X=f"{x:.10g}", Y=f"{y:.10g}", Z="0")


def _rings(outline: shapely.Geometry) -> list[np.ndarray]:
    """The first is the outline, and the others are holes."""
    if isinstance(outline, MultiPolygon):
        return [single_ring(outline)]
    rings = shapely.get_rings(outline) if isinstance(outline, Polygon) else [outline]
    return list(map(shapely.get_coordinates, rings))
