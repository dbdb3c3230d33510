"""Cover the tissue with windows that are cut to its shape, so that little glass is computed."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.geometry import rasterise
from nephroloop.models.tiling import CONTEXT_PX, STRIDE_PX
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

_LONGEST_CELLS = 32
_SQUARE_MARGIN_PX, _SMALLEST_SQUARE_CELLS = 24, 4
# What a window costs beyond its pixels, and what a runtime takes to prepare for a new size of one.
_WINDOW_CELLS, _NEW_SIZE_CELLS = 60, 100


@dataclass(frozen=True, eq=False)
class Window:
    core: Box
    """The pixels, at the working scale, that this window answers for."""
    cells: np.ndarray
    """bool (rows, columns): the core's squares of STRIDE_PX that hold tissue."""
    view: Box
    """The core with the tissue that the network sees around it."""

    @property
    def shown(self) -> np.ndarray:
        """bool (height, width) of the view: all but the core's cells that are not its own."""
        mask = np.ones((self.view.height, self.view.width), bool)
        mask[self.core.within(self.view)] = self.cells.repeat(STRIDE_PX, 0).repeat(STRIDE_PX, 1)
        return mask

    def own(self, probabilities: np.ndarray) -> np.ndarray:
        """The core's part of the view's probabilities (classes, height, width)."""
        rows, columns = self.core.within(self.view)
        return probabilities[:, rows, columns] * self.shown[rows, columns]


def plan_windows(
    slide: Slide,
    um_per_px: float,
    window_um: float,
    region: Geometry | None,
    context_px: int = CONTEXT_PX,
) -> list[Window]:
    """Windows that hold each cell of tissue near `region` exactly once, the largest first."""
    longest = min(max(1, round(window_um / um_per_px / STRIDE_PX)), _LONGEST_CELLS)
    tissue = cells = _tissue_cells(slide, um_per_px)
    grid = Box(0, 0, *tissue.shape[::-1])
    if region is not None:
        cell_px = STRIDE_PX * um_per_px / slide.um_per_px
        near = region.simplify(cell_px / 8).buffer(0.85 * cell_px, quad_segs=2)
        cells = tissue & rasterise(shapely.get_parts(near), grid, cell_px)
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8))
    margin, cores, held = context_px // STRIDE_PX, [], []
    for piece, (x, y, width, height, _) in enumerate(boxes[1:].tolist(), 1):
        own = pieces[y : y + height, x : x + width] == piece
        for box in _cover(own, Box(0, 0, width, height), longest, margin):
            cores.append(box.moved(x, y))
            held.append(own[box.slices])
    views = _of_few_sizes([_shrunk(tissue, box.grown(margin).clipped(grid)) for box in cores], grid)
    windows = (
        Window(core.scaled(STRIDE_PX), own, view.scaled(STRIDE_PX))
        for core, own, view in zip(cores, held, views, strict=True)
    )
    return sorted(windows, key=lambda window: -window.cells.size)


def window_around(slide: Slide, outline: Geometry, um_per_px: float, margin_um: float) -> Window:
    """A crop of one object and its margin, widened evenly to whole cells."""
    left, top, right, bottom = (edge * slide.um_per_px / um_per_px for edge in outline.bounds)
    sides = np.array([right - left, bottom - top]) + 2 * margin_um / um_per_px
    columns, rows = np.ceil(sides / STRIDE_PX).astype(int).tolist()
    box = Box(0, 0, columns, rows).scaled(STRIDE_PX)
    box = box.moved(round((left + right - box.width) / 2), round((top + bottom - box.height) / 2))
    return Window(box, np.ones((rows, columns), bool), box)


def square_around(box: Box) -> Box:
    """A crop of one object, of few sizes, since a runtime prepares itself anew for each."""
    cells = math.ceil((max(box.width, box.height) + 2 * _SQUARE_MARGIN_PX) / STRIDE_PX)
    side = max(_SMALLEST_SQUARE_CELLS, cells) * STRIDE_PX
    left, top = (box.left + box.right - side) // 2, (box.top + box.bottom - side) // 2
    return Box(left, top, left + side, top + side)


def _tissue_cells(slide: Slide, um_per_px: float) -> np.ndarray:
    tissue, cell_um = slide.tissue, STRIDE_PX * um_per_px
    grid = slide.extent(um_per_px).reduced(STRIDE_PX, STRIDE_PX)
    # A cell holds tissue if its centre is within half a cell of some, and a little to spare.
    reach = math.ceil(cell_um / tissue.um_per_px / 2) + 1
    near = cv2.dilate(tissue.mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
    rows, columns = (
        ((np.arange(count) + 0.5) * cell_um / tissue.um_per_px).astype(int).clip(max=size - 1)
        for count, size in zip((grid.height, grid.width), near.shape, strict=True)
    )
    return near[np.ix_(rows, columns)] > 0


def _cover(cells: np.ndarray, box: Box, longest: int, margin: int) -> list[Box]:
    """Cut a box until it fits a window, and for as long as cutting saves work."""
    side = max(box.width, box.height)
    if side > longest:
        count = math.ceil(side / longest)
        parts = _cut(cells, box, box.width == side, count // 2 / count)
    else:
        cuts = [_cut(cells, box, across, at) for across in (True, False) for at in (0.3, 0.5, 0.7)]
        parts = min([[box], *cuts], key=lambda boxes: _cost(boxes, margin))
        if len(parts) == 1:
            return parts
    return [window for part in parts for window in _cover(cells, part, longest, margin)]


def _cut(cells: np.ndarray, box: Box, across: bool, share: float) -> list[Box]:
    """The two sides of a cut, each shrunk onto its cells."""
    x, y = box.left + round(box.width * share), box.top + round(box.height * share)
    if across:
        sides = box._replace(right=x), box._replace(left=x)
    else:
        sides = box._replace(bottom=y), box._replace(top=y)
    return [_shrunk(cells, side) for side in sides if cells[side.slices].any()]


def _shrunk(cells: np.ndarray, box: Box) -> Box:
    left, top, width, height = cv2.boundingRect(cells[box.slices].astype(np.uint8))
    return Box(left, top, left + width, top + height).moved(box.left, box.top)


def _cost(boxes: list[Box], margin: int) -> int:
    views = (box.grown(margin) for box in boxes)
    return sum(view.width * view.height + _WINDOW_CELLS for view in views)


def _of_few_sizes(views: list[Box], grid: Box) -> list[Box]:
    """Views of nearly one size are widened to that size, for as long as it saves work."""
    if not views:
        return []
    own = [(view.width, view.height) for view in views]
    sizes, size_of, counts = np.unique(own, axis=0, return_inverse=True, return_counts=True)
    while True:
        shared = np.maximum(sizes[:, None], sizes)
        added = counts[:, None] * (shared.prod(2) - sizes.prod(1)[:, None])
        is_pair = np.triu(np.outer(counts, counts), 1) > 0
        costs = np.where(is_pair, added + added.T, _NEW_SIZE_CELLS)
        kept, merged = divmod(int(costs.argmin()), len(sizes))
        if costs[kept, merged] >= _NEW_SIZE_CELLS:
            break
        sizes[kept], size_of[size_of == merged] = shared[kept, merged], kept
        counts[kept], counts[merged] = counts[kept] + counts[merged], 0
    corners = np.minimum([view[:2] for view in views], grid[2:] - sizes[size_of])
    return [Box(*edges) for edges in np.hstack([corners, corners + sizes[size_of]]).tolist()]
