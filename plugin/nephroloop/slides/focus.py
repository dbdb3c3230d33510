"""Choose the plane of a z-stack that is in focus."""

import logging
from collections.abc import Sequence
from itertools import islice

import cv2
import numpy as np

from nephroloop.errors import SlideError
from nephroloop.slides.box import Box
from nephroloop.slides.fingerprint import tissue_probes
from nephroloop.slides.pyramid import Pyramid
from nephroloop.slides.resampling import reduced

logger = logging.getLogger(__name__)

_PROBES = 32
_LEAST_CORRELATION = 0.5


def sharpest_plane(name: str, planes: Sequence[Pyramid]) -> Pyramid:
    """Pages that show different tissue are refused, since any one of them is only a part."""
    if len(planes) == 1:
        return planes[0]
    found = (list(islice(tissue_probes(plane), _PROBES)) for plane in planes)
    probes = next(filter(None, found), None)
    if probes is None:
        return planes[0]
    coarse, sharpness = zip(*(_measure(plane, probes) for plane in planes), strict=True)
    best = int(np.argmax(sharpness))
    if not all(_are_alike(coarse[best], other) for other in coarse):
        raise several_images_error(name, len(planes))
    logger.info("%s is a z-stack: plane %d of %d is the sharpest.", name, best + 1, len(planes))
    return planes[best]


def several_images_error(name: object, count: int) -> SlideError:
    return SlideError(
        name,
        f"holds {count} pages or scenes that are not one z-stack. Save each as a file of its own.",
    )


def _measure(plane: Pyramid, probes: Sequence[Box]) -> tuple[np.ndarray, float]:
    """What defocus leaves alone, and what it takes away. The blur keeps noise from counting."""
    greens = [plane.read(1, probe)[..., 1].astype(np.float32) for probe in probes]
    detail = [cv2.Laplacian(cv2.GaussianBlur(green, (0, 0), 1), -1).var() for green in greens]
    return np.concatenate([reduced(green, 16).ravel() for green in greens]), float(np.mean(detail))


def _are_alike(first: np.ndarray, second: np.ndarray) -> bool:
    covariance = np.mean((first - first.mean()) * (second - second.mean()))
    is_correlated = covariance > _LEAST_CORRELATION * first.std() * second.std()
    return bool(is_correlated or np.abs(first - second).mean() < 2)
