"""Where a training run starts: the layer's card, and a network to match it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from nephroloop.annotations import classes as words
from nephroloop.annotations.corrections.truth import MAX_CLASSES
from nephroloop.errors import InputError
from nephroloop.models.card import LayerCard, LayerKind, TrainingRecord
from nephroloop.models.model import Model
from nephroloop.models.network import Network
from nephroloop.options.training import TrainOptions
from nephroloop.training.example import TrainingExample
from nephroloop.training.recipes import PRESETS

_USUAL = LayerCard("", (), 3, "unet-lite", "resnet18.a1_in1k", min_area_um2=100)
_FINE = {"um_per_px": 1.5, "architecture": "unet-fine", "by_default": False}
_LAYERS: dict[str, dict[str, Any]] = {
    # Ginley et al. 2021 drop glomeruli under 1,500 µm².
    words.GLOMERULI: {"min_area_um2": 1500, "kind": LayerKind.INSTANCES},
    words.CORTEX: {"um_per_px": 8, "min_area_um2": 40_000, "smoothing_um": 32},
    words.IFTA: {"um_per_px": 4, "min_area_um2": 4000, "smoothing_um": 16, "within": ("cortex",)},
    words.TUBULES: _FINE
    | {
        "min_area_um2": 150,
        "kind": LayerKind.TOUCHING_INSTANCES,
        "gap_um": 2.25,
        "within": ("cortex", "medulla"),
    },
    words.COMPONENTS: _FINE | {"min_area_um2": 40, "within": words.classes_of(words.GLOMERULI)},
    words.ARTERIES: {
        "um_per_px": 2.5,
        "min_area_um2": 300,
        "kind": LayerKind.INSTANCES,
        "apart_from": words.classes_of(words.GLOMERULI),
        "is_filled": True,
    },
    words.ARTERIAL_COMPONENTS: _FINE
    | {"min_area_um2": 15, "within": words.classes_of(words.ARTERIES), "by_default": True},
}


def starting_card(
    settings: TrainOptions, layer: str, parent: Model | None, examples: Sequence[TrainingExample]
) -> LayerCard:
    """The parent's card or a new one, with any class that only the labels have added at the end."""
    inherited = parent.layer(layer) if parent else None
    card = inherited.card if inherited else _new_card(settings, layer, parent)
    labelled = {s.group for example in examples for truth in example.truths for s in truth.objects}
    usual = [name for name in words.classes_of(layer) if name in labelled]
    classes = tuple(dict.fromkeys((*card.classes, *usual, *sorted(labelled))))
    if not 0 < len(classes) <= MAX_CLASSES:
        raise InputError(
            f"The {layer} labels",
            f"have {len(classes)} classes. A layer needs from 1 to {MAX_CLASSES}.",
        )
    # What a lab has taught is part of its default Segment.
    has_new_classes = parent is not None and classes != card.classes
    return replace(card, classes=classes, by_default=card.by_default or has_new_classes)


def _new_card(settings: TrainOptions, layer: str, parent: Model | None) -> LayerCard:
    """A parent's new layer takes after its first, whose features and whose past it borrows."""
    card = replace(_USUAL, name=layer, **_LAYERS.get(layer, {}))
    if parent:
        donor = parent.layers[0].card
        is_alike = donor.architecture == _USUAL.architecture
        architecture = card.architecture if is_alike else donor.architecture
        past = replace(donor.training, appearances=(), trusted=(), behind_best={})
        return replace(card, architecture=architecture, encoder=donor.encoder, training=past)
    asked = PRESETS[settings.preset] if settings.preset else card
    return replace(
        card,
        um_per_px=settings.working_um_per_px or asked.um_per_px,
        architecture=settings.architecture or asked.architecture,
        encoder=settings.encoder or asked.encoder,
        training=TrainingRecord(),
    )


def starting_network(card: LayerCard, parent: Model | None) -> Network:
    """The parent's network for this layer, or else one that borrows the features of its first."""
    if parent is None:
        return Network(card, pretrained="." in card.encoder)
    network, own = Network(card), parent.layer(card.name)
    donor = Network.load(own or parent.layers[0]).state_dict()
    with torch.no_grad():
        for name, new in network.state_dict().items():
            old = donor.get(name) if own or "segmentation_head" not in name else None
            if old is not None and old.shape == new.shape:
                new.copy_(old)
            elif own and old is not None:
                # The head gained classes. They start unlikely, so the old ones are undisturbed.
                new.fill_(0 if new.ndim > 1 else -4)[: len(old)] = old
                if card.kind == LayerKind.TOUCHING_INSTANCES:
                    # A kind of tubule is a tubule, so only the difference is new.
                    first = old.chunk(len(own.card.classes) + 1)[1] - 1.5 * (new.ndim == 1)
                    new[len(old) :] = torch.cat([first] * ((len(new) - len(old)) // len(first)))
    return network
