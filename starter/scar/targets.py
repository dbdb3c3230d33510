"""What IFTA is at each pixel: cortex that is neither a tubule of normal size nor a glomerulus.

That definition holds across stains, since tubules are found alike in all of them. It fails on
blurred or autolysed tissue, whose tubules are missed, so the teacher's grades keep it in check.
"""

import cv2
import numpy as np

from starter.scar.features import UM_PER_PX

_ATROPHIC_RADIUS_UM = 12.5  # Of a tubule's core, which is all that the Tubules layer marks.
_NORMAL_INTERSTITIUM_UM = 5
_NEIGHBOURHOOD_UM = 30


def ifta_targets(
    graded: np.ndarray, tubules: np.ndarray, spared: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The probability of IFTA, and how well its two sources agree. Both are uint8, like `tubules`.

    `graded` is the teacher's probability for each token. `spared` is bool, and marks what is never
    IFTA, such as an open glomerulus.
    """
    normal = cv2.morphologyEx(tubules, cv2.MORPH_OPEN, _disc(_ATROPHIC_RADIUS_UM))
    lost = (1 - cv2.dilate(normal, _disc(_NORMAL_INTERSTITIUM_UM)) / np.float32(255)) * ~spared
    graded = cv2.resize(cv2.GaussianBlur(graded, (0, 0), 0.7), tubules.shape[::-1])
    # In end-stage scar the remaining tubules are atrophic too, though casts may have widened them.
    ifta = np.maximum(lost * _ramp(graded, 0.05, 0.4), 0.7 * _ramp(graded, 0.7, 1) * ~spared)
    side = round(3 * _NEIGHBOURHOOD_UM / UM_PER_PX)
    agreement = 1 - _ramp(cv2.blur(lost, (side, side)) - graded, 0.25, 0.6)
    return (255 * ifta).astype(np.uint8), (255 * agreement).astype(np.uint8)


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return ((values - low) / (high - low)).clip(0, 1)


def _disc(radius_um: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius_um / UM_PER_PX) + 1,) * 2)
