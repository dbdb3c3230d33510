"""Make a traced outline fit to edit: few vertices, and the same area."""

from shapely import Geometry, Polygon


def tidy(outline: Polygon, tolerance_px: float, smallest_hole_px2: float) -> Geometry:
    holes = [ring for ring in outline.interiors if Polygon(ring).area >= smallest_hole_px2]
    outline = Polygon(outline.exterior, holes)
    simple = outline.simplify(tolerance_px)
    # Chords cut inside a round shape. Move them out by what they lost.
    return simple.buffer((outline.area - simple.area) / simple.length, join_style="mitre")
