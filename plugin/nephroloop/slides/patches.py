"""Small squares spread over the tissue, which stand for the whole slide."""

import cv2
import numpy as np

from nephroloop.slides.box import Box
from nephroloop.slides.tissue import Tissue


def patch_boxes(
    tissue: Tissue, um_per_px: float, side_px: int, count: int, offset: float = 0
) -> list[Box]:
    """Up to `count`, which lie inside the tissue where they can. Another `offset` gives others."""
    step = tissue.um_per_px / um_per_px
    mask, side = tissue.mask.view(np.uint8), int(side_px / step) | 1
    inner = cv2.erode(mask, np.ones((side, side), np.uint8), borderValue=0)
    found = cv2.findNonZero(inner if inner.any() else mask)
    if found is None:
        return []
    # Steps of the golden ratio do not fall into line with the rows of a rectangular field.
    shares = (offset + np.arange(1, count + 1) * 0.618034) % 1
    centres = found.reshape(-1, 2)[(shares * len(found)).astype(int)] + 0.5
    corners = np.unique((centres * step - side_px / 2).astype(int).clip(0), axis=0)
    return [Box(0, 0, side_px, side_px).moved(*corner) for corner in corners.tolist()]
