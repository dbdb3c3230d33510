"""The sweep: square views that together show all of a slide's tissue, in reading order."""

import math

import numpy as np
import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.geometry import polygons_in, solid
from nephroloop.slides.box import Box

VIEW_UM = 1300
"""Between the viewer's panels, on a 1280 x 720 screen, this is a magnification of 5."""
_DETAIL_UM = 20


def plan_sweep(tissue: Geometry, um_per_px: float) -> list[Box]:
    """Views of `tissue`, piece by piece from the top. All are in full-resolution pixels."""
    side, detail = math.floor(VIEW_UM / um_per_px), _DETAIL_UM / um_per_px
    # Simplified for speed, and grown first so that nothing is left outside.
    pieces = polygons_in(tissue.buffer(detail, quad_segs=2).simplify(detail / 2))
    views: list[Box] = []
    # Large pieces go first, since their views often show the crumbs beside them too.
    runs = []
    for piece in sorted(pieces, key=lambda piece: -piece.area):
        left = solid(piece - shapely.union_all([shapely.box(*view) for view in views]))
        if left.area:
            turned = [Box(v.top, v.left, v.bottom, v.right) for v in _cover(_turned(left), side)]
            runs.append(min(_cover(left, side), turned, key=len))
            views += runs[-1]
    return [view for run in sorted(runs, key=lambda run: (run[0].top, run[0].left)) for view in run]


def _turned(area: Geometry) -> Geometry:
    return shapely.transform(area, lambda points: points[:, ::-1])


def _cover(area: Geometry, side: int) -> list[Box]:
    """In columns from the left, down one and up the next."""
    left, top, right, bottom = area.bounds
    views = []
    for number, x in enumerate(_starts(left, right, side)):
        parts = polygons_in(area & shapely.box(x, top, x + side, bottom))
        starts = [y for low, high in _spans(parts, side) for y in _starts(low, high, side)]
        views += [Box(x, y, x + side, y + side) for y in starts[:: -1 if number % 2 else 1]]
    return views


def _spans(parts: list[Polygon], side: int) -> list[list[float]]:
    """The parts' extents down a column, joined unless a gap between them saves a view."""
    spans: list[list[float]] = []
    for _, top, _, bottom in sorted((part.bounds for part in parts), key=lambda edges: edges[1]):
        if spans and top < spans[-1][0] + side * math.ceil((spans[-1][1] - spans[-1][0]) / side):
            spans[-1][1] = max(spans[-1][1], bottom)
        else:
            spans.append([top, bottom])
    return spans


def _starts(low: float, high: float, side: int) -> list[int]:
    """Where the fewest views start that cover `low` to `high`, spread evenly."""
    low, high = math.floor(low), math.ceil(high)
    count = math.ceil((high - low) / side)
    if count == 1:
        return [(low + high - side) // 2]
    return np.linspace(low, high - side, count).astype(int).tolist()
