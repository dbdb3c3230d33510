"""Touching instances, such as tubules. The network finds their cores, which are then regrown.

A slide has tens of thousands, so all of a window's are handled at once.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from nephroloop.annotations.layer import Shape
from nephroloop.models.card import LayerCard
from nephroloop.segmentation.blobs import Blob, find_blobs, join_blobs
from nephroloop.segmentation.voting import vote
from nephroloop.segmentation.windows import Window
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

_CORE, _SEED = 0.5, 0.75
_TOLERANCE_PX = 0.9


def read_touching(
    probabilities: np.ndarray, window: Window, card: LayerCard, slide: Slide
) -> tuple[list[Shape], list[Blob]]:
    """The shapes that lie whole in a window, and the cores that its edge cuts."""
    own = window.own(probabilities)
    cores: np.ndarray = cv2.connectedComponents(_over(own, _CORE), connectivity=4)[1]
    is_cut = np.zeros(cores.max() + 1, bool)
    is_cut[np.concatenate([cores[0], cores[-1], cores[:, 0], cores[:, -1]])] = True
    is_cut[0] = False
    cut = list(find_blobs(own * is_cut[cores], window.core, _CORE))
    return _shapes(own, window.core, card, slide, left_out=is_cut[cores]), cut


def join_touching(parts: Sequence[Blob], card: LayerCard, slide: Slide) -> list[Shape]:
    return [
        shape
        for blob in join_blobs(parts, _CORE)
        for shape in _shapes(blob.probabilities, blob.box, card, slide)
    ]


def _over(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    return (probabilities.sum(0, dtype=np.uint16) > int(255 * threshold)).view(np.uint8)


def _shapes(
    probabilities: np.ndarray,
    box: Box,
    card: LayerCard,
    slide: Slide,
    left_out: np.ndarray | None = None,
) -> list[Shape]:
    # A contour runs through the centres of an object's outer pixels, half a pixel inside it.
    reach = card.gap_um / card.um_per_px + 0.5
    rim = int(reach) + 2
    probabilities = np.pad(probabilities, ((0, 0), (rim, rim), (rim, rim)))
    core = _over(probabilities, _CORE)
    labels = _nearest_seed(core, _over(probabilities, _SEED))
    count = labels.max() + 1
    inside = np.flatnonzero(core)
    values = probabilities.reshape(len(probabilities), -1)[:, inside]
    kinds, confidences, undecided = vote(
        values, labels.ravel()[inside], count, card.thresholds.majority
    )

    near = cv2.distanceTransform(1 - core, cv2.DIST_L2, 5) <= reach + 0.3
    labels *= near
    if left_out is not None:
        is_kept = np.ones(count, bool)
        is_kept[labels[rim:-rim, rim:-rim][left_out]] = False
        labels *= is_kept[labels]
    found, outlines = _outlines(labels)
    step = card.um_per_px / slide.um_per_px
    corner, limit = np.array(box[:2]) - rim + 0.5, (slide.width, slide.height)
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


def _nearest_seed(core: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """For each pixel, its object's label. Cores that an uncertain bridge joins are two objects."""
    seeds = cv2.morphologyEx(sure, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    cores: np.ndarray = cv2.connectedComponents(core, connectivity=4)[1]
    has_seed = np.bincount(cores[seeds > 0], minlength=cores.max() + 1) > 0
    seeds[(core > 0) & ~has_seed[cores]] = 1
    return cv2.distanceTransformWithLabels(1 - seeds, cv2.DIST_L2, 5)[1]


def _outlines(labels: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The labels that have an outline, and the polygon around the largest part of each."""
    rows, columns = np.nonzero(labels)
    owners = labels[rows, columns]
    bounds = np.tile([*labels.shape, -1, -1], (labels.max() + 1, 1)).T.copy()
    for row, update, values in zip(
        bounds, (np.minimum, np.minimum, np.maximum, np.maximum), (rows, columns) * 2, strict=True
    ):
        update.at(row, owners, values)
    found, rings = [], []
    for label, (top, left, bottom, right) in enumerate(bounds.T.tolist()):
        if bottom > top and right > left:
            mask = (labels[top : bottom + 1, left : right + 1] == label).view(np.uint8)
            contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            ring = cv2.approxPolyDP(max(contours, key=cv2.contourArea), _TOLERANCE_PX, True)
            if len(ring) >= 3:
                found.append(label)
                rings.append(ring[:, 0] + (left, top))
    if not rings:
        return [], np.empty(0, object)
    indices = np.repeat(np.arange(len(rings)), list(map(len, rings)))
    return found, shapely.polygons(shapely.linearrings(np.concatenate(rings), indices=indices))
