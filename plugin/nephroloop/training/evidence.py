"""Compare what a new model and its parent would post, with the truth and with each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.classes import is_a
from nephroloop.annotations.corrections.truth import Truth
from nephroloop.annotations.geometry import solid, tissue_outline
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.evaluation.corrections import corrections_needed
from nephroloop.evaluation.metrics import ANY, compare
from nephroloop.models.card import LayerCard, LayerKind
from nephroloop.slides.slide import Slide
from nephroloop.training.example import TrainingExample
from nephroloop.training.gate_tissue import GateTissue, Proposals
from nephroloop.training.validation import Measurement

# Outlines that were accepted as drawn are the parent's own, so it is right there to the pixel.
_ACCEPTED_BAND_UM = 8
_SURE = 0.9


@dataclass(frozen=True)
class Change:
    """A place on a held-out slide where only one of the two models needs a correction."""

    slide: Slide
    place: Geometry
    is_mended: bool
    before: tuple[Shape, ...]
    after: tuple[Shape, ...]


@dataclass(frozen=True)
class Drift:
    """How the result changes on tissue that nobody has reviewed."""

    sure_um2: dict[str, float]
    """For each of the parent's classes, the area that the parent was sure of."""
    lost_um2: dict[str, float]
    """The part of that which the new model does not call that class, or a new kind of it."""
    added_share: float = 0
    """Of the tissue: the parent outlined nothing there, and the new model gives an old class."""
    outlined_share: float = 0
    """Of the tissue, by the parent."""


@dataclass(frozen=True)
class Evidence:
    kind: LayerKind
    validated: bool
    """It is of reviewed regions, and not of corrections alone."""
    slides: int
    objects: int
    before: Measurement
    after: Measurement
    corrections_before: int
    corrections_after: int
    drift: Drift
    changes: tuple[Change, ...] = ()


def gather(
    tissue: GateTissue,
    before: Proposals,
    after: Proposals,
    parent_classes: Sequence[str],
    moved_um: float = 0,
) -> Evidence:
    """`moved_um` is the change in the outline offset, which is meant, and so is no drift."""
    card, held_out = tissue.card, tissue.held_out
    fair = [without_accepted_edges(example) for example in held_out]
    counts = np.zeros(2, int)
    changes: list[Change] = []
    for example, old, new in zip(held_out, before.held_out, after.held_out, strict=True):
        needed = _corrections(example, old, card), _corrections(example, new, card)
        counts += list(map(len, needed))
        changes += _changes(example.slide, *needed, old, new)
    return Evidence(
        card.kind,
        tissue.validated,
        len(held_out),
        sum(len(example.reviewed_objects) for example in held_out),
        measure(fair, before.held_out, card),
        measure(fair, after.held_out, card),
        int(counts[0]),
        int(counts[1]),
        _drift(tissue, before, after, parent_classes, moved_um),
        tuple(changes),
    )


def measure(
    examples: Sequence[TrainingExample], proposals: Sequence[Layer], card: LayerCard
) -> Measurement:
    comparisons = [
        compare(found.objects, truth, card.classes, tissue_outline(e.slide), e.slide.um_per_px)
        for e, found in zip(examples, proposals, strict=True)
        for truth in _truths(e, card)
    ]
    names = *card.classes, ANY
    areas = reduce(add, (c.areas_um2 for c in comparisons), np.zeros((len(names), 4)))
    right, false, missed, _ = areas.T
    return Measurement(names, right + missed, missed, false, float(areas.sum(1).max()))


def _truths(example: TrainingExample, card: LayerCard) -> list[Truth]:
    """People draw a coarse region past the tissue's edge, and Segment never does."""
    tissue = tissue_outline(example.slide)
    return [truth.within(tissue) if card.smoothing_um else truth for truth in example.truths]


def without_accepted_edges(example: TrainingExample) -> TrainingExample:
    edges = [s.geometry.boundary for truth in example.truths for s in truth.objects if s.by_model]
    bands = shapely.buffer(edges, _ACCEPTED_BAND_UM / example.slide.um_per_px, quad_segs=2)
    return example.within(solid(example.known - shapely.union_all(bands))) if edges else example


def _corrections(example: TrainingExample, found: Layer, card: LayerCard) -> list[Geometry]:
    scale, truths = example.slide.um_per_px, _truths(example, card)
    return [place for t in truths for place in corrections_needed(found.objects, t, card, scale)]


def _changes(
    slide: Slide, earlier: list[Geometry], later: list[Geometry], old: Layer, new: Layer
) -> Iterator[Change]:
    trees = [(m.objects, shapely.STRtree([s.geometry for s in m.objects])) for m in (old, new)]
    for places, others, is_mended in (earlier, later, True), (later, earlier, False):
        shared = shapely.STRtree(others)
        for place in (p for p in places if not len(shared.query(p, "intersects"))):
            before, after = (tuple(own[i] for i in tree.query(place)) for own, tree in trees)
            yield Change(slide, place, is_mended, before, after)


def _drift(
    tissue: GateTissue, before: Proposals, after: Proposals, classes: Sequence[str], moved_um: float
) -> Drift:
    sure, lost = dict.fromkeys(classes, 0.0), dict.fromkeys(classes, 0.0)
    added = outlined = total = 0.0
    rows = zip(tissue.unreviewed, before.unreviewed, after.unreviewed, strict=True)
    for (example, area), old, new in rows:
        px_um2, is_counted = example.slide.um_per_px**2, tissue.card.is_countable
        moved_px = moved_um / example.slide.um_per_px
        for name in classes:
            vouched = (truth.known for truth in example.truths if truth.is_complete_for(name))
            own = solid(area - shapely.union_all([Polygon(), *vouched]))
            shapes = (s for s in old.of(name) if not is_counted or (s.confidence or 0) >= _SURE)
            was = solid(union_of(shapes) & own)
            new_kinds = [c for c in tissue.card.classes if c not in classes and is_a(c, name)]
            kept = _grown(union_of(new.of(name, *new_kinds)), -moved_px)
            sure[name] += was.area * px_um2
            lost[name] += (was - kept).area * px_um2
        covered = solid(union_of(old.objects) & area)
        now = solid(union_of(new.of(*classes)) & area)
        added += (now - _grown(covered, moved_px)).area * px_um2
        outlined, total = outlined + covered.area * px_um2, total + area.area * px_um2
    return Drift(sure, lost, added / max(total, 1), outlined / max(total, 1))


def _grown(area: Geometry, distance_px: float) -> Geometry:
    return area.buffer(distance_px, quad_segs=2) if distance_px > 0 else area
