"""What a layer's shapes amount to, once overlaps and `ignore` regions are settled."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from nephroloop.annotations.classes import (
    ARTERIES,
    GLOMERULUS,
    IGNORE,
    OTHER,
    base_class,
    classes_of,
    is_a,
    layer_of,
)
from nephroloop.annotations.geometry import solid
from nephroloop.annotations.layer import Layer, Shape, union_of


def ignored_area(layer: Layer) -> Geometry:
    return solid(union_of(layer.of(IGNORE)))


def artefact_area(layer: Layer | None) -> Geometry:
    """What the layer Artefacts leaves out. A lab's own classes in it count too."""
    areas = class_areas(layer) if layer else {}
    return solid(shapely.union_all([area for g, area in areas.items() if not is_a(g, OTHER)]))


def not_ignored(layer: Layer) -> list[Shape]:
    """The objects whose centre is not ignored."""
    if not layer.of(IGNORE):
        return list(layer.objects)
    centres = shapely.centroid([shape.geometry for shape in layer.objects])
    is_ignored = shapely.intersects(ignored_area(layer), centres)
    return [shape for shape, ignored in zip(layer.objects, is_ignored, strict=True) if not ignored]


def glomeruli_of(layer: Layer) -> list[Shape]:
    return outermost([shape for shape in not_ignored(layer) if is_a(shape.group, GLOMERULUS)])


def vessels_of(layer: Layer) -> list[Shape]:
    return outermost([shape for shape in not_ignored(layer) if layer_of(shape.group) == ARTERIES])


def outermost(shapes: Sequence[Shape]) -> list[Shape]:
    """The brush paints a new shape over one of another group. Of twins, the later counts."""
    drawn = np.flatnonzero([not shape.by_model for shape in shapes])
    if not len(drawn):  # A model's never nest.
        return list(shapes)
    outlines = np.array([shape.geometry for shape in shapes], object)
    asked, second = shapely.STRtree(outlines).query(outlines[drawn], "intersects")
    first = drawn[asked]
    first, second = first[first != second], second[first != second]
    shared = shapely.area(shapely.intersection(outlines[first], outlines[second]))
    covered = set()
    for one, other, area in zip(first.tolist(), second.tolist(), shared.tolist(), strict=True):
        inner = [index for index in sorted((one, other)) if area > outlines[index].area / 2]
        covered |= set(inner[:1])
    return [shape for index, shape in enumerate(shapes) if index not in covered]


def class_areas(layer: Layer, shapes: Sequence[Shape] | None = None) -> Mapping[str, Geometry]:
    """Each class's area, empty for one that is absent. No two overlap.

    A lab's own subclass counts as the class that it is under.
    A person's shape lies over a model's, and a later class over an earlier: medulla over cortex.
    """
    order = {name: index for index, name in enumerate(classes_of(layer.name))}
    stacks = defaultdict(list)
    for shape in layer.objects if shapes is None else shapes:
        if not layer.is_misplaced(shape):
            group = base_class(shape.group)
            stacks[not shape.by_model, order.get(group, len(order)), group].append(shape)
    areas: dict[str, Geometry] = defaultdict(MultiPolygon)
    taken = ignored_area(layer)
    for (_, _, group), own in sorted(stacks.items(), reverse=True):
        area = solid(union_of(own) - taken if taken else union_of(own))
        areas[group], taken = _joined(areas[group], area), _joined(taken, area)
    return areas


def _joined(first: Geometry, second: Geometry) -> Geometry:
    return solid(first | second) if first else second
