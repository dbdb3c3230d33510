"""Move a model's outlines in or out, to where a lab draws its own."""

from collections.abc import Sequence
from dataclasses import replace

import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.geometry import rounded, solid
from nephroloop.annotations.layer import Shape, union_of
from nephroloop.models.card import LayerCard
from nephroloop.slides.slide import Slide


def offset_instances(shapes: Sequence[Shape], card: LayerCard, slide: Slide) -> Sequence[Shape]:
    """No instance is lost or split, and none grows into another."""
    if not (distance := card.outline_offset_um / slide.um_per_px):
        return shapes
    outlines = [shape.geometry for shape in shapes]
    tree, whole = shapely.STRtree(outlines), shapely.box(0, 0, slide.width, slide.height)
    for index, outline in enumerate(outlines):
        near = tree.query(outline, "dwithin", 2 * distance) if distance > 0 else ()
        taken = shapely.union_all([Polygon(), *(outlines[i] for i in near if i != index)])
        moved = solid(outline.buffer(distance, join_style="mitre", mitre_limit=1.5) & whole)
        outlines[index] = max(rounded(moved - taken), key=shapely.area, default=outline)
    return [_redrawn(*pair, slide) for pair in zip(shapes, outlines, strict=True)]


def offset_regions(
    shapes: Sequence[Shape], card: LayerCard, slide: Slide, limit: Geometry
) -> Sequence[Shape]:
    """For a layer of one class. A border moves only where it lies inside `limit`, the tissue."""
    if not (distance := card.outline_offset_um / slide.um_per_px) or not shapes:
        return shapes
    outline, detail = union_of(shapes), max(1, card.smoothing_um / slide.um_per_px)
    if distance > 0:
        moved = outline.buffer(distance, quad_segs=3) & limit
    else:  # A sliver between the outline and the tissue's edge is no border.
        rest = solid(limit - outline).buffer(-detail, quad_segs=3)
        moved = outline - rest.buffer(detail - distance, quad_segs=3)
    floor_px2 = min(card.min_area_um2 / slide.um_per_px**2, limit.area / 20)
    tree = shapely.STRtree([shape.geometry for shape in shapes])
    parts = (part for part in rounded(moved) if part.area >= floor_px2)
    return [_redrawn(shapes[tree.nearest(part)], part, slide) for part in parts]


def _redrawn(shape: Shape, outline: Geometry, slide: Slide) -> Shape:
    return replace(shape, geometry=outline, area_um2=round(outline.area * slide.um_per_px**2, 1))
