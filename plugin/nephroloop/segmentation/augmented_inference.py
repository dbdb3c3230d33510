"""Test-time augmentation: the mean of a network's answers on turned and shifted pixels.

A strided network's answer changes with a turn, and even with a shift of one pixel.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from nephroloop.models.tiling import STRIDE_PX
from nephroloop.slides.slide import GLASS

Predict = Callable[[np.ndarray], np.ndarray]

VIEWS = tuple((turns, shift_px) for shift_px in (0, 1, 2, 3) for turns in (0, 2, 1, 3))
"""Quarter turns and a diagonal shift. Any first 2, 4 or 8 of them are evenly spread."""


def predict_views(
    predict: Predict, pixels: np.ndarray, views: Sequence[tuple[int, int]]
) -> list[np.ndarray]:
    """The probabilities (classes, height, width) in each view, put back in place."""
    answers = []
    for turns, shift in views:
        turned = np.rot90(pixels, turns).copy()
        height, width = (side + shift for side in turned.shape[:2])
        margins = shift, -height % STRIDE_PX, shift, -width % STRIDE_PX
        answer = predict(
            cv2.copyMakeBorder(turned, *margins, cv2.BORDER_CONSTANT, None, [GLASS] * 3)
        )
        answers.append(np.rot90(answer[:, shift:height, shift:width], -turns, (1, 2)))
    return answers


def mean_of(answers: Sequence[np.ndarray]) -> np.ndarray:
    total = np.sum(answers, 0, np.uint16)
    return np.ascontiguousarray((total + len(answers) // 2) // len(answers), np.uint8)
