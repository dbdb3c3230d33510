"""The corrections that a person would make to turn a proposal into the truth."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.corrections.truth import Truth
from nephroloop.annotations.geometry import polygons_in, solid
from nephroloop.annotations.layer import Shape, union_of
from nephroloop.models.card import LayerCard

GOOD_ENOUGH_IOU = 0.7
_SAME_OBJECT = 0.3  # Of the smaller one's area.
_NARROWEST_UM = 8


def corrections_needed(
    found: Sequence[Shape], truth: Truth, card: LayerCard, um_per_px: float
) -> list[Geometry]:
    """Where an instance must be added, deleted, reshaped or reclassified, or a region repainted.

    Only the tissue and the classes that the truth vouches for count.
    """
    found = [shape for shape in found if truth.is_complete_for(shape.group)]
    if not card.is_countable:
        return _patches(found, truth, card, um_per_px)
    places = np.array(_instances(found, truth.objects), object)
    shapely.prepare(truth.known)
    return list(places[shapely.intersects(truth.known, shapely.point_on_surface(places))])


def _instances(found: Sequence[Shape], labelled: Sequence[Shape]) -> list[Geometry]:
    """To reshape or reclassify is one correction, and not a deletion and an addition."""
    ours, theirs = (np.array([s.geometry for s in own], object) for own in (found, labelled))
    i, j = shapely.STRtree(theirs).query(ours, "intersects")
    shared = shapely.area(shapely.intersection(ours[i], theirs[j]))
    areas = shapely.area(ours[i]), shapely.area(theirs[j])
    alike = np.array([found[a].group == labelled[b].group for a, b in zip(i, j, strict=True)], bool)
    is_right = alike & (shared >= GOOD_ENOUGH_IOU * (areas[0] + areas[1] - shared))
    is_mended = (shared > _SAME_OBJECT * np.minimum(*areas)) & ~np.isin(j, j[is_right])
    return [*np.delete(theirs, j[is_right]), *np.delete(ours, i[is_right | is_mended])]


def _patches(
    found: Sequence[Shape], truth: Truth, card: LayerCard, um_per_px: float
) -> list[Geometry]:
    """Nobody repaints a sliver along an outline."""
    differences = [
        union_of(s for s in found if s.group == group)
        ^ union_of(s for s in truth.objects if s.group == group)
        for group in {shape.group for shape in (*found, *truth.objects)}
    ]
    wrong = solid(solid(shapely.union_all([shapely.Polygon(), *differences])) & truth.known)
    radius = max(_NARROWEST_UM / 2, 1.5 * card.smoothing_um) / um_per_px
    return polygons_in(wrong.buffer(-radius, quad_segs=2).buffer(radius, quad_segs=2))
