"""Truth: what a person vouched for in one layer of one slide. All the rest is unknown."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry, Point

from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.annotations.vocabulary import IGNORE, REVIEWED, classes_of, layer_of, name_key
from nephroloop.slides.box import Box

logger = logging.getLogger(__name__)

MAX_CLASSES = 14


@dataclass(frozen=True)
class Truth:
    objects: tuple[Shape, ...]
    known: Geometry
    """Where `objects` is the whole truth, in full-resolution pixels."""
    complete_for: frozenset[str] | None = None
    """The classes that every object is outlined for. None means all of them."""

    def is_complete_for(self, group: str) -> bool:
        return self.complete_for is None or group in self.complete_for

    def possible_classes(self, classes: Sequence[str], box: Box, step: float) -> np.ndarray:
        """uint16 (height, width): what each pixel of `box`, `step` wide, may be.

        Bit 0 is background and bit i is `classes[i - 1]`. Where nothing is known all bits are set.
        """
        unlabelled = 1 + sum(2 << i for i, c in enumerate(classes) if not self.is_complete_for(c))
        bits = np.full((box.height, box.width), unlabelled, np.uint16)
        anything = all_bits(len(classes))
        for group in sorted({shape.group for shape in self.objects}):
            inside = rasterise((s.geometry for s in self.objects if s.group == group), box, step)
            bits[inside] = 2 << classes.index(group) if group in classes else anything
        if not self.known.contains(shapely.box(*(edge * step for edge in box))):
            bits[~rasterise(shapely.get_parts(self.known), box, step)] = anything
        return bits


def all_bits(class_count: int) -> int:
    """The value of a pixel that may be background or any class."""
    return (2 << class_count) - 1


def find_truth(
    source: str,
    layers: Sequence[Layer],
    name: str,
    extent: Geometry,
    complete_for: Sequence[str] | None = None,
) -> Truth | None:
    """The truth of the layer `name` in a label file, or None if the file holds none.

    The file is reviewed all over, unless it has `reviewed` shapes or is one of our own proposals.
    `complete_for` narrows it to those classes, and makes it hold their layer even if it is empty.
    """
    layer = next((layer for layer in layers if name_key(layer.name) == name_key(name)), None)
    strays = _strays(layers, name, complete_for or ())
    if layer is None:
        if not any(layer_of(group) in (name, None) for group in complete_for or ()):
            return None
        layer = Layer(name, tuple(s for other in layers for s in other.of(REVIEWED, IGNORE)))
    own = [s for o in layers if o is not layer for s in o.objects if _claimed(s, complete_for)]
    objects = [shape for shape in (*layer.objects, *own) if shape not in strays]
    if strays:
        names = ", ".join(sorted({shape.group or "no class" for shape in strays}))
        logger.warning("%s: %d shapes (%s) are left unknown.", source, len(strays), names)

    marks = [mark.geometry for mark in layer.of(REVIEWED)]
    points = [mark for mark in marks if isinstance(mark, Point)]
    accepted = [s.geometry for s in objects if any(s.geometry.intersects(p) for p in points)]
    regions = [mark for mark in marks if not isinstance(mark, Point)]
    known = shapely.union_all(regions + accepted) & extent if marks or layer.origin else extent
    known -= shapely.union_all([shape.geometry for shape in (*layer.of(IGNORE), *strays)])
    if known.is_empty:
        return None
    shapely.prepare(known)
    objects = [shape for shape in objects if known.intersects(shape.geometry)]
    return Truth(tuple(objects), known, frozenset(complete_for) if complete_for else None)


def _claimed(shape: Shape, complete_for: Sequence[str] | None) -> bool:
    """A class of a lab's own joins the layer when the manifest names it."""
    return layer_of(shape.group) is None and shape.group in (complete_for or ())


def _strays(layers: Sequence[Layer], name: str, complete_for: Sequence[str]) -> list[Shape]:
    """Shapes that may be this layer's objects under another name, so are never background."""
    return [
        shape
        for layer in layers
        for shape in layer.objects
        if shape.group in ("", "default")
        or not (
            name_key(layer.name) == name_key(name)
            or classes_of(layer.name)
            or _claimed(shape, complete_for)
        )
    ]
