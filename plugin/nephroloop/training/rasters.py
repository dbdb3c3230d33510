"""A slide's known tissue and its truth at the working scale, kept on disk to draw patches from."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from nephroloop.annotations.corrections.truth import Truth, all_bits
from nephroloop.annotations.geometry import polygons_in, tissue_outline
from nephroloop.errors import DiskFullError
from nephroloop.models.card import LayerCard
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide
from nephroloop.slides.tiles import GLASS

CELL_PX = 16
_BLOCK_PX = 512
_CONTEXT_PX = 128
_LEAST_FREE_BYTES = 128 * 1024**2


@dataclass(frozen=True, eq=False)
class TrainingRaster:
    """Both arrays are sparse files, stored so that zero is blank: white, and nothing ruled out."""

    optical_density: np.ndarray
    """uint8 (height, width, 3): white minus the pixel."""
    ruled_out: np.ndarray
    """uint16 (height, width): bit 0 for background and bit i for the i-th class."""
    anchors: np.ndarray
    """int (count, 3): x, y and class (0 for none) of the cells where something is known."""
    corrected: np.ndarray
    """bool (count): the anchors that lie on a correction."""

    def cut(self, matrix: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
        """RGB pixels and ruled-out bits of a square. `matrix` (2, 3) maps it onto the raster."""
        corners = matrix @ np.array([[0, side, 0, side], [0, 0, side, side], [1, 1, 1, 1]])
        box = Box(*corners.min(1).astype(int), *corners.max(1).astype(int)).grown(3)
        box = box.clipped(Box(0, 0, self.optical_density.shape[1], self.optical_density.shape[0]))
        local = matrix - [[0, 0, box.left], [0, 0, box.top]]

        def warp(array: np.ndarray, interpolation: int) -> np.ndarray:
            flags = interpolation | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(array[box.slices], local, (side, side), flags=flags)

        return GLASS - warp(self.optical_density, cv2.INTER_CUBIC), warp(
            self.ruled_out, cv2.INTER_NEAREST
        )


def make_raster(slide: Slide, truths: Sequence[Truth], card: LayerCard) -> TrainingRaster:
    """Read only the blocks near known tissue. Several truths of one slide add up."""
    extent = slide.extent(card.um_per_px)
    step = card.um_per_px / slide.um_per_px
    optical_density = _sparse((extent.height, extent.width, 3), np.uint8)
    ruled_out = _sparse((extent.height, extent.width), np.uint16)
    anything = all_bits(len(card.classes))
    anchors = [np.empty((0, 3), int)]
    if card.gap_um:
        truths = [truth.shrunk(card.gap_um / slide.um_per_px) for truth in truths]
    if card.smoothing_um:  # People draw a region coarsely, past the tissue's edge.
        truths = [_on_tissue(truth, tissue_outline(slide)) for truth in truths]
    for block in extent.blocks(_BLOCK_PX):
        near = shapely.box(*(edge * step for edge in block.grown(_CONTEXT_PX)))
        if not any(truth.known.intersects(near) for truth in truths):
            continue
        tissue = _tissue_cells(slide, block, card.um_per_px)
        labelled = any(truth.has_objects_in(near) for truth in truths)
        if not (tissue.any() or labelled):
            continue
        layers = [truth.possible_classes(card.classes, block, step) for truth in truths]
        possible = np.bitwise_and.reduce(layers)
        possible[possible == 0] = anything  # Label files that contradict each other say nothing.
        _check_room()
        optical_density[block.slices] = GLASS - slide.read(block, card.um_per_px)
        ruled_out[block.slices] = anything ^ possible
        anchors.append(_anchors(possible, tissue, block, len(card.classes)))
    places = np.concatenate(anchors)
    corrections = shapely.union_all([area for truth in truths for area in truth.corrections])
    corrected = shapely.contains_xy(corrections.buffer(CELL_PX * step), places[:, :2] * step)
    return TrainingRaster(optical_density, ruled_out, places, corrected)


def _on_tissue(truth: Truth, tissue: shapely.Geometry) -> Truth:
    parts = (
        replace(s, geometry=p) for s in truth.objects for p in polygons_in(s.geometry & tissue)
    )
    return replace(truth, objects=tuple(parts))


def _sparse(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def _check_room() -> None:
    """To write to a mapped file on a full disk kills the process, with no message."""
    if shutil.disk_usage(folder := tempfile.gettempdir()).free < _LEAST_FREE_BYTES:
        raise DiskFullError(f"The training tissue's file in {folder}")


def _tissue_cells(slide: Slide, block: Box, um_per_px: float) -> np.ndarray:
    mask, step = slide.tissue.mask, um_per_px / slide.tissue.um_per_px
    rows = (np.arange(block.top, block.bottom, CELL_PX) * step).astype(int)
    columns = (np.arange(block.left, block.right, CELL_PX) * step).astype(int)
    return mask[np.ix_(rows.clip(max=len(mask) - 1), columns.clip(max=mask.shape[1] - 1))]


def _anchors(possible: np.ndarray, tissue: np.ndarray, block: Box, class_count: int) -> np.ndarray:
    """A cell counts if any of it is known, so that even the smallest correction is drawn."""

    def cells_with(mask: np.ndarray) -> np.ndarray:
        rows, columns = (np.arange(0, size, CELL_PX) for size in mask.shape)
        return np.logical_or.reduceat(np.logical_or.reduceat(mask, rows, 0), columns, 1)

    kinds = np.where(tissue & cells_with(possible != all_bits(class_count)), 0, -1)
    kinds[cells_with(possible & 1 == 0)] = 1
    for index in range(1, class_count + 1):
        kinds[cells_with(possible == 1 << index)] = index
    rows, columns = np.nonzero(kinds >= 0)
    x = np.minimum(block.left + columns * CELL_PX + CELL_PX // 2, block.right - 1)
    y = np.minimum(block.top + rows * CELL_PX + CELL_PX // 2, block.bottom - 1)
    return np.column_stack([x, y, kinds[rows, columns]])
