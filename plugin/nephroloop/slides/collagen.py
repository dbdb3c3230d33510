"""Tell trichrome's blue or green collagen from its red cytoplasm, by colour deconvolution.

The two dyes are the slide's own bluest and reddest, as in Macenko et al. 2009.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from nephroloop.slides.box import Box
from nephroloop.slides.optical_density import optical_density
from nephroloop.slides.patches import patch_boxes
from nephroloop.slides.slide import Slide

UM_PER_PX = 2.0
_PATCH_PX, _PATCHES = 48, 96
_PUREST = 0.05
_PALEST = 0.3  # Of the typical density. What is paler is lumen.
# Blueness is red's density less blue's, over that of all three.
_LEAST_CONTRAST, _BLUEST_RED = 0.1, -0.05


@dataclass(frozen=True, eq=False)
class CollagenFinder:
    glass: tuple[float, ...]
    unmixing: np.ndarray
    """(2, 3): from optical density to the amounts of the collagen's dye and of the red one."""
    palest: float
    most_red: float
    """What has more of the red dye is a cell, however blue it is too."""

    @classmethod
    def of(cls, slide: Slide, is_sound: Callable[[Box], bool]) -> "CollagenFinder | None":
        """None if the slide does not show both dyes. Ink and blood must not be taken for them."""
        boxes = list(filter(is_sound, patch_boxes(slide.tissue, UM_PER_PX, _PATCH_PX, _PATCHES)))
        glass = slide.tissue.glass
        if not boxes:
            return None
        pixels = np.vstack([slide.read(box, UM_PER_PX) for box in boxes])
        density = optical_density(pixels, glass).reshape(-1, 3)
        total = density.sum(1)
        palest = _PALEST * float(np.quantile(total, 0.75))
        stained = density[total > palest]
        if not (count := int(_PUREST * len(stained))):
            return None
        order = np.argsort(_blueness(stained))
        dyes = np.array([stained[order[-count:]].mean(0), stained[order[:count]].mean(0)])
        dyes /= dyes.sum(1, keepdims=True)
        bluest, reddest = _blueness(dyes)
        if bluest < 0 or bluest - reddest < _LEAST_CONTRAST:
            return None
        # In end-stage scar even the reddest places hold much collagen.
        dyes[1] += np.array([-0.5, 0, 0.5]) * max(0, reddest - _BLUEST_RED)
        unmixing = np.linalg.pinv(dyes).T
        collagen, red = unmixing @ stained.T
        cytoplasm = red[red > collagen]
        return cls(glass, unmixing, palest, np.median(cytoplasm) / 2 if len(cytoplasm) else np.inf)

    def find(self, pixels: np.ndarray) -> np.ndarray:
        """bool (height, width): what is stained, mostly with the collagen's dye, and is no cell."""
        amounts = cv2.transform(optical_density(pixels, self.glass), self.unmixing)
        collagen, red = cv2.split(amounts)
        return (collagen > red) & (collagen + red > self.palest) & (red < self.most_red)


def _blueness(density: np.ndarray) -> np.ndarray:
    return (density[:, 0] - density[:, 2]) / density.sum(1)
