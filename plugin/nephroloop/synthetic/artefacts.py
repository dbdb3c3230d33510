"""Draw a fold, a clot, a pen mark or blur into any slide's pixels, real or synthetic.

Each takes RGB uint8 (height, width, 3) and a bool mask of that size, and returns new pixels.
"""

import cv2
import numpy as np

from nephroloop.annotations.classes import Colour

PENS = {
    "green": (40, 140, 90),
    "blue": (40, 70, 190),
    "black": (35, 35, 40),
    "red": (220, 45, 50),
    "pink": (235, 95, 130),
}
_RED_CELL, _PLASMA, _RED_CELL_UM = (205, 50, 62), (232, 165, 175), 7


def with_fold(pixels: np.ndarray, mask: np.ndarray, um_per_px: float) -> np.ndarray:
    """A second layer of tissue, from nearby, lies on the first."""
    glass = np.quantile(pixels[::8, ::8], 0.9, axis=(0, 1))
    upper = np.roll(pixels, round(90 / um_per_px), axis=1)
    return _within(mask, pixels, pixels[mask] * (upper[mask] / glass).clip(max=1))


def with_blood(pixels: np.ndarray, mask: np.ndarray, um_per_px: float) -> np.ndarray:
    """Packed red cells take the place of the tissue."""
    grid = np.ceil(np.array(mask.shape) * um_per_px / _RED_CELL_UM).astype(int)
    noise = np.random.default_rng(0).random(grid, np.float32)
    is_plasma = (3 * cv2.resize(noise, mask.shape[::-1])[mask] - 1.8).clip(0, 1)[:, None]
    return _within(mask, pixels, _RED_CELL + is_plasma * np.subtract(_PLASMA, _RED_CELL))


def with_pen(pixels: np.ndarray, mask: np.ndarray, colour: Colour) -> np.ndarray:
    """The tissue shows through the ink."""
    return _within(mask, pixels, pixels[mask] * np.divide(colour, 245))


def with_blur(pixels: np.ndarray, mask: np.ndarray, sigma_px: float) -> np.ndarray:
    """The camera's noise stays sharp."""
    blurred = cv2.GaussianBlur(pixels, (0, 0), sigma_px)[mask]
    return _within(mask, pixels, blurred + np.random.default_rng(0).normal(0, 1, blurred.shape))


def _within(mask: np.ndarray, pixels: np.ndarray, values: np.ndarray) -> np.ndarray:
    changed = pixels.copy()
    changed[mask] = values.clip(0, 255)
    return changed
