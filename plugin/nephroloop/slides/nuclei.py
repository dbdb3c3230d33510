"""Find nuclei as dots of the nuclear dye, judged against this slide's own clearest ones.

This is colour deconvolution and a determinant-of-Hessian blob detector. It is written on OpenCV:
HistomicsTK needs an install of its own, and a fallback would make figures differ between machines.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from nephroloop.slides.box import Box
from nephroloop.slides.morphology import disc
from nephroloop.slides.optical_density import optical_density
from nephroloop.slides.patches import patch_boxes
from nephroloop.slides.slide import Slide
from nephroloop.slides.texture import HE, PAS, SILVER, TRICHROME

UM_PER_PX, _COARSEST_UM_PER_PX = 1.0, 1.5
# Weights of the red, green and blue densities that play down the stain's other dyes: the pink one,
# black silver, or trichrome's blue and red.
_NUCLEAR_DYE = {SILVER: (1, 0, -1), TRICHROME: (0.5, 0, 0.5)}
_HAEMATOXYLIN = (1, -0.3, 0)
_SIGMAS_PX = 1.3, 2.4  # For lymphocytes and fibroblasts, and for tubular cells.
_MARGIN_PX, _PATCH_PX, _PATCHES = 12, 128, 48
_INNER = (slice(_MARGIN_PX, -_MARGIN_PX),) * 2
# All kidney has several times as many nuclei as this, so that many of its clearest dots are nuclei.
_CLEAREST_PER_MM2 = 500
# Of a nucleus's strength and depth: the least shares of the clearest ones', and the least at all.
_OF_THE_CLEAREST = np.array([0.25, 0.2])
_FAINTEST = np.array([0.01, 0.04])
_BARE = 0.05


def why_no_nuclei(slide: Slide) -> str:
    """Why the slide's nuclei cannot be counted, or "" if they can. Silver hides them."""
    if slide.um_per_px > _COARSEST_UM_PER_PX:
        return f"nuclei need pixels of {_COARSEST_UM_PER_PX} µm or finer"
    if slide.stain not in (PAS, HE, TRICHROME):
        return f"nuclei are counted in PAS, H&E and trichrome, and this stain is {slide.stain}"
    return ""


@dataclass(frozen=True, eq=False)
class NucleusFinder:
    slide: Slide
    least: np.ndarray
    """What a nucleus has at least: its blob's strength, and its depth of dye."""

    @classmethod
    def of(cls, slide: Slide) -> "NucleusFinder":
        """It goes by the median patch, so that a pen mark or an infiltrate does not sway it."""
        anything = cls(slide, np.array([0, -np.inf]))
        boxes = patch_boxes(slide.tissue, UM_PER_PX, _PATCH_PX, _PATCHES)
        if not (patches := list(filter(None, map(anything._usual_and_clearest, boxes)))):
            return cls(slide, _FAINTEST)
        usual, clearest = np.median(patches, axis=0)
        return cls(slide, usual + np.maximum(_OF_THE_CLEAREST * (clearest - usual), _FAINTEST))

    def find(self, box: Box) -> np.ndarray:
        """Centres (count, 2), as x and y from the corner of `box`, which is at UM_PER_PX."""
        return self._dots(self._dye(self._density(box)))[0]

    def _usual_and_clearest(self, box: Box) -> tuple[np.ndarray, np.ndarray] | None:
        """The strength and depth of the tissue, and of its clearest dots. None on bare glass."""
        density = self._density(box)
        dye = self._dye(density)
        tissue = dye[_INNER][density[_INNER][..., 1] > _BARE]
        _, dots = self._dots(dye)
        count = round(_CLEAREST_PER_MM2 * len(tissue) * UM_PER_PX**2 / 1e6)
        if not 0 < count <= len(dots):
            return None
        return np.array([0, np.median(tissue)]), np.sort(dots, axis=0)[-count]

    def _density(self, box: Box) -> np.ndarray:
        pixels = self.slide.read(box.grown(_MARGIN_PX), UM_PER_PX)
        return optical_density(pixels, self.slide.tissue.glass)

    def _dye(self, density: np.ndarray) -> np.ndarray:
        weights = _NUCLEAR_DYE.get(self.slide.stain, _HAEMATOXYLIN)
        return cv2.GaussianBlur(
            cv2.transform(density, np.array([weights], float)), (0, 0), _SIGMAS_PX[0]
        )

    def _dots(self, dye: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centres within the margin, and each one's strength and depth."""
        fine, coarse = _SIGMAS_PX
        softer = cv2.GaussianBlur(dye, (0, 0), (coarse**2 - fine**2) ** 0.5)
        strength = cv2.max(_blobs(dye, fine), _blobs(softer, coarse))
        is_dot = (strength >= cv2.dilate(strength, disc(2))) & (strength > self.least[0] ** 2)
        is_dot = (is_dot & (dye > self.least[1]))[_INNER]
        places = np.divmod(np.flatnonzero(is_dot), is_dot.shape[1])
        figures = np.sqrt(strength[_INNER][places]), dye[_INNER][places]
        return np.column_stack(places[::-1]), np.column_stack(figures)


def _blobs(plane: np.ndarray, sigma: float) -> np.ndarray:
    """The Hessian's determinant where the plane peaks. A line has none.

    It is scaled to favour the finer `sigma` a little, so that two nuclei that touch stay two.
    """
    xx, yy, xy = (
        cv2.Sobel(plane, -1, *orders, scale=sigma**1.5 / 4) for orders in ((2, 0), (0, 2), (1, 1))
    )
    for curvature in (xx, yy):  # In place, which takes half the time.
        cv2.threshold(curvature, 0, 0, cv2.THRESH_TRUNC, curvature)
    return cv2.subtract(cv2.multiply(xx, yy, xx), cv2.multiply(xy, xy, xy), xx)
