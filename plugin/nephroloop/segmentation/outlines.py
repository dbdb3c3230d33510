"""Make a traced outline fit to edit: few vertices, the same area, and valid after rounding."""

import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.geometry import polygons_in

_GRID_PX = 0.1


def tidy(outline: Polygon, tolerance_px: float, smallest_hole_px2: float) -> Geometry:
    holes = [ring for ring in outline.interiors if Polygon(ring).area >= smallest_hole_px2]
    outline = Polygon(outline.exterior, holes)
    simple = outline.simplify(tolerance_px)
    # Chords cut inside a round shape. Move them out by what they lost.
    return simple.buffer((outline.area - simple.area) / simple.length, join_style="mitre")


def rounded(outline: Geometry) -> list[Polygon]:
    return polygons_in(shapely.set_precision(outline, _GRID_PX))
