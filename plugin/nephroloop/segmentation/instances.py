"""Instances, such as glomeruli, by the rules of Ginley et al. 2021: split, drop the small, vote."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from nephroloop.annotations.geometry import rounded, scaled, solid, trace
from nephroloop.annotations.layer import Shape, union_of
from nephroloop.models.card import LayerCard
from nephroloop.segmentation.blobs import Blob, find_blobs, foreground
from nephroloop.segmentation.outlines import tidy
from nephroloop.segmentation.splitting import split_touching
from nephroloop.segmentation.voting import vote
from nephroloop.slides.slide import Slide

_TOLERANCE_WORKING_PX = 0.45


class Candidate(NamedTuple):
    """What may be one instance. Both arrays are (height, width) of its blob's box."""

    blob: Blob
    mask: np.ndarray
    field: np.ndarray
    """float32: over one half in this candidate alone."""
    presence: float
    """The field's mean in the mask."""


def read_blob(blob: Blob, card: LayerCard, slide: Slide) -> tuple[list[Shape], list[Shape]]:
    """The objects that are proposed in a blob, and the rest of it as likely misses."""
    thresholds, proposed = card.thresholds, np.zeros(blob.probabilities.shape[1:], bool)
    objects: list[Shape] = []
    for own in strong_candidates(blob, card):
        index, confidence, undecided = _vote(own, card)
        if own.presence >= thresholds.to_propose(index):
            for shape in _shapes(own, card.classes[index], confidence, card, slide, objects):
                objects.append(replace(shape, undecided=undecided, presence=own.presence))
                proposed[own.blob.box.within(blob.box)] |= own.mask
    misses: list[Shape] = []
    for rest in _beside(proposed, blob, card) if objects else [blob]:
        for own in _candidates(rest, card, thresholds.suspected):
            index, confidence, _ = _vote(own, card)
            misses += _shapes(own, card.classes[index], confidence, card, slide, objects + misses)
    return objects, misses


def strong_candidates(blob: Blob, card: LayerCard, slack: float = 0) -> Iterator[Candidate]:
    """Those whose presence is enough to be proposed as some class, or short of it by `slack`."""
    least = min(map(card.thresholds.to_propose, range(len(card.classes)))) - slack
    if foreground(blob.probabilities).max() < least:
        return  # Most blobs are faint, and splitting is slow.
    for core in find_blobs(blob.probabilities, blob.box, 0.5):
        yield from (own for own in _candidates(core, card, 0.5) if own.presence >= least)


def _candidates(blob: Blob, card: LayerCard, level: float) -> Iterator[Candidate]:
    """The parts of what is over `level`, unless all of it is far too small."""
    field = np.minimum(foreground(blob.probabilities) * 0.5 / level, 1)
    mask = field > 0.5
    if mask.any() and np.count_nonzero(mask) * card.um_per_px**2 >= card.min_area_um2 / 2:
        for part in split_touching(mask, _smallest_radius_px(card)):
            yield Candidate(blob, part, field * (part | ~mask), float(field[part].mean()))


def _vote(candidate: Candidate, card: LayerCard) -> tuple[int, float, bool]:
    planes = candidate.blob.probabilities
    pixels = planes.reshape(len(planes), -1).compress(candidate.mask.ravel(), axis=1)
    votes = vote(pixels, np.zeros(pixels.shape[1], int), 1, card.thresholds.majority)
    return votes.classes.item(), votes.confidences.item(), votes.undecided.item()


def _shapes(
    candidate: Candidate,
    group: str,
    confidence: float,
    card: LayerCard,
    slide: Slide,
    earlier: Sequence[Shape],
) -> list[Shape]:
    """Its outlines, within the picture and clear of the `earlier` shapes."""
    step, floor_px2 = card.um_per_px / slide.um_per_px, card.min_area_um2 / slide.um_per_px**2
    hole_px2, picture = math.inf if card.is_filled else floor_px2, shapely.box(0, 0, *slide.size)
    shapes: list[Shape] = []
    for traced in trace(candidate.field, *candidate.blob.box[:2]):
        outline = tidy(scaled(traced, step), _TOLERANCE_WORKING_PX * step, hole_px2)
        if outline.area < 0.9 * floor_px2:  # Rounding will not bring it up to the floor.
            continue
        if not picture.contains(outline):
            outline = solid(outline & picture)
        if met := [shape for shape in (*earlier, *shapes) if outline.intersects(shape.geometry)]:
            outline -= union_of(met)
        shapes += [
            Shape(part, group, round(area * slide.um_per_px**2, 1), confidence, by_model=True)
            for part in rounded(outline)
            if (area := part.area) >= floor_px2
        ]
    return shapes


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
