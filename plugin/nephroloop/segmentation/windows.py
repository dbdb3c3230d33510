"""Cover the tissue with windows that are cut to its shape, so that little glass is computed."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from nephroloop.annotations.geometry import rasterise
from nephroloop.models.runtime import STRIDE_PX
from nephroloop.segmentation.region import Region
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

_MARGIN_CELLS = 2
# An object whose centre is in a region is outlined whole, up to this far outside it.
_OVERHANG_UM = 300


@dataclass(frozen=True, eq=False)
class Window:
    core: Box
    """The pixels, at the working scale, that this window answers for."""
    cells: np.ndarray
    """bool (rows, columns): the core's squares of STRIDE_PX that hold tissue."""

    @property
    def view(self) -> Box:
        """The core with the context that the network sees around it."""
        return self.core.grown(_MARGIN_CELLS * STRIDE_PX)


def plan_windows(
    slide: Slide, um_per_px: float, window_um: float, region: Region | None
) -> list[Window]:
    """Windows that hold each cell of tissue exactly once, the largest first."""
    longest = max(1, round(window_um / um_per_px / STRIDE_PX))
    cells = _tissue_cells(slide, um_per_px, region)
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8))
    windows = []
    for piece, (x, y, width, height, _) in enumerate(boxes[1:].tolist(), 1):
        own = pieces[y : y + height, x : x + width] == piece
        for box in _cover(own, Box(0, 0, width, height), longest):
            windows.append(Window(box.moved(x, y).scaled(STRIDE_PX), own[box.slices]))
    return sorted(windows, key=lambda window: -window.cells.size)


def _tissue_cells(slide: Slide, um_per_px: float, region: Region | None) -> np.ndarray:
    tissue, cell_um = slide.tissue, STRIDE_PX * um_per_px
    grid = slide.extent(um_per_px).reduced(STRIDE_PX, STRIDE_PX)
    # A cell holds tissue if its centre is within half a cell of some, and a little to spare.
    reach = math.ceil(cell_um / tissue.um_per_px / 2) + 1
    near = cv2.dilate(tissue.mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
    rows, columns = (
        ((np.arange(count) + 0.5) * cell_um / tissue.um_per_px).astype(int).clip(max=size - 1)
        for count, size in zip((grid.height, grid.width), near.shape, strict=True)
    )
    cells = near[np.ix_(rows, columns)] > 0
    if region is not None:
        around = region.buffer((_OVERHANG_UM + cell_um) / slide.um_per_px)
        cells &= rasterise([around], grid, cell_um / slide.um_per_px)
    return cells


def _cover(cells: np.ndarray, box: Box, longest: int) -> list[Box]:
    """Cut a box until it fits a window, and for as long as cutting saves work."""
    side = max(box.width, box.height)
    if side > longest:
        count = math.ceil(side / longest)
        parts = _cut(cells, box, box.width == side, count // 2 / count)
    else:
        cuts = [_cut(cells, box, across, at) for across in (True, False) for at in (0.3, 0.5, 0.7)]
        parts = min([[box], *cuts], key=_cost)
        if len(parts) == 1:
            return parts
    return [window for part in parts for window in _cover(cells, part, longest)]


def _cut(cells: np.ndarray, box: Box, across: bool, share: float) -> list[Box]:
    """The two sides of a cut, each shrunk onto its cells."""
    x, y = box.left + round(box.width * share), box.top + round(box.height * share)
    if across:
        sides = box._replace(right=x), box._replace(left=x)
    else:
        sides = box._replace(bottom=y), box._replace(top=y)
    parts = []
    for side in sides:
        if cells[side.slices].any():
            left, top, width, height = cv2.boundingRect(cells[side.slices].astype(np.uint8))
            parts.append(Box(left, top, left + width, top + height).moved(side.left, side.top))
    return parts


def _cost(boxes: list[Box]) -> int:
    return sum(view.width * view.height for view in (box.grown(_MARGIN_CELLS) for box in boxes))
