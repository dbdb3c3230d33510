"""Outlines in the form that OpenCV draws."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.geometry import has_one_ring
from nephroloop.slides.box import Box

DRAWN_BITS = 4


def rings_to_draw(
    outlines: Sequence[Geometry] | np.ndarray, box: Box, step: float, offset: float = 0
) -> list[list[np.ndarray]]:
    """Each outline's rings, in the pixels of `box`, for OpenCV to draw with `shift=DRAWN_BITS`."""
    outlines = np.array(outlines, object)
    is_ring = has_one_ring(outlines)
    parts, owners = shapely.get_parts(outlines[~is_ring], return_index=True)
    rings, of_part = shapely.get_rings(parts, return_index=True)
    rings = np.concatenate([outlines[is_ring], rings])
    owners = np.concatenate([np.flatnonzero(is_ring), np.flatnonzero(~is_ring)[owners[of_part]]])
    points = shapely.get_coordinates(rings) / step - box[:2] + offset
    points = (points * 2**DRAWN_BITS).astype(np.int32)
    ends = np.cumsum(shapely.get_num_coordinates(rings)).tolist()
    drawn: list[list[np.ndarray]] = [[] for _ in outlines]
    for owner, start, end in zip(owners.tolist(), [0, *ends], ends, strict=False):
        drawn[owner].append(points[start:end])
    return drawn
