"""Touching instances, such as tubules. The network finds their cores, which are then regrown.

A slide has tens of thousands, so all of a window's are handled at once.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

from nephroloop.annotations.layer import Shape
from nephroloop.models.card import LayerCard
from nephroloop.segmentation.blobs import (
    Blob,
    bounds_by_label,
    cut_out_blobs,
    join_blobs,
    label_blobs,
    over,
)
from nephroloop.segmentation.voting import vote
from nephroloop.segmentation.windows import Window
from nephroloop.slides.slide import Slide

_CORE, _SEED = 0.5, 0.75
_TOLERANCE_PX = 0.9


def read_touching(
    probabilities: np.ndarray, window: Window, card: LayerCard, slide: Slide
) -> tuple[list[Shape], list[Blob]]:
    """The shapes that lie whole in a window, and the cores that its edge cuts."""
    own = window.own(probabilities)
    cores = label_blobs(own, _CORE)
    at_edge = np.unique(np.concatenate([[0], cores[0], cores[-1], cores[:, 0], cores[:, -1]]))[1:]
    cut = list(cut_out_blobs(own, window.core, cores, at_edge))
    return _shapes(Blob(window.core, own), cores, card, slide, left_out=at_edge), cut


def join_touching(parts: Sequence[Blob], card: LayerCard, slide: Slide) -> list[Shape]:
    return [
        shape
        for blob in join_blobs(parts, _CORE)
        for shape in _shapes(blob, label_blobs(blob.probabilities, _CORE), card, slide)
    ]


def _shapes(
    blob: Blob, cores: np.ndarray, card: LayerCard, slide: Slide, left_out: ArrayLike = ()
) -> list[Shape]:
    """`cores` labels the blob's pixels, and the cores that are `left_out` give no shape."""
    # A contour runs through the centres of an object's outer pixels, half a pixel inside it.
    reach = card.gap_um / card.um_per_px + 0.5
    rim, core = int(reach) + 2, cores > 0
    inside = np.flatnonzero(core)
    core_of = cores.ravel()[inside]
    seeds = _seeds(over(blob.probabilities, _SEED), inside, core_of)
    labels = cv2.distanceTransformWithLabels(1 - _padded(seeds, rim), cv2.DIST_L2, 5)[1]
    count, owners = labels.max() + 1, labels[rim:-rim, rim:-rim][core]
    values = blob.probabilities.reshape(len(blob.probabilities), -1).take(inside, 1)
    kinds, confidences, undecided = vote(values, owners, count, card.thresholds.majority)

    labels *= cv2.dilate(_padded(core.view(np.uint8), rim), _disc(reach + 0.3))
    is_kept = np.arange(count) > 0
    is_kept[owners[np.isin(np.arange(cores.max() + 1), left_out)[core_of]]] = False
    found, outlines = _outlines(labels, is_kept)
    step = card.um_per_px / slide.um_per_px
    corner, limit = np.array(blob.box[:2]) - rim + 0.5, (slide.width, slide.height)
    outlines = shapely.transform(outlines, lambda p: ((p + corner) * step).clip(0, limit).round(1))
    for index in np.flatnonzero(~shapely.is_valid(outlines)):
        parts = shapely.get_parts(shapely.set_precision(outlines[index].buffer(0), 0.1))
        outlines[index] = shapely.set_precision(max(parts, key=shapely.area, default=None), 0)
    areas = (shapely.area(outlines) * slide.um_per_px**2).round(1)
    return [
        Shape(
            outline,
            card.classes[kinds[i]],
            area,
            float(confidences[i]),
            bool(undecided[i]),
            by_model=True,
        )
        for i, outline, area in zip(found, outlines, areas.tolist(), strict=True)
        if area >= max(card.min_area_um2, 1)
    ]


def _seeds(sure: np.ndarray, inside: np.ndarray, core_of: np.ndarray) -> np.ndarray:
    """One for each object. Cores that an uncertain bridge joins are two objects.

    `inside` has the flat indices of the cores' pixels, and `core_of` their labels.
    """
    opened = cv2.morphologyEx(_padded(sure, 1), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    seeds = opened[1:-1, 1:-1].flatten()
    has_seed = np.zeros(core_of.max(initial=0) + 1, bool)
    has_seed[core_of[seeds[inside] > 0]] = True
    seeds[inside[~has_seed[core_of]]] = 1
    return seeds.reshape(sure.shape)


def _padded(mask: np.ndarray, rim: int) -> np.ndarray:
    return cv2.copyMakeBorder(mask, rim, rim, rim, rim, cv2.BORDER_CONSTANT, value=0)


@cache
def _disc(radius_px: float) -> np.ndarray:
    """By the measure of distance that divides the pixels among the seeds."""
    point = _padded(np.ones((1, 1), np.uint8), int(radius_px))
    return (cv2.distanceTransform(1 - point, cv2.DIST_L2, 5) <= radius_px).view(np.uint8)


def _outlines(labels: np.ndarray, is_kept: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The kept labels that have an outline, and the polygon around the largest part of each."""
    found, rings = [], []
    for label, (left, top, right, bottom) in enumerate(bounds_by_label(labels).tolist()):
        if is_kept[label] and bottom - top > 1 and right - left > 1:
            mask = (labels[top:bottom, left:right] == label).view(np.uint8)
            contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            ring = cv2.approxPolyDP(max(contours, key=cv2.contourArea), _TOLERANCE_PX, True)
            if len(ring) >= 3:
                found.append(label)
                rings.append(ring[:, 0] + (left, top))
    if not rings:
        return [], np.empty(0, object)
    indices = np.repeat(np.arange(len(rings)), list(map(len, rings)))
    return found, shapely.polygons(shapely.linearrings(np.concatenate(rings), indices=indices))
