"""From a blob to shapes, by the rules of Ginley et al. 2021: split, drop the small, then vote."""

import math
from dataclasses import replace

import numpy as np
import shapely

from nephroloop.annotations.geometry import rounded, scaled, trace
from nephroloop.annotations.layer import Shape
from nephroloop.models.card import LayerCard
from nephroloop.segmentation.blobs import SUSPECTED, Blob, find_blobs, foreground
from nephroloop.segmentation.outlines import tidy
from nephroloop.segmentation.splitting import split_touching
from nephroloop.slides.slide import Slide

MAJORITY = 0.6
# A thing whose mean probability is lower is more often false than true, and goes to the queue.
# The classes after the first are the rare ones, whose probability training has inflated.
_LEAST_SURE, _LEAST_SURE_IF_RARE = 0.75, 0.9
_TOLERANCE_WORKING_PX = 0.45


def read_blob(blob: Blob, card: LayerCard, slide: Slide) -> tuple[list[Shape], list[Shape]]:
    """The objects in a blob or, if it has none, the blob as a likely miss."""
    cores = find_blobs(blob.probabilities, blob.box, 0.5)
    objects = [shape for core in cores for shape in shapes_in(core, card, slide, only_sure=True)]
    misses = [] if objects else shapes_in(blob, card, slide, SUSPECTED)
    return objects, [replace(miss, undecided=False) for miss in misses]


def shapes_in(
    blob: Blob, card: LayerCard, slide: Slide, threshold: float = 0.5, only_sure: bool = False
) -> list[Shape]:
    step = card.um_per_px / slide.um_per_px
    floor_px2 = card.min_area_um2 / slide.um_per_px**2
    field = np.minimum(foreground(blob.probabilities) * 0.5 / threshold, 1)
    mask = field > 0.5
    if mask.sum() * step**2 < floor_px2 / 2:
        return []
    smallest_radius_px = math.sqrt(card.min_area_um2 / math.pi) / card.um_per_px
    shapes = []
    free = shapely.box(0, 0, slide.width, slide.height)
    for part in split_touching(mask, smallest_radius_px):
        group, confidence, undecided = _vote(blob.probabilities[:, part], card.classes)
        least = _LEAST_SURE if group == card.classes[0] else _LEAST_SURE_IF_RARE
        if only_sure and field[part].mean() < least:
            continue
        for traced in trace(field * (part | ~mask), blob.box.left, blob.box.top):
            outline = tidy(scaled(traced, step), _TOLERANCE_WORKING_PX * step, floor_px2)
            for polygon in rounded(outline & free):
                if polygon.area >= floor_px2:
                    area_um2 = round(polygon.area * slide.um_per_px**2, 1)
                    shapes.append(
                        Shape(polygon, group, area_um2, confidence, undecided, by_model=True)
                    )
                    free -= polygon
    return shapes


def _vote(probabilities: np.ndarray, classes: tuple[str, ...]) -> tuple[str, float, bool]:
    """An object is of a class when over 60% of its pixels (classes, count) are."""
    shares = np.bincount(probabilities.argmax(0), minlength=len(classes)) / probabilities.shape[1]
    undecided = bool(shares.max() <= MAJORITY)
    winner = 0 if undecided else int(shares.argmax())
    return classes[winner], round(float(probabilities[winner].mean()) / 255, 3), undecided
