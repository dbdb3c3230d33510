"""Mark layers as reviewed, wherever they were looked for."""

from collections.abc import Sequence
from dataclasses import replace

from nephroloop.annotations.classes import REVIEWED, layer_name, name_key
from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import History, Layer, Shape, union_of
from nephroloop.errors import InputError
from nephroloop.options.choices import EVERY_LAYER

_SOMEONE = "a person"


def named_layers(slide: str, layers: Sequence[Layer], names: Sequence[str]) -> list[Layer]:
    """Those that are named for review. Each must be there."""
    chosen = []
    for name in names:
        key = name_key(layer_name(name))
        own = [m for m in layers if key == name_key(m.name) or (key == EVERY_LAYER and m.is_known)]
        if not own:
            raise InputError(slide, f"has no layer to mark as reviewed ({name}). Segment it first.")
        chosen += own
    return chosen


def region_marks(layer: Layer) -> tuple[Shape, ...] | None:
    """The `reviewed` shapes that it lacks, if it was found in a region. None if it was not.

    Outside the region there are no outlines, and that must never be vouched for.
    """
    if not (layer.origin and layer.origin.region):
        return None
    marked = union_of(layer.of(REVIEWED)).buffer(1)
    parts = polygons_in(layer.origin.region)
    return tuple(Shape(part, REVIEWED) for part in parts if not marked.covers(part))


def as_reviewed(slide: str, layers: Sequence[Layer], names: Sequence[str]) -> list[Layer]:
    chosen = {layer.name for layer in named_layers(slide, layers, names)}
    return [_reviewed(layer) if layer.name in chosen else layer for layer in layers]


def with_review_stated(layer: Layer) -> Layer:
    """Plain labels are reviewed by convention. This says so, for a later Segment to heed."""
    if layer.history:
        return layer
    return replace(layer, history=History(reviewed=_SOMEONE * layer.is_reviewed_all_over))


def _reviewed(layer: Layer) -> Layer:
    if (marks := region_marks(layer)) is not None:
        return replace(layer, shapes=layer.shapes + marks)
    history = layer.history or History()
    return replace(layer, history=replace(history, reviewed=history.reviewed or _SOMEONE))
