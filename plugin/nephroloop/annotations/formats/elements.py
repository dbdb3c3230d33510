"""What the readers and writers of every file format do with an element."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar
from zipfile import BadZipFile

from shapely import Geometry, LineString, Point
from shapely.errors import ShapelyError

from nephroloop.annotations.classes import MARKS, NO_CLASS, class_name
from nephroloop.annotations.formats.limits import check_shapes
from nephroloop.annotations.geometry import as_one, checked, polygons_in
from nephroloop.annotations.layer import Layer, Shape, keyed
from nephroloop.errors import LabelError
from nephroloop.plurals import counted

logger = logging.getLogger(__name__)
Element = TypeVar("Element")

MALFORMED = (
    AttributeError, LookupError, ArithmeticError, RecursionError, TypeError, ValueError,
    ShapelyError,
)  # fmt: skip
"""What reading a document of the wrong structure raises."""
_DAMAGED = (OSError, SyntaxError, EOFError, RuntimeError, BadZipFile, zlib.error)
LAYER_SEPARATOR = " | "
"""Between the names of the layers that share a mark, in an export."""


@contextmanager
def explained(source: str) -> Iterator[None]:
    try:
        yield
    except (*MALFORMED, *_DAMAGED) as error:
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
    """The shapes of all elements. A bad element is named, and those that give none are noted."""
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
        logger.warning(
            "%s: skipped %s with no area: rulers, arrows, flat outlines, or points with no class.",
            source, counted(skipped, "element"),
        )  # fmt: skip
    return tuple(shapes)


def shapes_from(
    geometry: Geometry, name: str, note: str = "", description: str = "", **more: Any
) -> list[Shape]:
    """One shape, whatever mending its outline needs, or none if it outlines nothing.

    A point or an open line is kept if it has a class, since it may stand for an object.
    """
    if isinstance(geometry, Point | LineString):
        geometries = [] if class_name(name) in NO_CLASS else checked([geometry])
    else:
        geometries = [as_one(parts)] if (parts := polygons_in(geometry)) else []
    return [shape_of(g, name, note, description, **more) for g in geometries if not g.is_empty]


def shape_of(valid: Geometry, name: str, note: object, description: object, **more: Any) -> Shape:
    return Shape(valid, class_name(name), note=_text(note), description=_text(description), **more)


def _text(value: object) -> str:
    return "" if value is None else str(value)


def as_noted(shapes: Sequence[Shape], notes: Mapping[str, str]) -> list[Shape]:
    """An outline that nobody changed stays a model's through an export, and so is never truth.

    `notes` has the confidence of each exported proposal, by its key.
    """

    def proposed(shape: Shape, noted: str) -> Shape:
        confidence = None if noted == str(None) else min(1, max(0, float(noted)))
        return shape.with_details(confidence=confidence, by_model=True)

    if not notes:
        return list(shapes)
    return [proposed(s, notes[s.key]) if s.key in notes else s for s in keyed(shapes)]


def with_marks_shared(layers: Sequence[Layer]) -> list[Layer]:
    """For an export. A mark that several layers have is written once, with all of their names."""
    owners: dict[str, dict[str, None]] = defaultdict(dict)
    marks = {}
    for layer in layers:
        for mark in keyed(layer.of(*MARKS)):
            marks[mark.key], owners[mark.key][layer.name] = mark, None
    shared = defaultdict(list)
    for key, names in owners.items():
        if len(names) > 1:
            shared[LAYER_SEPARATOR.join(names)].append(marks[key])
    if not shared:
        return list(layers)
    own = [
        replace(
            m, shapes=tuple(s for s in m.shapes if s.group not in MARKS or len(owners[s.key]) < 2)
        )
        for m in layers
    ]
    return own + [Layer(names, tuple(shapes)) for names, shapes in shared.items()]


def with_marks_apart(layers: Iterable[Layer]) -> list[Layer]:
    """Undo `with_marks_shared`."""
    apart = []
    for layer in layers:
        is_shared = LAYER_SEPARATOR in layer.name and layer.groups and layer.groups <= set(MARKS)
        names = layer.name.split(LAYER_SEPARATOR) if is_shared else [layer.name]
        apart += [replace(layer, name=name) for name in names]
    return apart


def decimal(text: str) -> float:
    """ImageScope and ASAP write numbers as the computer's language does."""
    return float(text.replace(",", "."))
