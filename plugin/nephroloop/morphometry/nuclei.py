"""Find nuclei with HistomicsTK: colour deconvolution, then its blob filter and clustering."""

import warnings

import cv2
import numpy as np

from nephroloop.errors import InputError

UM_PER_PX = 1.0
_RADII_UM = 2.0, 4.5
_SMALLEST_UM2 = 8
_PAS = 0.175, 0.972, 0.154  # Landini's vector. Eosin is near enough to it to share it.


def find_nuclei(pixels: np.ndarray) -> np.ndarray:
    """Centres (count, 2), as x and y, in RGB uint8 (height, width, 3) at UM_PER_PX."""
    try:
        import histomicstk
    except ImportError as error:
        raise InputError(
            "--nuclei", "needs HistomicsTK, which installs in a way of its own. Run: make nuclei"
        ) from error
    deconvolution = histomicstk.preprocessing.color_deconvolution
    stains = np.array([deconvolution.stain_color_map["hematoxylin"], _PAS, (0, 0, 0)]).T
    with warnings.catch_warnings(action="ignore"):
        haematoxylin = deconvolution.color_deconvolution(pixels, stains).Stains[..., 0]
        nuclear = _darker_than_around(haematoxylin)
        if not nuclear.any():
            return np.empty((0, 2))
        sigmas = (radius / UM_PER_PX / 2**0.5 for radius in _RADII_UM)
        response, _ = histomicstk.filters.shape.cdog(haematoxylin, nuclear, *sigmas)
        labels, seeds, _ = histomicstk.segmentation.nuclear.max_clustering(response, nuclear, 3)
    if seeds is None:
        return np.empty((0, 2))
    sizes = np.bincount(labels.ravel())[labels[seeds[:, 0], seeds[:, 1]]] * UM_PER_PX**2
    return seeds[sizes >= _SMALLEST_UM2, ::-1] + 0.5


def _darker_than_around(stain: np.ndarray) -> np.ndarray:
    """Labs differ in their depth of haematoxylin, so there is no fixed threshold."""
    depth = -np.log((cv2.GaussianBlur(stain, (0, 0), 0.8) + np.float32(1)) / 256)
    excess = cv2.morphologyEx(depth, cv2.MORPH_TOPHAT, np.ones((13, 13), np.uint8))
    return excess > max(0.15, 0.4 * np.quantile(excess, 0.99))
