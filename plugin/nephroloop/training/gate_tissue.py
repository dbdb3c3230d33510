"""The tissue that the gate looks at, and what Segment posts on it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.classes import GLOMERULI, GLOMERULUS
from nephroloop.annotations.geometry import polygons_in, solid, tissue_outline
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.errors import SlideError
from nephroloop.models.card import LayerCard, LayerKind
from nephroloop.models.model import LayerModel, Model, new_model
from nephroloop.options.segmenting import DeviceOptions
from nephroloop.segmentation.segmenter import Segmenter, host_of
from nephroloop.segmentation.tiled_inference import check_scale
from nephroloop.training.example import TrainingExample, is_enough_to_validate

logger = logging.getLogger(__name__)

# Pixels at the layer's scale, for each second of the run. Segment needs about a tenth of it then.
_HELD_OUT_PX_PER_SECOND, _UNREVIEWED_PX_PER_SECOND = 300_000, 100_000
_SHORTEST_SECONDS = 30
_TOUCHING_COST = 8  # Their outlines take longer to compare than to find.
_SQUARE_PX = 768
_OVERHANG_UM = 150  # An instance may reach into the judged tissue from this far outside it.


class _QuietSegmenter(Segmenter):
    def _announce(self) -> None:
        """The gate tries many models that nobody will see again."""


@dataclass(frozen=True)
class Proposals:
    """One model's shapes for each example of a `GateTissue`."""

    held_out: list[Layer]
    unreviewed: list[Layer]


@dataclass(frozen=True)
class GateTissue:
    card: LayerCard
    validated: bool
    """The held-out truth has reviewed regions. Otherwise it is corrections alone."""
    held_out: list[TrainingExample]
    """Each one's truth is cut to what is judged."""
    unreviewed: list[tuple[TrainingExample, Geometry]]
    """Areas in which nobody has vouched for all of the parent's classes."""

    @classmethod
    def choose(
        cls,
        held_out: Sequence[TrainingExample],
        others: Sequence[TrainingExample],
        card: LayerCard,
        parent_classes: Sequence[str],
        seconds: float,
    ) -> "GateTissue":
        """All of it or, where that is too much for a run of `seconds`, evenly spread squares."""
        held_out, others = ([e for e in own if _is_fine(e, card)] for own in (held_out, others))
        validated = is_enough_to_validate(held_out)
        seconds = max(seconds, _SHORTEST_SECONDS)
        seconds /= _TOUCHING_COST if card.kind == LayerKind.TOUCHING_INSTANCES else 1
        known = [
            (e, shapely.union_all([t.reviewed if validated else t.known for t in e.truths]))
            for e in held_out
        ]
        judged = _sampled(known, card, seconds * _HELD_OUT_PX_PER_SECOND)
        unknown = [(e, _unvouched(e, parent_classes)) for e in (*others, *held_out)]
        unreviewed = _sampled(
            unknown * bool(parent_classes), card, seconds * _UNREVIEWED_PX_PER_SECOND
        )
        return cls(card, validated, [example.within(area) for example, area in judged], unreviewed)

    def proposals(self, model: Model | None, options: DeviceOptions) -> Proposals:
        """By Segment's own code. A model that lacks the layer proposes nothing."""
        name = self.card.name
        if model is None or model.layer(name) is None:
            nothing = Layer(name, ())
            return Proposals([nothing] * len(self.held_out), [nothing] * len(self.unreviewed))
        segmenter = _QuietSegmenter(
            model=model, layers=[name], device=options.device, threads=options.threads
        )

        def propose(example: TrainingExample, area: Geometry) -> Layer:
            region = solid(area.buffer(_OVERHANG_UM / example.slide.um_per_px, quad_segs=2))
            current = _with_host(example, self.card, model)
            return segmenter.segment_within(example.slide, region, current=current)[0]

        return Proposals(
            [propose(example, example.known) for example in self.held_out],
            [propose(example, area) for example, area in self.unreviewed],
        )

    def proposals_by(
        self, layer: LayerModel, parent: Model | None, options: DeviceOptions
    ) -> Proposals:
        """By a model that has `layer`, and its parent's other layers."""
        return self.proposals(new_model("being checked", [layer], parent), options)


def _is_fine(example: TrainingExample, card: LayerCard) -> bool:
    try:
        check_scale(example.slide, card)
    except SlideError as error:
        logger.warning("The new model is not checked on one slide: %s", error)
        return False
    return True


def _unvouched(example: TrainingExample, classes: Sequence[str]) -> Geometry:
    vouched = (t.known for t in example.truths if all(map(t.is_complete_for, classes)))
    return solid(tissue_outline(example.slide) - shapely.union_all([Polygon(), *vouched]))


def _sampled(
    areas: Sequence[tuple[TrainingExample, Geometry]], card: LayerCard, most_px: float
) -> list[tuple[TrainingExample, Geometry]]:
    squares, sizes = [], []
    for index, (example, area) in enumerate(areas):
        step = card.um_per_px / example.slide.um_per_px
        x, y = np.meshgrid(*(np.arange(0, size, _SQUARE_PX * step) for size in example.slide.size))
        grid = shapely.box(x, y, x + _SQUARE_PX * step, y + _SQUARE_PX * step).ravel()
        tissue = solid(solid(area) & tissue_outline(example.slide))
        shapely.prepare(tissue)
        squares += [(index, square) for square in grid[shapely.intersects(tissue, grid)]]
        sizes.append(tissue.area / step**2)
    if sum(sizes) <= most_px:
        return [(e, solid(area)) for (e, area), size in zip(areas, sizes, strict=True) if size]
    count = max(1, round(len(squares) * most_px / sum(sizes)))
    chosen = [squares[int((n + 0.5) * len(squares) / count)] for n in range(count)]
    return [
        (example, solid(solid(area) & shapely.union_all(own)))
        for index, (example, area) in enumerate(areas)
        if (own := [square for owner, square in chosen if owner == index])
    ]


def _with_host(example: TrainingExample, card: LayerCard, model: Model) -> Sequence[Layer]:
    """The slide's layers. With no glomeruli to be had, the labelled components stand for them."""
    has_glomeruli = model.layer(GLOMERULI) or any(m.name == GLOMERULI for m in example.layers)
    if host_of(card) != GLOMERULI or has_glomeruli:
        return example.layers
    parts = polygons_in(union_of(shape for truth in example.truths for shape in truth.objects))
    return [Layer(GLOMERULI, tuple(Shape(part.convex_hull, GLOMERULUS) for part in parts))]
