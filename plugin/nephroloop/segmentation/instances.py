"""Instances, such as glomeruli, by the rules of Ginley et al. 2021: split, drop the small, vote."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.geometry import rounded, scaled, solid, trace
from nephroloop.annotations.layer import Shape, union_of
from nephroloop.models.card import LayerCard
from nephroloop.segmentation.blobs import Blob, find_blobs, foreground
from nephroloop.segmentation.outlines import tidy
from nephroloop.segmentation.splitting import split_touching
from nephroloop.segmentation.voting import vote
from nephroloop.slides.slide import Slide

_TOLERANCE_WORKING_PX = 0.45


def read_blob(blob: Blob, card: LayerCard, slide: Slide) -> tuple[list[Shape], list[Shape]]:
    """The objects that are proposed in a blob, and the rest of it as likely misses."""
    objects, whole = [], shapely.box(0, 0, slide.width, slide.height)
    proposed = np.zeros(blob.probabilities.shape[1:], bool)
    for core in find_blobs(blob.probabilities, blob.box, 0.5):
        for shape, part in _instances(core, card, slide, whole):
            objects.append(shape)
            proposed[core.box.within(blob.box)] |= part
    rest = _beside(proposed, blob, card) if objects else [blob]
    free = solid(whole - union_of(objects)) if objects and rest else whole
    misses = (shape for own in rest for shape, _ in _instances(own, card, slide, free, True))
    return objects, [replace(miss, undecided=False) for miss in misses]


def _instances(
    blob: Blob, card: LayerCard, slide: Slide, free: Geometry, are_misses: bool = False
) -> Iterator[tuple[Shape, np.ndarray]]:
    """Each shape within `free`, with its bool mask in the blob's box."""
    step, thresholds = card.um_per_px / slide.um_per_px, card.thresholds
    floor_px2 = card.min_area_um2 / slide.um_per_px**2
    hole_px2 = math.inf if card.is_filled else floor_px2
    level = thresholds.suspected if are_misses else 0.5
    field = np.minimum(foreground(blob.probabilities) * 0.5 / level, 1)
    mask = field > 0.5
    if mask.sum() * step**2 < floor_px2 / 2:
        return
    if not are_misses and field.max() < min(map(thresholds.to_propose, range(len(card.classes)))):
        return  # No part of it can be proposed, and splitting is slow.
    for part in split_touching(mask, _smallest_radius_px(card)):
        pixels = blob.probabilities[:, part]
        votes = vote(pixels, np.zeros(pixels.shape[1], int), 1, thresholds.majority)
        index, confidence, undecided = (column.item() for column in votes)
        group, presence = card.classes[index], float(field[part].mean())
        if not are_misses and presence < thresholds.to_propose(index):
            continue
        for traced in trace(field * (part | ~mask), blob.box.left, blob.box.top):
            outline = tidy(scaled(traced, step), _TOLERANCE_WORKING_PX * step, hole_px2)
            for polygon in rounded(outline & free):
                if polygon.area >= floor_px2:
                    area_um2 = round(polygon.area * slide.um_per_px**2, 1)
                    shape = Shape(polygon, group, area_um2, confidence, undecided, by_model=True)
                    yield shape if are_misses else replace(shape, presence=presence), part
                    free -= polygon


def _beside(proposed: np.ndarray, blob: Blob, card: LayerCard) -> list[Blob]:
    """What is left of a blob and is thick enough to be an object, unlike an object's faint rim."""
    suspected, radius = card.thresholds.suspected, max(2, 0.8 * _smallest_radius_px(card))
    rest = (foreground(blob.probabilities) > suspected) & ~proposed
    centres = cv2.distanceTransform(np.pad(rest, 1).view(np.uint8), cv2.DIST_L2, 3) > radius
    if not centres.any():
        return []
    near = cv2.distanceTransform((~centres).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return list(find_blobs(blob.probabilities * (rest & (near <= radius + 1)), blob.box, suspected))


def _smallest_radius_px(card: LayerCard) -> float:
    return math.sqrt(card.min_area_um2 / math.pi) / card.um_per_px
