"""Tissue is out of focus where it has lost the fine detail that the rest of the slide has.

The overview is too coarse to show that. A slide that is soft all over is flagged by appearance.py.
"""

from collections.abc import Callable

import cv2
import numpy as np

from nephroloop.slides.artefacts.density_map import DensityMap, sample
from nephroloop.slides.box import Box
from nephroloop.slides.resampling import reduced

_PX_PER_CELL, _BLOCK_CELLS = 4, 64
_POOLED_UM, _NARROWEST_UM, _SMALLEST_UM2 = 110, 240, 100_000
_LEFT = 0.55  # Of the sharpness of the slide's sharper tissue.


def find_blur(slide: DensityMap, read: Callable[[Box, float], np.ndarray]) -> np.ndarray:
    blur = np.zeros_like(slide.tissue)
    # The tissue's edge is all coarse contrast, whatever the focus.
    inner = cv2.erode(slide.tissue.view(np.uint8), slide.disc(48)).view(bool) & slide.stained
    if inner.sum() * slide.um_per_px**2 < 2 * _SMALLEST_UM2:
        return blur
    sharpness = _sharpness(slide, inner, read)
    is_soft = inner & (sharpness < _LEFT * np.quantile(sample(sharpness, inner), 0.75))
    soft = slide.opened(slide.closed(is_soft, _POOLED_UM), _NARROWEST_UM)
    soft = cv2.dilate(soft.view(np.uint8), slide.disc(80)).view(bool) & slide.tissue
    for box, piece in slide.pieces(soft, _SMALLEST_UM2):
        blur[box.slices] |= piece
    return blur


def _sharpness(
    slide: DensityMap, inner: np.ndarray, read: Callable[[Box, float], np.ndarray]
) -> np.ndarray:
    """For each cell, the contrast at about 10 µm over that at about 20 µm."""
    contrast = np.zeros((*inner.shape, 2), np.float32)
    for block in Box(0, 0, *inner.shape[::-1]).blocks(_BLOCK_CELLS):
        left, top, width, height = cv2.boundingRect(inner[block.slices].astype(np.uint8))
        if width:
            cells = Box(left, top, left + width, top + height).moved(*block[:2])
            box = cells.moved(*slide.box[:2]).grown(1).scaled(_PX_PER_CELL)
            green = read(box, slide.um_per_px / _PX_PER_CELL)[..., 1].astype(np.float32)
            soft = cv2.GaussianBlur(green, (3, 3), 0)
            bands = cv2.absdiff(green, soft), cv2.absdiff(soft, cv2.GaussianBlur(soft, (7, 7), 0))
            contrast[cells.slices] = reduced(cv2.merge(bands), _PX_PER_CELL)[1:-1, 1:-1]
    side = (round(_POOLED_UM / slide.um_per_px) | 1,) * 2
    fine, coarse = cv2.split(cv2.blur(contrast * inner[..., None], side))
    return fine / (coarse + np.float32(1e-3))
