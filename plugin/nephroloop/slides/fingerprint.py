"""Identify a slide by its tissue's pixels, whatever its name, place, file format or stated scale.

Fingerprints are stored with reviews and models, so what is hashed here must never change.
"""

import hashlib
from collections.abc import Iterator
from itertools import islice, product

import cv2
import numpy as np

from nephroloop.slides.box import Box
from nephroloop.slides.pyramid import Pyramid, level_box

NINE_PROBE_LENGTH = 16
"""How many characters a fingerprint had up to version 0.3.0."""

_LENGTH = 24
_HASHED_WHOLE_PX = 2048**2
_PROBE_PX, _CANDIDATES, _PROBES = 64, 8192, 8
# A probe is on tissue if its mean green is below one of these. The second is for faint sections.
_GREEN_LIMITS = (205, 240)
_BLACK = 32
# How far a lossy coarse level may be from the mean of the pixels beneath it.
_COARSE_ERROR = 10
_LARGEST_COARSE_PX = 4096**2


def fingerprint(pyramid: Pyramid) -> str:
    """A hash of all of a small picture, or of a few full-resolution squares of a slide's tissue."""
    whole = level_box(pyramid, 1)
    digest = hashlib.sha256(repr(tuple(whole)).encode())
    if whole.width * whole.height <= _HASHED_WHOLE_PX:
        probes = [whole]
    else:
        probes = list(islice(tissue_probes(pyramid), _PROBES)) or _nine_probes(whole)
    for probe in probes:
        digest.update(repr(tuple(probe)).encode())
        digest.update(pyramid.read(1, probe).tobytes())
    return digest.hexdigest()[:_LENGTH]


def nine_probe_fingerprint(pyramid: Pyramid) -> str:
    """What versions up to 0.3.0 stored. Its probes may all lie on glass."""
    whole = level_box(pyramid, 1)
    digest = hashlib.sha256(repr(tuple(whole)).encode())
    for probe in _nine_probes(whole):
        digest.update(pyramid.read(1, probe).tobytes())
    return digest.hexdigest()[:NINE_PROBE_LENGTH]


def _nine_probes(whole: Box) -> list[Box]:
    return [
        Box(0, 0, 8, 8).moved(whole.width * x // 4, whole.height * y // 4).clipped(whole)
        for x, y in product((1, 2, 3), repeat=2)
    ]


def tissue_probes(pyramid: Pyramid) -> Iterator[Box]:
    """Squares on tissue, in a fixed order that covers the slide evenly.

    Full-resolution pixels alone decide, since formats differ in their coarser levels. A coarse
    level only saves reading the squares that are sure to fail.
    """
    whole = level_box(pyramid, 1)
    # The R2 low-discrepancy sequence, in integers so that every machine agrees.
    steps = np.arange(1, _CANDIDATES + 1)[:, None] * [49471, 37345] % 2**16
    corners = steps * [whole.width, whole.height] // 2**16 // _PROBE_PX * _PROBE_PX
    corners = corners[np.sort(np.unique(corners, axis=0, return_index=True)[1])]
    darkest, brightest = _green_range(pyramid, corners)
    for limit in _GREEN_LIMITS:
        possible = (darkest < limit + _COARSE_ERROR) & (brightest > _BLACK - _COARSE_ERROR)
        for corner in corners[possible].tolist():
            probe = Box(0, 0, _PROBE_PX, _PROBE_PX).moved(*corner).clipped(whole)
            pixels = pyramid.read(1, probe)
            if _BLACK < pixels[..., 1].mean() < limit and pixels.min() < pixels.max():
                yield probe


def _green_range(pyramid: Pyramid, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on the mean green of the probe at each (x, y)."""
    downsample = max(d for d in pyramid.downsamples if d <= _PROBE_PX)
    level = level_box(pyramid, downsample)
    if downsample == 1 or level.width * level.height > _LARGEST_COARSE_PX:
        return np.zeros(len(corners)), np.full(len(corners), 255)
    green = np.ascontiguousarray(pyramid.read(downsample, level)[..., 1])
    around = np.ones((_PROBE_PX // downsample + 3,) * 2, np.uint8)
    centres = (corners + _PROBE_PX // 2) // downsample
    x, y = np.minimum(centres, [level.width - 1, level.height - 1]).T
    return cv2.erode(green, around)[y, x], cv2.dilate(green, around)[y, x]
