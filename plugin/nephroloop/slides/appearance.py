"""A slide's colour and focus as a few numbers, to compare with a model's training slides."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from nephroloop.slides.box import Box
from nephroloop.slides.tissue import Tissue

_UM_PER_PX, _SIDE_PX, _SAMPLES = 3.0, 64, 12
_OTHER_STAIN = 0.05
_OUT_OF_FOCUS = 0.75


class Appearance(NamedTuple):
    red: float
    """Red's share of the tissue's optical density, which does not depend on the stain's depth."""
    blue: float
    least_green: float
    """Green's share in its least pink tenth, which is low for silver and trichrome."""
    sharpness: float
    """Contrast at about 3 µm, over that at about 10 µm."""


def measure_appearance(
    tissue: Tissue, read: Callable[[Box, float], np.ndarray]
) -> Appearance | None:
    """From small squares spread over the tissue. None if there is none."""
    inner = cv2.erode(tissue.mask.view(np.uint8), np.ones((13, 13), np.uint8), borderValue=0)
    places = cv2.findNonZero(inner if inner.any() else tissue.mask.view(np.uint8))
    if places is None:
        return None
    chosen = places.reshape(-1, 2)[np.linspace(0, len(places) - 1, _SAMPLES + 2).astype(int)[1:-1]]
    corners = (chosen * tissue.um_per_px / _UM_PER_PX - _SIDE_PX / 2).astype(int).tolist()
    squares = [read(Box(0, 0, _SIDE_PX, _SIDE_PX).moved(*corner), _UM_PER_PX) for corner in corners]
    figures = np.median([_measure(square) for square in squares], axis=0)
    return Appearance(*figures.astype(float).round(3).tolist())


def _measure(pixels: np.ndarray) -> tuple[float, ...]:
    density = -np.log((pixels + np.float32(1)) / 257)
    gray = density.mean(2)
    stained = density[gray >= np.median(gray)]
    red, _, blue = stained.sum(0) / stained.sum()
    fine, coarse = (cv2.GaussianBlur(gray, (0, 0), sigma) for sigma in (1, 3))
    sharpness = (gray - fine).std() / max((fine - coarse).std(), 1e-3)
    return red, blue, np.quantile(stained[:, 1] / stained.sum(1), 0.1), sharpness


def differences(own: Appearance | None, known: Sequence[Sequence[float]]) -> tuple[str, ...]:
    """How a slide differs from all of the `known` ones, in words."""
    if own is None or not known:
        return ()
    colours, sharpness = np.array(known)[:, :-1], np.array(known)[:, -1]
    checks = {
        "its stain is unlike any that the model learned from": (
            np.linalg.norm(colours - own[:-1], axis=1).min() > _OTHER_STAIN
        ),
        "it is out of focus": own.sharpness < _OUT_OF_FOCUS * np.quantile(sharpness, 0.05),
    }
    return tuple(reason for reason, applies in checks.items() if applies)
