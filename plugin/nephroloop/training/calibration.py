"""Fit a layer's thresholds and outline offset to a lab's truth. The network is left as it is."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.geometry import solid, tissue_outline
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.models.card import LayerCard, LayerKind
from nephroloop.segmentation.outline_offset import offset_regions
from nephroloop.training.example import TrainingExample

_THRESHOLDS = 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95
# For a sign test: four objects against none are enough, or seven against one. With less, thresholds
# follow chance, and cost unseen patients up to 0.05 of Dice.
_STANDARD_ERRORS = 2
_FINE_TUNED_THRESHOLD = 0.85
_SAME_OBJECT_IOU = 0.3
_WIDEST_OFFSET_UM = 80
_MOST_WRONG_AREA = 1.1  # Times that with no offset.


def can_calibrate(card: LayerCard) -> bool:
    """Classes that border on each other, as tubules or cortex and medulla do, have no offset."""
    is_one_region = bool(card.smoothing_um) and len(card.classes) == 1
    return card.kind == LayerKind.INSTANCES or is_one_region


def uncalibrated(card: LayerCard) -> LayerCard:
    """With this card, Segment proposes every candidate, as the network outlined it."""
    thresholds = replace(card.thresholds, proposed=(), proposed_for_later_classes=0)
    return replace(card, thresholds=thresholds, outline_offset_um=0)


@dataclass(frozen=True, eq=False)
class Candidates:
    """What an `uncalibrated` card proposes on one example."""

    example: TrainingExample
    layer: Layer
    _errors: dict[float, np.ndarray] = field(default_factory=dict)

    @cached_property
    def instances(self) -> list[tuple[Shape, Shape | None]]:
        """Each one in the known tissue, with the labelled object that it stands for, if any."""
        truths = self.example.truths
        labels = [shape for truth in truths for shape in truth.objects]
        tree, pairs = shapely.STRtree([label.geometry for label in labels]), []
        for shape in self.layer.objects:
            known = (truth.known for truth in truths if truth.is_complete_for(shape.group))
            if any(area.intersects(shape.geometry.representative_point()) for area in known):
                near = (labels[index] for index in tree.query(shape.geometry))
                same = (m for m in near if _iou(m.geometry, shape.geometry) > _SAME_OBJECT_IOU)
                pairs.append((shape, next(same, None)))
        return pairs

    def region_errors(self, card: LayerCard, offset_um: float) -> np.ndarray:
        """The µm² that are outlined falsely, and those that are missed, at an offset."""
        if offset_um not in self._errors:
            slide, known, origin = self.example.slide, self.example.known, self.layer.origin
            limit = tissue_outline(slide)
            limit = solid(limit & origin.scope) if origin and origin.scope is not None else limit
            card = replace(card, outline_offset_um=offset_um)
            found = solid(union_of(offset_regions(self.layer.objects, card, slide, limit)) & known)
            labelled = union_of(s for truth in self.example.truths for s in truth.objects)
            labelled = solid(solid(labelled & limit) & known)
            areas = np.array([found.area, labelled.area]) - (found & labelled).area
            self._errors[offset_um] = areas * slide.um_per_px**2
        return self._errors[offset_um]


def calibrated(
    card: LayerCard, candidates: Sequence[Candidates], fine_tuned_classes: int = 0
) -> LayerCard:
    """The card with the values that the truth supports.

    Fine-tuning makes a network surer of false objects too, which the slides that it learned from
    do not show. So the thresholds of the first `fine_tuned_classes`, which its parent knew, rise
    unless that loses true objects. They never fall: that would hide the loss of confidence that
    wrong labels cause.
    """
    if not candidates:
        return card
    if not card.is_countable:
        return replace(card, outline_offset_um=_region_offset_um(card, candidates))
    indices = range(len(card.classes))
    proposed = tuple(_threshold(card, i, candidates, i < fine_tuned_classes) for i in indices)
    if proposed != tuple(map(card.thresholds.to_propose, indices)):
        card = replace(card, thresholds=replace(card.thresholds, proposed=proposed))
    return replace(card, outline_offset_um=_instance_offset_um(card, candidates))


def describe_changes(before: LayerCard, after: LayerCard) -> str:
    sentences = []
    if moved := after.outline_offset_um - before.outline_offset_um:
        way = "out" if moved > 0 else "in"
        sentences.append(f"Its outlines are moved {abs(moved):g} µm {way}, to where you draw them.")
    for index, name in enumerate(after.classes):
        was, now = (card.thresholds.to_propose(index) for card in (before, after))
        if was != now:
            sentences.append(f"It proposes {name} when it is {now:.0%} sure, not {was:.0%}.")
    return " ".join(sentences)


def _threshold(
    card: LayerCard, index: int, candidates: Sequence[Candidates], is_fine_tuned: bool
) -> float:
    """The one that mends clearly more objects than it spoils, and loses no area by it."""
    rows = [
        (shape.presence, 1 if label else -1, shape.area_um2)
        for own in candidates
        for shape, label in own.instances
        if shape.group == card.classes[index]
    ]
    presences, signs, areas = np.array(rows, float).reshape(-1, 3).T
    now = card.thresholds.to_propose(index)

    def gain(value: float) -> float:
        votes = signs * ((presences >= value).astype(int) - (presences >= now))
        margin = 0 if is_fine_tuned else _STANDARD_ERRORS * math.sqrt(np.count_nonzero(votes))
        return votes.sum() if votes.sum() >= margin and votes @ areas >= 0 else -1

    values = [now, *(value for value in _THRESHOLDS if value > now or not is_fine_tuned)]
    usual = max(now, _FINE_TUNED_THRESHOLD) if is_fine_tuned else now
    return max(values, key=lambda value: (gain(value), -abs(value - usual)))


def _instance_offset_um(card: LayerCard, candidates: Sequence[Candidates]) -> float:
    """The median distance to the true outlines, if clearly most of them lie on one side.

    An accepted outline votes for no change. Those that were redrawn are the worst, and would
    mislead alone.
    """
    now = card.outline_offset_um
    distances = np.array(
        [
            now if label.by_model else _distance_um(shape, label, own.example.slide.um_per_px)
            for own in candidates
            for shape, label in own.instances
            if label
        ]
    )
    most, count = max((distances > now).sum(), (distances < now).sum()), len(distances)
    if not count or most - (count - most) < _STANDARD_ERRORS * math.sqrt(count):
        return now
    return round(2 * np.clip(np.median(distances), -_WIDEST_OFFSET_UM, _WIDEST_OFFSET_UM)) / 2


def _region_offset_um(card: LayerCard, candidates: Sequence[Candidates]) -> float:
    """The one that gives the true area, and so the true percentage, unless it outlines worse."""

    def errors(offset_um: float) -> np.ndarray:
        return sum((own.region_errors(card, offset_um) for own in candidates), np.zeros(2))

    def excess(offset_um: float) -> float:
        false, missed = errors(offset_um)
        return float(false - missed)

    offsets = range(-_WIDEST_OFFSET_UM, _WIDEST_OFFSET_UM + 1, 2)
    above = bisect.bisect_left(offsets, 0.0, 1, len(offsets) - 1, key=excess)
    best = min((0, *offsets[above - 1 : above + 1]), key=lambda offset: abs(excess(offset)))
    return best if errors(best).sum() <= _MOST_WRONG_AREA * errors(0).sum() else 0


def _iou(first: Geometry, second: Geometry) -> float:
    shared = (first & second).area
    return shared / (first.area + second.area - shared)


def _distance_um(shape: Shape, label: Shape, um_per_px: float) -> float:
    """How far `label` lies outside `shape`: the area between them over their mean length."""
    inner, outer = shape.geometry, label.geometry
    return 2 * (outer.area - inner.area) / (outer.length + inner.length) * um_per_px
