"""Make the Cortex and IFTA layers: the teacher, training, the int8 forms and the cards."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from nephroloop import Segmenter, load_model
from nephroloop.annotations.classes import CORTEX, IFTA, TUBULES
from nephroloop.annotations.geometry import rasterise
from nephroloop.datasets.labelled_slides import TRAIN
from nephroloop.models.card import LayerCard, TrainingRecord
from nephroloop.models.compiler import compile_layer
from nephroloop.models.model import LayerModel, new_model
from nephroloop.models.network import Network
from nephroloop.slides.box import Box
from nephroloop.training.device import torch_device
from starter.scar.examples import Reading, read_images, real_examples, synthetic_example
from starter.scar.features import TOKEN_UM
from starter.scar.students import ZONES, Example, Recipe, sample_patches, train_cortex, train_ifta
from starter.scar.teacher import fit_teacher, token_probabilities
from starter.sources import UNCHECKED, training_images, with_images
from starter.trainer import Schedule, round_kernels, with_features

RECIPES = {
    CORTEX: Recipe(
        6,
        Schedule(steps=2400, learning_rate=5e-4),
        side_px=144,
        batch_size=6,
        consistency=1,
        loosened_share=0.3,
        contrast_range=1.4,
        scale_range=1.4,
        stretch_range=1.4,
    ),
    IFTA: Recipe(
        3,
        Schedule(steps=2500, learning_rate=6e-4),
        loosened_share=0.4,
        contrast_range=1.6,
        scale_range=1.35,
    ),
}
_NETWORK = "unet-lite", "resnet18.a1_in1k"
CARDS = {
    CORTEX: LayerCard(
        CORTEX,
        ("cortex", "medulla"),
        RECIPES[CORTEX].um_per_px,
        *_NETWORK,
        min_area_um2=40_000,
        context_px=96,  # Cortex and medulla are told apart by what lies around.
        smoothing_um=32,
        min_enclave_um2=500_000,
    ),
    IFTA: LayerCard(
        IFTA,
        ("ifta",),
        2.6,  # Within the scales that it trains at. Coarser, it misses tubules in H&E.
        *_NETWORK,
        min_area_um2=4000,
        context_px=32,
        smoothing_um=24,
        averaging_mm2=40,
        odds={"ifta": 1.5},  # The least that fits the graded squares of the training slides best.
        within=("cortex",),
    ),
}
SYNTHETIC_SEEDS = range(2000, 2030)

_CALIBRATION_PATCHES = 128
_LABEL_SOURCES = {
    CORTEX: (f"outlines of cortex, medulla and other tissue: {UNCHECKED}", "synthetic tissue"),
    IFTA: (f"lost tubules, checked by graded squares: {UNCHECKED}", "synthetic tissue"),
}


def train_layers(data: Path) -> list[LayerModel]:
    """Train the starter's own Cortex and IFTA further, on a GPU if there is one."""
    cortex, ifta, tubules = map(load_model().layer, (CORTEX, IFTA, TUBULES))
    assert cortex and ifta and tubules
    readings = read_images(training_images(data), data, tubules)
    training = [reading for reading in readings if reading.image.split == TRAIN]
    teacher = fit_teacher([(s.cut(r.features), s.grade) for r in training for s in r.squares])
    examples = [*real_examples(training, teacher), *map(synthetic_example, SYNTHETIC_SEEDS)]
    runs = {CORTEX: _run(train_cortex, examples, cortex), IFTA: _run(train_ifta, examples, ifta)}
    return finish(runs, examples, readings, teacher)


def finish(
    runs: dict[str, tuple[Network, TrainingRecord]],
    examples: Sequence[Example],
    readings: Sequence[Reading],
    teacher: nn.Module,
) -> list[LayerModel]:
    """Compile the trained networks. The cards get the int8 forms' Dice on the held-out fields."""
    layers = [compile_trained(name, network, examples) for name, (network, _) in runs.items()]
    dice = _held_out_dice(layers, [r for r in readings if r.image.split != TRAIN], teacher)
    finished = []
    for layer, (_, run) in zip(layers, runs.values(), strict=True):
        name, own = layer.card.name, dice[layer.card.classes[0]]
        images = [r.image for r in readings if name == IFTA or (r.labels & 0b111).any()]
        record = replace(
            with_images(run, images),
            label_sources=_LABEL_SOURCES[name],
            validation_dice={layer.card.classes[0]: own},
        )
        finished.append(replace(layer, card=replace(layer.card, training=record)))
    return finished


def compile_trained(name: str, trained: Network, examples: Sequence[Example]) -> LayerModel:
    """Without IFTA's output for tubules, and with kernels that int8 holds exactly."""
    network, state = Network(CARDS[name]), trained.state_dict()
    network.load_state_dict(
        {k: state[k][: len(v)] if v.ndim else v for k, v in network.state_dict().items()}
    )
    round_kernels(network)
    torch.manual_seed(0)
    patches = sample_patches(examples, replace(RECIPES[name], batch_size=_CALIBRATION_PATCHES))
    return compile_layer(CARDS[name], network.eval(), patches, is_rounded=True)


def _run(
    train: Callable, examples: Sequence[Example], layer: LayerModel
) -> tuple[Network, TrainingRecord]:
    """The record counts the layer's earlier steps and minutes too."""
    device, start = torch_device("auto"), time.monotonic()
    # In training both layers have two classes, as Cortex does.
    network, past = with_features(CARDS[CORTEX], Network.load(layer)), layer.card.training
    if layer.card.name == CORTEX:
        network.freeze_stem()
    network, steps = train(network.to(device), examples, RECIPES[layer.card.name])
    minutes = round(past.minutes + (time.monotonic() - start) / 60, 2)
    return network, TrainingRecord(steps=past.steps + steps, minutes=minutes, device=device)


def _held_out_dice(
    layers: Sequence[LayerModel], readings: Sequence[Reading], teacher: nn.Module
) -> dict[str, float]:
    """Cortex against its outlines, and IFTA against the teacher, where the zone is known."""
    segmenter = Segmenter(model=new_model("new", layers, None), device="cpu")
    sums = {"cortex": np.zeros(2), "ifta": np.zeros(2)}
    for reading in readings:
        slide, zones = reading.image.open(), reading.labels & 0b111
        grid, is_cortex = Box(0, 0, *zones.shape[::-1]), zones == ZONES["cortex"]
        is_scar = is_cortex & (token_probabilities(teacher, reading.features) > 0.5)
        shapes = [shape for layer in segmenter.segment(slide) for shape in layer.objects]
        for group, truth in (("cortex", is_cortex), ("ifta", is_scar)):
            outlines = [shape.geometry for shape in shapes if shape.group == group]
            found = rasterise(outlines, grid, TOKEN_UM / slide.um_per_px) & (zones > 0)
            sums[group] += 2 * (found & truth).sum(), found.sum() + truth.sum()
    return {group: round(float(both / total), 4) for group, (both, total) in sums.items()}
