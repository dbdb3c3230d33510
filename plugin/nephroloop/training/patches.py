"""Draw training patches: rare classes and past mistakes more often, at any angle and scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from nephroloop.models.card import LayerCard, LayerKind
from nephroloop.training.copy_paste import Patch, object_at_centre, paste_object, paste_region
from nephroloop.training.rasters import TrainingRaster
from nephroloop.training.recipes import Recipe

_CORRECTION_WEIGHT = 4
_RARE_SHARE = 0.3
_DECOY_SHARE = 0.3
_SCALE_RANGE = 1.8
_TOUCHING_BACKGROUND_SHARE = 0.15
# Anchors in one square of this side share a record of how hard the network finds them.
_NEIGHBOURHOOD_PX = 96


@dataclass(frozen=True, eq=False)
class Batch:
    pixels: np.ndarray
    """RGB uint8 (batch, side, side, 3)."""
    ruled_out: np.ndarray
    """int16 (batch, side, side): see `TrainingRaster`."""
    places: np.ndarray
    """Where each patch came from, for `PatchSampler.remember`."""

    def joined(self, other: "Batch") -> "Batch":
        return Batch(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )


class PatchSampler:
    def __init__(
        self,
        rasters: Sequence[TrainingRaster],
        patients: Sequence[str],
        card: LayerCard,
        recipe: Recipe,
        seed: int,
    ) -> None:
        self._rasters, self._side = rasters, recipe.patch_px
        self._random = np.random.default_rng(seed)
        owners = np.concatenate([np.full(len(s.anchors), i) for i, s in enumerate(rasters)])
        anchors = np.concatenate([raster.anchors for raster in rasters])
        emphasis = np.where(np.concatenate([s.corrected for s in rasters]), _CORRECTION_WEIGHT, 1)
        patient_of = np.unique(patients, return_inverse=True)[1][owners]
        weights = _balance(anchors[:, 2], patient_of, emphasis, _background_share(card, recipe))
        keys = np.column_stack([owners, anchors[:, :2] // _NEIGHBOURHOOD_PX, anchors[:, 2]])
        _, places, self._counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
        order = np.argsort(places, kind="stable")
        self._owners, self._anchors = owners[order], anchors[order]
        self._starts = np.cumsum(self._counts) - self._counts
        self._weights = np.bincount(places, weights)
        self._hardness = np.ones(len(self._weights))
        kinds = self._anchors[self._starts, 2]
        areas = np.bincount(anchors[:, 2])
        is_rare = (kinds > 0) & (areas[kinds] < _RARE_SHARE * areas[1:].sum())
        self._rare, self._background = np.flatnonzero(is_rare), np.flatnonzero(kinds == 0)
        self._objects = np.flatnonzero(kinds)
        has_instances = card.kind == LayerKind.INSTANCES
        can_copy_paste = has_instances and len(self._rare) and len(self._background)
        self._copy_paste_share = recipe.copy_paste_share if can_copy_paste else 0
        # At the coarse scale of smoothed regions, most patches of a needle core have glass in them.
        self._edge_share = 0.45 if card.smoothing_um else 0.22
        self._region_paste_share = recipe.copy_paste_share if card.smoothing_um else 0

    def draw(self, count: int) -> Batch:
        odds = self._weights * (0.5 + self._hardness)
        places = self._random.choice(len(odds), count, p=odds / odds.sum())
        pixels, ruled_out = zip(*map(self._patch, places), strict=True)
        return Batch(np.stack(pixels), np.stack(ruled_out).astype(np.int16), places)

    def remember(self, places: np.ndarray, losses: np.ndarray) -> None:
        """The cap keeps a wrong label from taking over."""
        relative = np.minimum(losses / (losses.mean() + 1e-9), 4)
        self._hardness[places] = (self._hardness[places] + relative) / 2

    def _patch(self, place: int) -> Patch:
        random = self._random
        patch = self._cut(place, random.uniform(0.15, 0.85, 2))
        if random.random() < self._copy_paste_share:
            self._paste_into(patch)
        if random.random() < self._region_paste_share:
            donor = random.choice(len(self._weights), p=self._weights / self._weights.sum())
            paste_region(patch, self._cut(donor, np.full(2, 0.5)), random)
        while random.random() < self._edge_share:
            _cut_edge(*patch, random)
        return patch

    def _paste_into(self, host: Patch) -> None:
        """Some pasted pieces are background, so that a seam does not give an object away."""
        random, middle = self._random, np.full(2, 0.5)
        donors = self._rare if random.random() < 0.8 else self._objects
        for _ in range(3):  # An anchor may lie just beside its object.
            donor = self._cut(random.choice(donors), middle)
            if (mask := object_at_centre(donor)) is not None:
                if random.random() < _DECOY_SHARE:
                    donor = self._cut(random.choice(self._background), middle)
                paste_object(host, donor, mask, random)
                return

    def _cut(self, place: int, position: np.ndarray) -> Patch:
        """A patch with one of the place's anchors at `position`, in shares of its side."""
        random = self._random
        index = self._starts[place] + random.integers(self._counts[place])
        anchor, raster = self._anchors[index, :2], self._rasters[self._owners[index]]
        angle = random.uniform(0, 2 * math.pi)
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        scale = _SCALE_RANGE ** random.triangular(-1, 0, 1) * 1.15 ** random.uniform(-1, 1, 2)
        linear = turn * scale * [random.choice([-1, 1]), 1]
        offset = anchor - linear @ (position * self._side)
        return raster.cut(np.column_stack([linear, offset]), self._side)


def _background_share(card: LayerCard, recipe: Recipe) -> float:
    """Only instances lie apart, in a wide background where false ones can be found."""
    if card.kind == LayerKind.TOUCHING_INSTANCES:
        return _TOUCHING_BACKGROUND_SHARE
    return recipe.background_share / (1 if card.is_countable else len(card.classes))


def _balance(
    kinds: np.ndarray, patients: np.ndarray, emphasis: np.ndarray, background_share: float
) -> np.ndarray:
    """Weights under which a class, and a patient within it, count by the root of their area."""
    weights = np.zeros(len(kinds))
    present, areas = np.unique(kinds, return_counts=True)
    roots = np.sqrt(areas) * (present > 0)
    shares = (1 - background_share) * roots / max(roots.sum(), 1)
    for kind, share in zip(present, shares, strict=True):
        owners = patients[kinds == kind]
        within = np.bincount(owners)[owners] ** -0.5 * emphasis[kinds == kind]
        weights[kinds == kind] = (share if kind else background_share) * within / within.sum()
    return weights


def _cut_edge(pixels: np.ndarray, ruled_out: np.ndarray, random: np.random.Generator) -> None:
    """Replace one side with glass, as at the edge of a needle core, a picture or a scan."""
    rough, side = random.random() < 0.6, len(pixels)
    angle = random.uniform(0, 2 * math.pi) if rough else random.integers(4) * math.pi / 2
    y, x = np.ogrid[-side // 2 : side // 2, -side // 2 : side // 2]
    distance = x * math.cos(angle) + y * math.sin(angle)
    if rough:
        distance += cv2.resize(random.normal(0, 3, (12, 12)), (side, side))
    outside = distance > random.uniform(0.1, 0.45) * side
    border = 0 if random.random() < 0.15 else 255
    pixels[outside] = random.integers(215, 256) if rough else border
    ruled_out[outside] = 0x7FFE  # Every class, and not background.
