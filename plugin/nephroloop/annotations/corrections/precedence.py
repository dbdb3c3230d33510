"""A correction takes precedence over a model's shape, so that nothing is counted twice."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import shapely
from shapely import Geometry

from nephroloop.annotations.classes import INTIMA, LUMEN, is_a
from nephroloop.annotations.corrections.edits import Annotation
from nephroloop.annotations.geometry import rounded
from nephroloop.annotations.layer import Provenance, Shape, union_of

# An instance that is this much covered is the same instance as what covers it.
_SAME_INSTANCE = 0.3
_SLIVER_UM = 3
_LEAST_OVERLAP_UM2 = 20


def mostly_inside(part: Geometry, whole: Geometry) -> bool:
    return part.intersects(whole) and (part & whole).area > part.area / 2


def is_same_object(first: Geometry, second: Geometry) -> bool:
    return mostly_inside(first, second) or mostly_inside(second, first)


def is_lumen_in(shape: Shape, other: Shape) -> bool:
    """An intima may be drawn as a disc. The lumen inside it stays."""
    is_pair = is_a(shape.group, LUMEN) and is_a(other.group, INTIMA)
    return is_pair and mostly_inside(shape.geometry, other.geometry)


def rival_titles(annotations: Sequence[Annotation]) -> tuple[str, ...]:
    """Two manual annotations by different people, of which one mostly repeats the other."""
    for first, second in combinations(
        (own for own in annotations if own.creator and not own.posted), 2
    ):
        if first.creator != second.creator:
            one, other = (union_of(s for s in own.shapes if s.is_object) for own in (first, second))
            if is_same_object(one, other):
                return repr(first.title), repr(second.title)
    return ()


def yield_to_corrections(
    proposed: Iterable[Shape],
    origin: Provenance,
    objects: Sequence[Shape] = (),
    closed: Sequence[Geometry] = (),
    overlap_um2: float = _LEAST_OVERLAP_UM2,
) -> list[Shape]:
    """What is left of `proposed` beside existing `objects`, and outside `closed` areas and points.

    An instance is dropped whole, or trimmed if it barely overlaps. A region is always trimmed.
    An overlap of up to `overlap_um2` is left.
    """
    blockers = [*(shape.geometry for shape in objects), *closed]
    tree = shapely.STRtree(blockers)
    left = []
    for shape in proposed:
        outline, hits = shape.geometry, tree.query(shape.geometry, "intersects")
        hits = [i for i in hits if i >= len(objects) or not is_lumen_in(shape, objects[i])]
        if not hits:
            left.append(shape)
            continue
        cover = shapely.union_all([blockers[i] for i in hits if blockers[i].area])
        covered = (outline & cover).area / outline.area
        contains = any(i < len(objects) and mostly_inside(blockers[i], outline) for i in hits)
        on_point = any(blockers[i].area == 0 for i in hits)
        if on_point or (origin.countable and (contains or covered >= _SAME_INSTANCE)):
            continue
        overlaps = covered * outline.area * origin.um_per_px**2 > overlap_um2
        left += _trimmed(shape, cover, origin) if overlaps else [shape]
    return left


def _trimmed(shape: Shape, cover: Geometry, origin: Provenance) -> list[Shape]:
    pieces = sorted(rounded(shape.geometry - cover), key=shapely.area, reverse=True)
    return [
        replace(shape, geometry=piece, area_um2=round(piece.area * origin.um_per_px**2, 1))
        for piece in (pieces[:1] if origin.countable else pieces)
        if piece.area / piece.length * origin.um_per_px > _SLIVER_UM
    ]
