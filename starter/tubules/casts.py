"""Paint hyaline casts into real tubules, of which the training slides have too few."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from shapely import Geometry

from nephroloop.annotations.classes import ATROPHIC, ATROPHIC_WITH_CAST, WITH_CAST
from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import Shape
from nephroloop.slides.box import Box
from starter.tubules.labels import DISTAL, PROXIMAL

_SHARE = 0.25
_WITH_A_CAST = {PROXIMAL: WITH_CAST, DISTAL: WITH_CAST, ATROPHIC: ATROPHIC_WITH_CAST}
_PINK = np.array([0.35, 1.0, 0.45])
"""The optical density of eosin or Schiff's reagent in protein, for 1 in green."""


def with_casts(
    pixels: np.ndarray, shapes: Sequence[Shape], um_per_px: float, random: np.random.Generator
) -> tuple[np.ndarray, list[Shape]]:
    """A copy with casts in some of its tubules, and their new labels. Shapes are in µm."""
    painted, relabelled = pixels.astype(np.float32), []
    for shape in shapes:
        lumen = shape.geometry.buffer(-random.uniform(4, 9) - 3).buffer(3)
        has_cast = shape.group in _WITH_A_CAST and lumen.area > 60 and random.random() < _SHARE
        if has_cast:
            # Many casts shrink from the wall when they are fixed.
            cast = lumen.buffer(-random.uniform(0, 2.5) * (lumen.area > 300))
            density = _PINK * random.uniform(0.4, 1.7) * np.exp(random.normal(0, 0.2, 3))
            _fill(painted, lumen, np.full(3, 0.1), um_per_px, random)
            _fill(painted, cast, density, um_per_px, random)
        relabelled.append(replace(shape, group=_WITH_A_CAST[shape.group]) if has_cast else shape)
    return painted.astype(np.uint8), relabelled


def _fill(
    painted: np.ndarray,
    outline: Geometry,
    density: np.ndarray,
    um_per_px: float,
    random: np.random.Generator,
) -> None:
    height, width = painted.shape[:2]
    mask = rasterise([outline], Box(0, 0, width, height), um_per_px).astype(np.float32)
    weights = cv2.GaussianBlur(mask, (3, 3), 0.7)
    at = np.nonzero(weights)
    mottle = cv2.resize(random.normal(1, 0.06, (24, 24)), (width, height))[at]
    colours = 250 * np.exp(-density * (mottle + random.normal(0, 0.02, len(mottle)))[:, None])
    painted[at] += weights[at][:, None] * (colours - painted[at])
