"""Training images with their labels, as plain arrays."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Raster:
    name: str
    pixels: np.ndarray
    """RGB uint8 (height, width, 3)."""
    ruled_out: np.ndarray
    """uint8 (height, width): bit 0 rules out background, and bit i the i-th class. 0 is unknown."""
    um_per_px: float
    anchors: np.ndarray
    """float32 (count, 4): where patches are cut. Each is x, y, a sampling weight and a kind.

    Weights are compared across all rasters. A kind is any number that a layer's recipe cares to
    give, so that it can ask for patches of that kind alone.
    """
