"""ASAP's XML, inward. An annotation's group is its class."""

from functools import partial
from xml.etree.ElementTree import Element

from nephroloop.annotations.formats.elements import decimal, read_elements, shapes_from
from nephroloop.annotations.geometry import polygon_from
from nephroloop.annotations.layer import Layer, Shape

ROOT_TAG = "ASAP_Annotations"


def from_asap(source: str, root: Element, corner: tuple[int, int]) -> list[Layer]:
    """ASAP counts from the corner of the glass. `corner` is where the scan starts on it."""
    return [
        Layer("", read_elements(source, root.iter("Annotation"), partial(_read, corner=corner)))
    ]


def _read(annotation: Element, corner: tuple[int, int]) -> list[Shape]:
    if annotation.get("Type") not in ("Polygon", "Rectangle", "Spline"):
        return []
    coordinates = sorted(annotation.iter("Coordinate"), key=lambda c: int(c.get("Order", 0)))
    points = [
        (decimal(c.attrib["X"]) - corner[0], decimal(c.attrib["Y"]) - corner[1])
        for c in coordinates
    ]
    group = annotation.get("PartOfGroup", "")
    return shapes_from(polygon_from(points), "" if group == "None" else group)
