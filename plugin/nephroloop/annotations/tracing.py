"""The outlines in a label mask, traced tile by tile, so that a large mask takes little memory."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely
from shapely import Polygon

from nephroloop.annotations.geometry import polygons_in, trace
from nephroloop.slides.box import Box

TILE_PX = 512
# Just over 1, so that two pixels that touch at a corner are traced as one object.
_INSIDE = np.float32(1.001)


def tiles_of(values: np.ndarray) -> Iterator[Box]:
    return Box(0, 0, *values.shape[::-1]).blocks(TILE_PX)


def outlines_by_value(
    values: np.ndarray, merged: np.ndarray | None = None
) -> dict[int, list[Polygon]]:
    """Each connected region of each value but 0. `merged` is a lookup table to apply first."""
    whole = Box(0, 0, *values.shape[::-1])
    found: dict[int, list[Polygon]] = defaultdict(list)
    cut: dict[int, list[Polygon]] = defaultdict(list)
    for tile in tiles_of(values):
        around, frame = tile.grown(1).clipped(whole), shapely.box(*tile)
        pixels = values[around.slices] if merged is None else merged[values[around.slices]]
        shapely.prepare(frame)
        for value in values_in(pixels):
            if not value:
                continue
            outlines = np.array(_outlines(pixels == value, around), object)
            is_whole = shapely.contains_properly(frame, outlines)
            found[value] += outlines[is_whole].tolist()
            cut[value] += (p for own in outlines[~is_whole] for p in polygons_in(own & frame))
    for value, pieces in cut.items():
        found[value] += polygons_in(shapely.union_all(pieces))
    return {value: shapely.simplify(found[value], 0).tolist() for value in sorted(found)}


def values_in(pixels: np.ndarray) -> list[int]:
    """Its distinct values. Only the start of each run is looked at, which is far quicker."""
    starts = pixels[:, 1:][pixels[:, 1:] != pixels[:, :-1]]
    return np.unique(np.concatenate([pixels[:, 0], starts])).tolist()


def _outlines(mask: np.ndarray, box: Box) -> list[Polygon]:
    if mask.all() and min(mask.shape) >= TILE_PX + 2:
        return [shapely.box(*box)]
    outlines = trace(mask * _INSIDE, box.left, box.top)
    return shapely.transform(outlines, lambda points: points.round(1)).tolist()
