"""A model's shape gives way to what a person decided, so that nothing is counted twice."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.geometry import rounded
from nephroloop.annotations.layer import Provenance, Shape

# A thing that is this much covered is the same thing as what covers it.
_SAME_THING = 0.3
_SLIVER_UM = 3
_GRAZE_UM2 = 20


def mostly_inside(part: Geometry, whole: Geometry) -> bool:
    return part.intersects(whole) and (part & whole).area > part.area / 2


def yield_to_corrections(
    proposed: Iterable[Shape],
    origin: Provenance,
    objects: Sequence[Shape] = (),
    closed: Sequence[Geometry] = (),
) -> list[Shape]:
    """What is left of `proposed` beside standing `objects`, and outside `closed` areas and points.

    A countable thing is dropped whole, or trimmed if it only grazes. An area is always trimmed.
    """
    blockers = [*(shape.geometry for shape in objects), *closed]
    tree = shapely.STRtree(blockers)
    left = []
    for shape in proposed:
        outline, hits = shape.geometry, tree.query(shape.geometry, "intersects")
        if not len(hits):
            left.append(shape)
            continue
        cover = shapely.union_all([blockers[i] for i in hits if isinstance(blockers[i], Polygon)])
        covered = (outline & cover).area / outline.area
        swallows = any(i < len(objects) and mostly_inside(blockers[i], outline) for i in hits)
        on_point = any(blockers[i].area == 0 for i in hits)
        if on_point or (origin.countable and (swallows or covered >= _SAME_THING)):
            continue
        grazed = covered * outline.area * origin.um_per_px**2 > _GRAZE_UM2
        left += _trimmed(shape, cover, origin) if grazed else [shape]
    return left


def _trimmed(shape: Shape, cover: Geometry, origin: Provenance) -> list[Shape]:
    pieces = sorted(rounded(shape.geometry - cover), key=shapely.area, reverse=True)
    return [
        replace(shape, geometry=piece, area_um2=round(piece.area * origin.um_per_px**2, 1))
        for piece in (pieces[:1] if origin.countable else pieces)
        if piece.area / piece.length * origin.um_per_px > _SLIVER_UM
    ]
