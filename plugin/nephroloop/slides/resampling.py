"""Change the scale of stored pixels, the same way whatever box they are read in."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from nephroloop.slides.box import Box

_REDUCED_BEYOND = 2.2


def resample(read: Callable[[Box], np.ndarray], level: Box, box: Box, ratio: float) -> np.ndarray:
    """RGB uint8 (height, width, 3) of `box`, whose pixels are `ratio` times those of `level`.

    It is as sharp as Pillow's antialiased bilinear resize, and about five times as fast.
    """
    factor = 1 if ratio <= _REDUCED_BEYOND else math.ceil(ratio / 2)
    ratio /= factor
    left, top, right, bottom = (edge * ratio for edge in box)
    needed = Box(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)).grown(2)
    pixels = reduced(_with_edges(read, level, needed.scaled(factor)), factor)
    # Interpolation and the reduction blur a little. This adds what a triangle filter has more.
    if (side := (ratio**2 - 1.5 + 0.5 / factor**2) / 12) > 0.002:
        kernel = np.array([side, 1 - 2 * side, side], np.float32)
        pixels = cv2.sepFilter2D(pixels, -1, kernel, kernel)
    x, y = (edge + ratio / 2 - 0.5 for edge in (left - needed.left, top - needed.top))
    matrix = np.array([[ratio, 0, x], [0, ratio, y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, (box.width, box.height), flags=flags)


def reduced(pixels: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each square of that side. One that the edge cuts is filled out."""
    if factor == 1:
        return pixels
    rows, columns = (-size % factor for size in pixels.shape[:2])
    if rows or columns:
        pixels = cv2.copyMakeBorder(pixels, 0, rows, 0, columns, cv2.BORDER_REPLICATE)
    return cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def _with_edges(read: Callable[[Box], np.ndarray], level: Box, box: Box) -> np.ndarray:
    """The level's outer pixels are repeated beyond it."""
    stored = box.clipped(level)
    if stored == box:
        return read(box)
    rows, columns = stored.within(box)
    margins = rows.start, box.height - rows.stop, columns.start, box.width - columns.stop
    return cv2.copyMakeBorder(read(stored), *margins, cv2.BORDER_REPLICATE)
