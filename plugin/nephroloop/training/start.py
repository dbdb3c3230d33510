"""Where a training run starts: the layer's card, and a network to match it."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from nephroloop.annotations.truth import MAX_CLASSES
from nephroloop.annotations.vocabulary import GLOMERULI, classes_of
from nephroloop.errors import InputError
from nephroloop.models.card import LayerCard, TrainingRecord
from nephroloop.models.model import Model
from nephroloop.models.network import Network
from nephroloop.options import TrainOptions
from nephroloop.training.lesson import Lesson

_ARCHITECTURE, _ENCODER, _UM_PER_PX = "unet-lite", "resnet18.a1_in1k", 3.0
# Ginley et al. 2021 drop glomeruli under 1,500 µm².
_GLOMERULUS_FLOOR_UM2 = 1500
_OTHER_FLOOR_UM2 = 100


def starting_card(
    settings: TrainOptions, layer: str, parent: Model | None, lessons: Sequence[Lesson]
) -> LayerCard:
    """The parent's card or a new one, with any class that only the labels have added at the end."""
    inherited = parent.layer(layer) if parent else None
    card = inherited.card if inherited else _new_card(settings, layer, parent)
    labelled = {s.group for lesson in lessons for truth in lesson.truths for s in truth.objects}
    usual = [name for name in classes_of(layer) if name in labelled]
    classes = tuple(dict.fromkeys((*card.classes, *usual, *sorted(labelled))))
    if not 0 < len(classes) <= MAX_CLASSES:
        raise InputError(
            f"The {layer} labels",
            f"have {len(classes)} classes. A layer needs from 1 to {MAX_CLASSES}.",
        )
    return replace(card, classes=classes)


def _new_card(settings: TrainOptions, layer: str, parent: Model | None) -> LayerCard:
    """A parent's new layer takes after its first, whose features and whose past it borrows."""
    donor = parent.layers[0].card if parent else None
    return LayerCard(
        name=layer,
        classes=(),
        um_per_px=settings.working_um_per_px or _UM_PER_PX,
        architecture=donor.architecture if donor else settings.architecture or _ARCHITECTURE,
        encoder=donor.encoder if donor else settings.encoder or _ENCODER,
        training=donor.training if donor else TrainingRecord(),
        min_area_um2=_GLOMERULUS_FLOOR_UM2 if layer == GLOMERULI else _OTHER_FLOOR_UM2,
        split_touching=layer == GLOMERULI,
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
    return network
