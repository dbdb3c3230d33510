"""Recognise a slide's stain and scale from small patches of its tissue.

The network is so small that NumPy runs it in milliseconds, so a report needs no model or runtime.
starter/texture.py trains it. It goes much by colour, so membranes.py tells PAS from H&E.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nephroloop.options.choices import STAINS
from nephroloop.slides import membranes
from nephroloop.slides.box import Box
from nephroloop.slides.patches import patch_boxes
from nephroloop.slides.tissue import Tissue

WEIGHTS = Path(__file__).with_name("texture.npz")
PAS, HE, SILVER, TRICHROME, OTHER_STAIN = STAINS
PATCH_PX = 64
STRIDES = (2, 2, 1, 2, 1, 1)

# Nuclei show at the first, and tubules at the others.
_UM_PER_PX = (1.5, 3.0, 6.0)
_PATCHES_PER_SCALE = 12
_LEAST_CONTRAST = 2.0
_LOOK_AGAIN_BEYOND = 0.3
_FINE_PATCHES = 48
# Below these chances the stain is given as other: among all five, and then of PAS against H&E.
_LIKELY, _LIKELIER = 1 / 3, 0.6
_OPPONENT_COLOURS = np.array([[-1, -1, -1], [-1.5, 0, 1.5], [1, -2, 1]]) / 3


Read = Callable[[Box, float], np.ndarray]


class Texture(NamedTuple):
    stain: str
    size_ratio: float | None
    """How many times as large as is usual the tissue's structures are, at the stated scale."""


def recognise_texture(tissue: Tissue, read: Read, finest_um_per_px: float) -> Texture:
    """Tissue with no structure is of the stain 'other' and of no known size."""
    chances, size_ratio = _look(tissue, read, finest_um_per_px, 1)
    if size_ratio and abs(np.log(size_ratio)) > _LOOK_AGAIN_BEYOND:
        # The network is surest at the usual sizes, so it looks again with the scale put right.
        again = _look(tissue, read, finest_um_per_px, size_ratio)
        chances, size_ratio = again if again[1] else (chances, size_ratio)
    stain = max(chances, key=chances.__getitem__)
    if chances[stain] < _LIKELY:
        return Texture(OTHER_STAIN, size_ratio)
    if stain in (PAS, HE):
        is_coarse = finest_um_per_px >= membranes.UM_PER_PX
        odds = (chances[PAS] + 0.01) / (chances[HE] + 0.01) if is_coarse else None
        patches = fine_patches(tissue, read, finest_um_per_px)
        pas = membranes.chance_of_pas(patches, tissue.glass, odds)
        stain = PAS if pas > _LIKELIER else HE if 1 - pas > _LIKELIER else OTHER_STAIN
    return Texture(stain, size_ratio)


def fine_patches(tissue: Tissue, read: Read, finest_um_per_px: float) -> np.ndarray:
    """RGB uint8 (count, side, side, 3), at a scale that shows basement membranes."""
    um_per_px = max(finest_um_per_px, min(membranes.UM_PER_PX, _widest_um_per_px(tissue)))
    boxes = patch_boxes(tissue, um_per_px, PATCH_PX, _FINE_PATCHES)
    return np.array([read(box, um_per_px) for box in boxes])


def _widest_um_per_px(tissue: Tissue) -> float:
    return (min(tissue.mask.shape) - 1) * tissue.um_per_px / PATCH_PX


def _look(
    tissue: Tissue, read: Read, finest_um_per_px: float, zoom: float
) -> tuple[dict[str, float], float | None]:
    """Each stain's chance, and the size ratio."""
    widest_um_per_px = _widest_um_per_px(tissue)
    scales = [max(finest_um_per_px, min(own * zoom, widest_um_per_px)) for own in _UM_PER_PX]
    sampled = [
        (patch, um_per_px)
        for turn, um_per_px in enumerate(scales)
        for box in patch_boxes(tissue, um_per_px, PATCH_PX, _PATCHES_PER_SCALE, turn / len(scales))
        if (patch := read(box, um_per_px))[..., 1].std() > _LEAST_CONTRAST
    ]
    if not sampled or widest_um_per_px < finest_um_per_px:
        return {OTHER_STAIN: 1}, None
    patches, stated = map(np.array, zip(*sampled, strict=True))
    outputs = _forward(
        np.array([normalised(patch) for patch in patches / np.array(tissue.glass, "f4")])
    )
    log_um_per_px, log_error, stain_logits = outputs[:, 0], outputs[:, 1], outputs[:, 2:]
    odds = np.exp(stain_logits - stain_logits.max(1, keepdims=True))
    chances = (odds / odds.sum(1, keepdims=True)).mean(0).tolist()
    log_ratios, weights = np.log(stated) - log_um_per_px, np.exp(-2 * log_error)
    median = np.quantile(log_ratios, 0.5, weights=weights, method="inverted_cdf")
    return dict(zip(STAINS, chances, strict=True)), float(np.exp(median))


def normalised(light: np.ndarray) -> np.ndarray:
    """The network's input, float32 (height, width, 3), from the share of light let through.

    The first band is structure at unit contrast, whatever the stain's depth. The others are hue.
    """
    density = cv2.log(cv2.GaussianBlur(light, (3, 3), 0.6).clip(0, 1.1) + np.float32(0.03))
    bands = cv2.transform(density, _OPPONENT_COLOURS)
    mean, deviation = (float(figure[0, 0]) for figure in cv2.meanStdDev(bands))
    structure, hue = 1 / (deviation + 0.01), 3 / (abs(mean) + 0.1)
    return cv2.transform(bands, np.c_[np.diag([structure, hue, hue]), [-mean * structure, 0, 0]])


def _forward(features: np.ndarray) -> np.ndarray:
    """(patches, 2 + stains): the log of a pixel's µm, the log of its error, and stain logits."""
    weights = _weights()
    for index, stride in enumerate(STRIDES):
        windows = sliding_window_view(features, (3, 3), axis=(1, 2))[:, ::stride, ::stride]
        features = np.tensordot(windows, weights[f"kernel{index}"], ([4, 5, 3], [0, 1, 2]))
        features = np.maximum(features + weights[f"bias{index}"], 0)
    return features.mean((1, 2)) @ weights["head"] + weights["head_bias"]


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}
