"""Tell PAS from H&E by what is stained, since one lab's H&E is the colour of another's PAS.

PAS draws basement membranes as deep pink lines. In H&E they do not show: its thin lines are pale
clefts, and what is dark is nuclei.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from nephroloop.slides.optical_density import optical_density

UM_PER_PX = 1.5
# From `python -m starter.membranes`: the signs' values midway between the stains, and weights.
_MIDWAY, _WEIGHTS = (0.2, 0.11), (19.5, 5.8)
_MARGIN_PX = 4
_TINY = 1e-9


def chance_of_pas(
    patches: np.ndarray, glass: Sequence[float], odds_by_colour: float | None = None
) -> float:
    """That it is PAS and not H&E. `patches` is RGB uint8 (count, side, side, 3).

    In a coarse picture membranes fade beside nuclei. Give `odds_by_colour` for one: it takes the
    place of the second sign.
    """
    of_pink, of_dark = (membrane_signs(patches, glass) - _MIDWAY) * _WEIGHTS
    if of_pink < -1 and of_dark > 1:  # Membranes that show in another dye speak for neither.
        return 0.5
    log_odds = of_pink + (of_dark if odds_by_colour is None else np.log(odds_by_colour))
    return float(0.5 + 0.5 * np.tanh(log_odds / 2))


def membrane_signs(patches: np.ndarray, glass: Sequence[float]) -> np.ndarray:
    """Two log ratios: of deep lines to pale lines in the pink dye, and of dark lines to dots."""
    side = patches.shape[1]
    density = optical_density(patches.reshape(-1, side, 3), glass)
    red, green, _ = cv2.split(cv2.GaussianBlur(density, (0, 0), 0.9))
    inner = np.tile(
        np.pad(np.ones((side - 2 * _MARGIN_PX,) * 2, bool), _MARGIN_PX), (len(patches), 1)
    )
    stained = inner & (green >= max(np.median(green[inner]), _TINY))
    if not stained.any():
        return np.array(_MIDWAY)
    # Haematoxylin absorbs more red than the pink dye does. Their ratios are this slide's own.
    pinkest, bluest = np.quantile(red[stained] / green[stained], [0.2, 0.99])
    pink = green - (red - pinkest * green) / np.float32(max(bluest - pinkest, 0.1))
    is_deep, lines, _ = _lines_and_dots(pink)
    is_dark, dark_lines, dots = _lines_and_dots(green)
    above = lines[inner & is_deep].sum(), dark_lines[stained & is_dark].sum()
    below = lines[inner & ~is_deep].sum(), dots[stained & is_dark].sum()
    return np.log(np.add(above, _TINY) / np.add(below, _TINY))


def _lines_and_dots(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the Hessian: where the plane peaks, and the energy of its lines and of its dots."""
    xx, yy, xy = (cv2.Sobel(plane, -1, *orders) for orders in ((2, 0), (0, 2), (1, 1)))
    mean, anisotropy = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    lines = np.minimum(abs(mean), anisotropy)
    return mean < 0, lines**2, (abs(mean) - lines) ** 2
