"""A glomerulus's pixels, colour-normalised and divided into lumen, tuft and nuclei.

Basso et al. 2022 name a modified Reinhard normalisation and a naive Bayes classifier, and give no
details of either. These are reconstructions.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from shapely import Geometry

from nephroloop.annotations.geometry import rasterise
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

PARTS = ("lumen", "tuft", "nuclei")
FINEST_UM_PER_PX = 0.5
_MARGIN_UM = 20
# All in OpenCV's 8-bit Lab. The target is a typical PAS glomerulus.
GLASS_LIGHTNESS = 235
TARGET_MEAN, TARGET_DEVIATION = np.array([160.0, 160, 108]), np.array([36.0, 13, 9])
CLASS_MEANS = np.array([[212.0, 139, 121], [152, 165, 107], [98, 163, 94]])
CLASS_DEVIATIONS = np.array([[20.0, 10, 8], [24, 11, 7], [24, 12, 8]])
CLASS_PRIORS = np.array([0.25, 0.6, 0.15])


@dataclass(frozen=True, eq=False)
class Crop:
    pixels: np.ndarray
    """RGB uint8 (height, width, 3) of a glomerulus and its margin."""
    mask: np.ndarray
    """uint8 (height, width): 1 inside it."""
    um_per_px: float


def crop_of(slide: Slide, outline: Geometry, um_per_px: float) -> Crop:
    step = um_per_px / slide.um_per_px
    box = Box(*(int(edge / step) for edge in outline.bounds))
    box = box.grown(math.ceil(_MARGIN_UM / um_per_px)).clipped(slide.extent(um_per_px))
    return Crop(
        slide.read(box, um_per_px), rasterise([outline], box, step).view(np.uint8), um_per_px
    )


def normalised_lab(pixels: np.ndarray) -> np.ndarray:
    """Reinhard's transfer, modified to leave glass and open lumens out of the statistics."""
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)
    stained = (lab[..., 0] < GLASS_LIGHTNESS).view(np.uint8)
    mean, deviation = (figure.ravel() for figure in cv2.meanStdDev(lab, mask=stained))
    gain = TARGET_DEVIATION / deviation.clip(min=1)
    return cv2.transform(lab, np.column_stack([np.diag(gain), TARGET_MEAN - gain * mean]))


def compartments(lab: np.ndarray) -> np.ndarray:
    """uint8 (height, width): the index in PARTS of each pixel's likeliest class."""
    values, costs = np.arange(256)[:, None], []
    for mean, deviation, prior in zip(CLASS_MEANS, CLASS_DEVIATIONS, CLASS_PRIORS, strict=True):
        table = ((values - mean) / deviation) ** 2 / 2 + np.log(deviation) - np.log(prior) / 3
        costs.append(cv2.transform(cv2.LUT(lab, table[None].astype(np.float32)), np.ones((1, 3))))
    lumen, tuft, nuclei = costs
    return np.maximum(
        (tuft < lumen).view(np.uint8), 2 * (nuclei < np.minimum(lumen, tuft)).view(np.uint8)
    )
