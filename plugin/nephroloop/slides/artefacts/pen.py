"""Ink is known by how it looks on bare glass, and is followed from there across the tissue."""

import cv2
import numpy as np

from nephroloop.slides.artefacts.density_map import DensityMap

_NARROWEST_UM, _SMALLEST_UM2 = 100, 30_000
# Of the ink's own density: the least in each colour, and the least that it adds to the tissue's.
_IN_EACH_COLOUR, _ADDED = 0.75, 0.5
_LEAST_HUE = 0.3  # Ink of nearly the stain's own hue is not followed.


def find_pen(slide: DensityMap) -> np.ndarray:
    pen = np.zeros_like(slide.ink)
    for box, stroke in slide.pieces(slide.ink, _SMALLEST_UM2):
        is_known = pen[box.slices][stroke].mean() > 0.5
        pen[box.slices] |= stroke
        if not is_known:
            ink = np.median(slide.density[box.slices][stroke], axis=0)
            covered = slide.closed(_under(slide, ink) | slide.ink, 80)
            _, labels = cv2.connectedComponents(covered.view(np.uint8))
            pen |= labels == labels[box.slices][stroke][0]
    return pen


def _under(slide: DensityMap, ink: np.ndarray) -> np.ndarray:
    """The tissue that has ink of that density on it. Lumens show the ink alone."""
    density = cv2.GaussianBlur(slide.density, (3, 3), 0.6)
    has_enough = cv2.inRange(density, _IN_EACH_COLOUR * ink - 0.05, np.full_like(ink, 9)) > 0
    # Dense tissue has enough of every colour too. The ink's is the hue that more stain cannot give.
    typical = slide.typical / np.linalg.norm(slide.typical)
    hue = ink - (ink @ typical) * typical
    has_hue = cv2.transform(density, hue[None] / max(hue @ hue, _LEAST_HUE**2)) > _ADDED
    return slide.opened(slide.closed(slide.tissue & has_enough & has_hue, 48), _NARROWEST_UM)
