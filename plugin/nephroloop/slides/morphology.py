"""Small steps on masks, which finding tissue and finding ink share."""

import cv2
import numpy as np


def label_pieces(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Connected pieces' labels, and each label's size in pixels."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask)
    return labels, statistics[:, cv2.CC_STAT_AREA]


def count_by_label(labels: np.ndarray, where: np.ndarray) -> np.ndarray:
    """For each label, how many of its pixels are in `where`."""
    return np.bincount(labels[where], minlength=labels.max() + 1)


def disc(radius_px: float) -> np.ndarray:
    side = 2 * max(1, round(radius_px)) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
