"""Aperio ImageScope XML. Each of its layers is one class, by its name or by its place."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import shapely
from shapely import Point, Polygon

from nephroloop.annotations.classes import classes_of, colour_of
from nephroloop.annotations.formats.elements import as_noted, decimal, read_elements, shapes_from
from nephroloop.annotations.geometry import ellipse, polygon_from
from nephroloop.annotations.layer import Layer, Shape, keyed, plain_layer

logger = logging.getLogger(__name__)

UNNAMED = "unnamed layer"
_FREEHAND, _RECTANGLE, _ELLIPSE, _POINT = "0", "1", "2", "5"
_LAYER_KEY, _REVIEW_KEY = "nephroloop layer", "nephroloop review"
_PROPOSAL_KEY = "nephroloop proposal"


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
    negative = [region for region in regions if region.get("NegativeROA") == "1"]
    positive = [region for region in regions if region.get("NegativeROA") != "1"]
    unnamed = f"{UNNAMED} {number}" if ours is None else ""
    read = partial(_read_region, layer_name=name, unnamed=unnamed)
    holes = shapely.STRtree([hole.geometry for hole in read_elements(source, negative, read)])
    shapes: list[Shape] = []
    for shape in read_elements(source, positive, read):
        # A region drawn inside a negative one is an island, which that hole must not erase.
        near = holes.geometries[holes.query(shape.geometry, "intersects")]
        cuts = [hole for hole in near if not hole.contains(shape.geometry)]
        shapes += (
            shapes_from(shape.geometry - shapely.union_all(cuts), shape.group) if cuts else [shape]
        )
    proposed = annotation.iterfind(f".//Attribute[@Name='{_PROPOSAL_KEY}']")
    notes = dict(attribute.get("Value", "").split() for attribute in proposed)
    shapes = [as_noted(shape, notes) for shape in (keyed(shapes) if notes else shapes)]
    review = annotation.find(f"Attributes/Attribute[@Name='{_REVIEW_KEY}']")
    return plain_layer(name if ours is None else ours.get("Value", ""), shapes, review is not None)


def _read_region(region: Element, layer_name: str, unnamed: str) -> list[Shape]:
    points = [(decimal(v.attrib["X"]), decimal(v.attrib["Y"])) for v in region.iter("Vertex")]
    kind = region.get("Type", _FREEHAND)
    geometry = Point(points) if len(points) == 1 else Polygon()
    if kind in (_RECTANGLE, _ELLIPSE) and len(points) == 2:
        (left, top), (right, bottom) = points
        geometry = shapely.box(left, top, right, bottom)
        if kind == _ELLIPSE:
            geometry = ellipse((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
    elif kind in (_FREEHAND, _RECTANGLE, _ELLIPSE) and len(points) > 2:
        geometry = polygon_from(points)
    return shapes_from(geometry, layer_name or region.get("Text") or unnamed)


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
    return tostring(root, "utf-8", xml_declaration=True)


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
    for shape in (shape for shape in shapes if isinstance(shape.geometry, Polygon | Point)):
        is_point = isinstance(shape.geometry, Point)
        for index, ring in enumerate(
            [shape.geometry] if is_point else shapely.get_rings(shape.geometry)
        ):
            number, kind = str(len(regions) + 1), _POINT if is_point else _FREEHAND
            region = SubElement(
                regions, "Region", Id=number, DisplayId=number, Type=kind, Analyze="1",
                NegativeROA=str(int(index > 0)), Text=shape.note if group else "",
            )  # fmt: skip
            if layer.awaits_review and shape.by_model and not index:
                notes, note = SubElement(region, "Attributes"), f"{shape.key} {shape.confidence}"
                SubElement(notes, "Attribute", Name=_PROPOSAL_KEY, Id="0", Value=note)
            vertices = SubElement(region, "Vertices")
            for x, y in shapely.get_coordinates(ring).tolist():
                SubElement(vertices, "Vertex", X=f"{x:.10g}", Y=f"{y:.10g}", Z="0")
