"""Smooth a window's probabilities to the detail that a layer's card asks for."""

import cv2
import numpy as np

from nephroloop.models.card import LayerCard
from nephroloop.segmentation.windows import Window
from nephroloop.slides.slide import Slide

_SIGMA = 0.8  # Times the smoothing.
_EDGE_POWER = 4


def is_edge_aware(card: LayerCard) -> bool:
    return card.follows_tissue_edge and card.smoothing_um > 0


def cell_px(card: LayerCard) -> int:
    """The side of a smoothed cell: a power of two, so that all windows' cells lie on one grid."""
    cell_um = card.smoothing_um / (2 if card.follows_tissue_edge else 1)
    return 2 ** int(np.clip(np.log2(max(1, cell_um / card.um_per_px)).round(), 0, 5))


def smooth(probabilities: np.ndarray, window: Window, card: LayerCard, slide: Slide) -> np.ndarray:
    """float32 (classes, rows, columns) in cells, from uint8 (classes, height, width) of a view."""
    cell = cell_px(card)
    if not is_edge_aware(card):
        fields = [_in_cells(plane, cell) for plane in probabilities * window.shown]
        return np.stack([_blurred(field, _SIGMA) for field in fields] if cell > 1 else fields)
    # Normalised convolution: glass has no weight, so the tissue's class carries on past its edge.
    sigma = _SIGMA * card.smoothing_um / card.um_per_px / cell
    weights = _tissue_share(window, card, slide) ** _EDGE_POWER
    total = _blurred(weights, sigma) + 1e-6
    return np.stack([_blurred(_in_cells(p, cell) * weights, sigma) / total for p in probabilities])


def _in_cells(plane: np.ndarray, cell: int) -> np.ndarray:
    field = plane.astype(np.float32) / 255
    return cv2.resize(field, None, fx=1 / cell, fy=1 / cell, interpolation=cv2.INTER_AREA)


def _blurred(field: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(field, (0, 0), sigma)


def _tissue_share(window: Window, card: LayerCard, slide: Slide) -> np.ndarray:
    """float32 (rows, columns): 1 well inside the tissue, 0.5 at its edge and 0 on the glass."""
    view, cell, tissue = window.view, cell_px(card), slide.tissue
    step = card.um_per_px / tissue.um_per_px
    x, y = ((edge + cell / 2) * step - 0.5 for edge in view[:2])
    matrix = np.array([[cell * step, 0, x], [0, cell * step, y]])
    size, flags = (view.width // cell, view.height // cell), cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    mask = cv2.warpAffine(tissue.mask.view(np.uint8) * np.uint8(255), matrix, size, flags=flags)
    return _blurred(mask.astype(np.float32) / 255, 1 / step / cell)
