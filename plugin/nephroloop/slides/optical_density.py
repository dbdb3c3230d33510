"""Optical density, in which dyes add up."""

from collections.abc import Sequence

import cv2
import numpy as np

# Stray light. It also keeps black from being infinitely dense.
_FLARE = 0.03


def optical_density(pixels: np.ndarray, glass: Sequence[float]) -> np.ndarray:
    """float32 (height, width, 3), from RGB uint8. It is 0 on glass, and about 3.5 at most."""
    light = (np.arange(256)[:, None] / np.maximum(glass, 1)).clip(max=1)
    table = -np.log((light + _FLARE) / (1 + _FLARE))
    return cv2.LUT(pixels, table[None].astype(np.float32))
