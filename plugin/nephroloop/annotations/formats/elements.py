"""What every file format's reader does with an element."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from shapely import Geometry, Point
from shapely.errors import ShapelyError

from nephroloop.annotations.classes import REVIEWED, class_name
from nephroloop.annotations.formats.limits import check_shapes
from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import Shape
from nephroloop.errors import LabelError

logger = logging.getLogger(__name__)
Element = TypeVar("Element")

MALFORMED = (
    AttributeError, LookupError, ArithmeticError, RecursionError, TypeError, ValueError,
    ShapelyError,
)  # fmt: skip
"""What reading a document of the wrong structure raises."""


@contextmanager
def explained(source: str) -> Iterator[None]:
    try:
        yield
    except (*MALFORMED, OSError, SyntaxError) as error:
        raise LabelError(
            source,
            f"cannot be read as labels ({_cause(error)}). "
            "Export it again as DSA JSON, QuPath GeoJSON, ImageScope XML or a PNG mask.",
        ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it nests too deep"
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]


def read_elements(
    source: str, elements: Iterable[Element], read: Callable[[Element], list[Shape]]
) -> tuple[Shape, ...]:
    """The shapes of all elements. A bad element is named, and those with no area are noted."""
    shapes: list[Shape] = []
    skipped, elements = 0, list(elements)
    check_shapes(source, len(elements))
    for number, element in enumerate(elements, 1):
        try:
            found = read(element)
        except MALFORMED as error:
            raise LabelError(
                source,
                f"has a bad element, number {number} ({_cause(error)}). Redraw or delete it.",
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


def as_noted(shape: Shape, notes: Mapping[str, str]) -> Shape:
    """An outline that nobody changed stays a model's through an export, and so is never truth.

    `notes` has the confidence of each exported proposal, by its key.
    """
    if not notes or shape.key not in notes:
        return shape
    noted = notes[shape.key]
    confidence = None if noted == str(None) else min(1, max(0, float(noted)))
    return replace(shape, confidence=confidence, by_model=True)


def decimal(text: str) -> float:
    """ImageScope and ASAP write numbers as the computer's language does."""
    return float(text.replace(",", "."))
