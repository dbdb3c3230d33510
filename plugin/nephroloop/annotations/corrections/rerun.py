"""Join a new proposal with the corrections that a slide already has."""

from collections.abc import Sequence
from dataclasses import replace

import shapely

from nephroloop.annotations.classes import ARTERIES, GLOMERULI, IGNORE, REVIEWED, name_key
from nephroloop.annotations.corrections.precedence import mostly_inside, yield_to_corrections
from nephroloop.annotations.counting import vessels_of
from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import History, Layer, Shape, union_of


def carry_forward(current: Sequence[Layer], proposals: Sequence[Layer]) -> list[Layer]:
    """Each proposal, joined with the corrections of the layer of its name."""
    before = {name_key(layer.name): layer for layer in current}
    return [
        _join(before[key], proposal) if (key := name_key(proposal.name)) in before else proposal
        for proposal in proposals
    ]


def with_proposals(current: Sequence[Layer], proposals: Sequence[Layer]) -> list[Layer]:
    """All of a slide's layers after a run: the joined ones, and then those that it left alone."""
    proposed = {name_key(proposal.name) for proposal in proposals}
    others = [layer for layer in current if name_key(layer.name) not in proposed]
    return carry_forward(current, [_off_drawn_vessels(m, current) for m in proposals]) + others


def _off_drawn_vessels(proposal: Layer, current: Sequence[Layer]) -> Layer:
    """What a person outlined as a vessel is never proposed as a glomerulus."""
    if proposal.name != GLOMERULI or proposal.origin is None:
        return proposal
    drawn = [s for m in current if m.name == ARTERIES for s in vessels_of(m) if not s.by_model]
    closed = [shape.geometry for shape in drawn]
    shapes, misses = (
        tuple(yield_to_corrections(own, proposal.origin, closed=closed))
        for own in (proposal.shapes, proposal.likely_misses)
    )
    return replace(proposal, shapes=shapes, likely_misses=misses)


def _join(current: Layer, proposal: Layer) -> Layer:
    """Edits are kept, deletions are not brought back, and what was reviewed is not touched."""
    origin, history = proposal.origin, current.history or History()
    assert origin
    if history.reviewed:  # No model's classes or region can widen what a person vouched for.
        return next_round(current)
    region = origin.region
    manual = [shape for shape in current.shapes if not shape.by_model]
    drawn = [shape for shape in manual if shape.is_object and not current.is_misplaced(shape)]
    reviewed = union_of(current.of(REVIEWED))
    manual_outlines = shapely.STRtree([shape.geometry for shape in drawn])

    def stays(shape: Shape) -> bool:
        outline = shape.geometry
        anchor = outline.centroid if proposal.is_countable else outline
        elsewhere = region is not None and not region.intersects(anchor)
        drawn_on = any(
            mostly_inside(drawn[i].geometry, outline) for i in manual_outlines.query(outline)
        )
        return bool(shape.note or elsewhere or drawn_on or reviewed.intersects(outline))

    kept: list[Shape] = []
    redone: list[Shape] = []
    for shape in (shape for shape in current.shapes if shape.by_model):
        (kept if stays(shape) else redone).append(shape)
    if region is not None and not origin.countable:
        kept += yield_to_corrections(redone, origin, closed=polygons_in(region))
    ignored = [mark for mark in current.of(IGNORE) if mark.has_area]
    closed = [s.geometry for s in (*current.of(REVIEWED), *ignored, *history.rejected)]
    new = yield_to_corrections(proposal.shapes, origin, (*drawn, *kept), closed)

    misses = list(proposal.likely_misses)
    if region is not None and current.origin:
        misses += [s for s in current.likely_misses if not region.intersects(s.geometry)]
        earlier = current.origin.region
        origin = replace(origin, region=earlier | region if earlier else None)
        if current.origin.model_id != origin.model_id:  # The rest is still the old model's.
            trusted = tuple(name for name in origin.trusted if name in current.origin.trusted)
            origin = replace(origin, trusted=trusted)
    history = replace(history, round=history.round + 1)
    return Layer(proposal.name, (*new, *kept, *manual), origin, history, tuple(misses))


def next_round(layer: Layer) -> Layer:
    """The layer as it is, to be posted again."""
    history = layer.history or History()
    return replace(layer, history=replace(history, round=history.round + 1))


def differs_from_shown(current: Sequence[Layer], layer: Layer) -> bool:
    """False if the slide's latest annotation already shows this layer, from this model."""
    return not all(shape.shows_its_measures for shape in layer.shapes) or not any(
        before.origin == layer.origin
        and before.history is not None
        and before.history.is_shown
        and before.keys == layer.keys
        for before in current
        if before.name == layer.name
    )
