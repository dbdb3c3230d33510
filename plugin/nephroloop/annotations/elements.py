"""What every file format's reader does with an element."""

import logging
from collections.abc import Callable, Iterable
from typing import TypeVar

from shapely import Geometry, Point
from shapely.errors import ShapelyError

from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import Shape
from nephroloop.annotations.vocabulary import REVIEWED, class_name
from nephroloop.errors import LabelError

logger = logging.getLogger(__name__)
Element = TypeVar("Element")

MALFORMED = (
    AttributeError, LookupError, ArithmeticError, RecursionError, TypeError, ValueError,
    ShapelyError,
)  # fmt: skip
"""What reading a document of the wrong structure raises."""


def read_elements(
    source: str, elements: Iterable[Element], read: Callable[[Element], list[Shape]]
) -> tuple[Shape, ...]:
    """The shapes of all elements. A bad element is named, and those with no area are noted."""
    shapes: list[Shape] = []
    skipped = 0
    for number, element in enumerate(elements, 1):
        try:
            found = read(element)
        except MALFORMED as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise LabelError(
                source, f"has a bad element, number {number} ({cause}). Redraw or delete it."
            ) from error
        skipped += not found
        shapes += found
    if skipped:
        logger.warning("%s: skipped %d points or open lines, which have no area.", source, skipped)
    return tuple(shapes)


def shapes_from(geometry: Geometry, name: str) -> list[Shape]:
    group = class_name(name)
    if isinstance(geometry, Point):
        return [Shape(geometry, group)] if group == REVIEWED else []
    return [Shape(polygon, group) for polygon in polygons_in(geometry)]


def decimal(text: str) -> float:
    """ImageScope and ASAP write numbers as the computer's language does."""
    return float(text.replace(",", "."))
