"""A fold is a long band in which every dye is far denser than in the tissue around it.

A cast, collagen or a lymphoid aggregate has more of one dye only, and a dark glomerulus is round.
Silver darkens a stripe of scar in every colour, so no fold is looked for in it.
"""

import cv2
import numpy as np

from nephroloop.slides.artefacts.density_map import DensityMap
from nephroloop.slides.texture import SILVER

_AROUND_UM = 650
# Times the density around it: at a fold's edge, and in most of it. Two layers would give 2.
_EDGE, _MOST = 1.45, 1.65
_SHORTEST_UM, _NARROWEST_UM = 350, 30
_ELONGATION = 3.5


def find_folds(slide: DensityMap, stain: str) -> np.ndarray:
    folds = np.zeros_like(slide.tissue)
    if stain == SILVER:
        return folds
    density = cv2.GaussianBlur(slide.density, (3, 3), 0.6)
    # A wide fold darkens its own surroundings, so they are measured again without it.
    excess = _excess(slide, density, slide.stained)
    excess = _excess(slide, density, slide.stained & (excess < _EDGE))
    is_dense = (excess > _EDGE) & slide.tissue
    # Lumens break a fold up. Lone cells are dropped first, or chains of them would pass for one.
    bands = slide.closed(slide.opened(is_dense, 48), 110) | is_dense
    for box, piece in slide.pieces(bands, _SHORTEST_UM * _NARROWEST_UM):
        solid = slide.closed(np.pad(piece, 3), 80)[3:-3, 3:-3]
        length_px = max(cv2.minAreaRect(cv2.findNonZero(piece.view(np.uint8)))[1]) + 1
        if (
            length_px * slide.um_per_px >= _SHORTEST_UM
            and length_px**2 >= _ELONGATION * solid.sum()
            and slide.at_edge[box.slices][piece].sum() < length_px / 2  # A photo's dark margin.
            and np.median(excess[box.slices][piece & is_dense[box.slices]]) >= _MOST
        ):
            folds[box.slices] |= solid
    return folds


def _excess(slide: DensityMap, density: np.ndarray, around: np.ndarray) -> np.ndarray:
    """The least of the three colours' densities, each over its mean in `around` nearby."""
    side = (round(_AROUND_UM / slide.um_per_px) | 1,) * 2
    weights = around.astype(np.float32)
    share = cv2.blur(weights, side) + np.float32(1e-4)
    ratios = [
        plane / np.maximum(cv2.blur(plane * weights, side) / share, 0.7 * typical + 0.02)
        for plane, typical in zip(cv2.split(density), slide.typical, strict=True)
    ]
    return np.minimum(np.minimum(ratios[0], ratios[1]), ratios[2])
