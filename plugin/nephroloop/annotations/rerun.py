"""Segment again, with every correction standing."""

from collections.abc import Sequence
from dataclasses import replace

import shapely
from shapely import Polygon

from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import History, Layer, Shape, union_of
from nephroloop.annotations.precedence import give_way, mostly_inside
from nephroloop.annotations.vocabulary import IGNORE, REVIEWED, name_key


def carry_forward(standing: Sequence[Layer], proposals: Sequence[Layer]) -> list[Layer]:
    """Each proposal, joined with the corrections of the layer of its name."""
    before = {name_key(layer.name): layer for layer in standing}
    return [
        _join(before[key], proposal) if (key := name_key(proposal.name)) in before else proposal
        for proposal in proposals
    ]


def with_proposals(standing: Sequence[Layer], proposals: Sequence[Layer]) -> list[Layer]:
    """All of a slide's layers after a run: the joined ones, and then those that it left alone."""
    proposed = {name_key(proposal.name) for proposal in proposals}
    others = [layer for layer in standing if name_key(layer.name) not in proposed]
    return carry_forward(standing, proposals) + others


def _join(standing: Layer, proposal: Layer) -> Layer:
    """Edits are kept, deletions are not brought back, and what was reviewed is not touched."""
    origin, history = proposal.origin, standing.history or History()
    assert origin
    if history.reviewed:  # No model's classes or region can widen what a person vouched for.
        return replace(standing, history=replace(history, round=history.round + 1))
    region = origin.region
    hers = [shape for shape in standing.shapes if not shape.by_model]
    drawn = [shape for shape in hers if shape.is_object and not standing.is_stray(shape)]
    reviewed = union_of(standing.of(REVIEWED))
    her_outlines = shapely.STRtree([shape.geometry for shape in drawn])

    def stays(shape: Shape) -> bool:
        outline = shape.geometry
        anchor = outline.centroid if proposal.is_countable else outline
        elsewhere = region is not None and not region.intersects(anchor)
        drawn_on = any(
            mostly_inside(drawn[i].geometry, outline) for i in her_outlines.query(outline)
        )
        return bool(shape.note or elsewhere or drawn_on or reviewed.intersects(outline))

    kept: list[Shape] = []
    redone: list[Shape] = []
    for shape in (shape for shape in standing.shapes if shape.by_model):
        (kept if stays(shape) else redone).append(shape)
    if region is not None and not origin.countable:
        kept += give_way(redone, origin, closed=polygons_in(region))
    ignored = [mark for mark in standing.of(IGNORE) if isinstance(mark.geometry, Polygon)]
    closed = [s.geometry for s in (*standing.of(REVIEWED), *ignored, *history.rejected)]
    new = give_way(proposal.shapes, origin, (*drawn, *kept), closed)

    misses = list(proposal.likely_misses)
    if region is not None and standing.origin:
        misses += [s for s in standing.likely_misses if not region.intersects(s.geometry)]
        earlier = standing.origin.region
        origin = replace(origin, region=earlier | region if earlier else None)
        if standing.origin.model_id != origin.model_id:  # The rest is still the old model's.
            trusted = tuple(name for name in origin.trusted if name in standing.origin.trusted)
            origin = replace(origin, trusted=trusted)
    history = replace(history, round=history.round + 1)
    return Layer(proposal.name, (*new, *kept, *hers), origin, history, tuple(misses))


def is_news(standing: Sequence[Layer], layer: Layer) -> bool:
    """False if the slide's latest annotation already shows this layer, from this model."""
    return not any(
        before.origin == layer.origin
        and before.history is not None
        and before.history.is_shown
        and before.keys == layer.keys
        for before in standing
        if before.name == layer.name
    )
