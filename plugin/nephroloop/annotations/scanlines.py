"""Which pixels' centres an outline covers: what `shapely.contains_xy` says, but row by row."""

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon, Polygon

from nephroloop.slides.box import Box

_MOST_TESTED_PX, _ON_EDGE_PX = 5000, 1e-6


def covered_centres(geometry: Geometry, box: Box, step: float) -> np.ndarray:
    """Testing a centre takes 40 ns, so in a large box only those that lie on an edge are tested."""
    x, y = ((np.arange(*ends) + 0.5) * step for ends in (box[::2], box[1::2]))
    if box.width * box.height < _MOST_TESTED_PX or not isinstance(geometry, Polygon | MultiPolygon):
        shapely.prepare(geometry)
        return shapely.contains_xy(geometry, x, y[:, None])
    inside, on_edge = _scanned(geometry, box, step)
    if len(on_edge):
        rows, columns = np.divmod(on_edge, box.width)
        shapely.prepare(geometry)
        inside[rows, columns] = shapely.contains_xy(geometry, x[columns], y[rows])
    return inside


def _scanned(area: Geometry, box: Box, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The centres with an odd number of edges to their left, and the flat indices of the unsure."""
    rings = shapely.get_rings(shapely.get_parts(area))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    points = points / step - 0.5 - box[:2]  # Now a centre lies at its own column and row.
    is_edge = ring[:-1] == ring[1:]
    start, end = points[:-1][is_edge], points[1:][is_edge]
    first, last = np.ceil(np.sort([start[:, 1], end[:, 1]], 0)).clip(0, box.height).astype(int)
    edge = np.repeat(np.arange(len(first)), last - first)
    rows = np.arange(len(edge)) - (np.cumsum(last - first) - last)[edge]
    (x, y), (across, down) = start[edge].T, (end - start)[edge].T
    crossings = x + across * (rows - y) / down
    flips = np.zeros((box.height, box.width + 1), bool)
    np.logical_xor.at(flips, (rows, np.ceil(crossings).clip(0, box.width).astype(int)), True)

    def is_at_centre(places: np.ndarray, count: int) -> np.ndarray:
        return (abs(places - places.round()) < _ON_EDGE_PX) & (places > -1) & (places < count - 0.5)

    near = is_at_centre(crossings, box.width)
    at_crossings = rows[near] * box.width + crossings[near].round().clip(0)
    vertex_rows = np.unique(points[is_at_centre(points[:, 1], box.height), 1].round().clip(0))
    in_rows = vertex_rows[:, None] * box.width + np.arange(box.width)
    unsure = np.concatenate([at_crossings, in_rows.ravel()]).astype(int)
    return np.logical_xor.accumulate(flips[:, :-1], axis=1), unsure
