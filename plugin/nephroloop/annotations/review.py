"""Mark layers as reviewed on the whole slide."""

from collections.abc import Sequence
from dataclasses import replace

from nephroloop.annotations.layer import Layer
from nephroloop.annotations.vocabulary import layer_name, name_key
from nephroloop.errors import InputError
from nephroloop.options import EVERY_LAYER


def named_layers(slide: str, layers: Sequence[Layer], names: Sequence[str]) -> list[Layer]:
    """Those that are named for review. Each must be there."""
    chosen = []
    for name in names:
        key = name_key(layer_name(name))
        own = [m for m in layers if key == name_key(m.name) or (key == EVERY_LAYER and m.is_ours)]
        if not own:
            raise InputError(slide, f"has no layer to mark as reviewed ({name}). Segment it first.")
        chosen += own
    return chosen


def as_reviewed(slide: str, layers: Sequence[Layer], names: Sequence[str]) -> list[Layer]:
    """Plain labels need no mark."""
    chosen = {layer.name for layer in named_layers(slide, layers, names)}
    return [
        replace(layer, history=replace(layer.history, reviewed="a person"))
        if layer.history and layer.name in chosen and not layer.history.reviewed
        else layer
        for layer in layers
    ]
