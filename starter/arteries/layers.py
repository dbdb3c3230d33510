"""Make the layers Arteries and Arterial components: sites, training, the int8 forms and cards."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from nephroloop import load_model
from nephroloop.annotations.classes import (
    ARTERIAL_COMPONENTS,
    ARTERIES,
    GLOMERULI,
    LUMEN,
    TUBULES,
    VESSELS,
    classes_of,
)
from nephroloop.datasets.labelled_slides import TRAIN
from nephroloop.models.card import LayerCard, LayerKind, Thresholds, TrainingRecord
from nephroloop.models.compiler import compile_layer
from nephroloop.models.model import LayerModel
from nephroloop.models.network import Network
from nephroloop.models.runtime import open_runtime
from nephroloop.training.device import torch_device
from starter.arteries.data import ARTERIOLE, ARTERY, Site, make_sites
from starter.arteries.training import Recipe, draw, find_cytoplasm, train
from starter.sampler import DeviceSampler
from starter.sources import UNCHECKED, training_images, with_images
from starter.trainer import Schedule, round_kernels, with_features

VESSEL_CARD = LayerCard(
    ARTERIES,
    VESSELS,
    2.5,
    "unet-lite",
    "resnet18.a1_in1k",
    min_area_um2=300,
    kind=LayerKind.INSTANCES,
    # Chosen on the held-out fields. Half of the pixels decide between the two kinds.
    thresholds=Thresholds(suspected=0.45, proposed=(0.87, 0.87), majority=0.5, certain=1),
    apart_from=classes_of(GLOMERULI),
    look_alike=TUBULES,
    is_filled=True,
)
LUMEN_CARD = LayerCard(
    ARTERIAL_COMPONENTS,
    (LUMEN,),
    1.5,
    "unet-fine",
    "resnet18.a1_in1k",
    min_area_um2=15,
    within=classes_of(ARTERIES),
)
RECIPES = {
    ARTERIES: Recipe(Schedule(5000, 1.2e-3), 2.5, 96, 1.6, pasted_share=0.19, cut_share=0.12),
    ARTERIAL_COMPONENTS: Recipe(Schedule(2400, 8e-4), 1.5, 64, 1.7),
}

_PLAIN_PATCHES = 32
_LABEL_SOURCES = f"vessels and their lumens: {UNCHECKED}", "synthetic tissue"


def train_layers(data: Path) -> list[LayerModel]:
    """Arteries starts from the features of Glomeruli, and the lumens from those of Arteries."""
    device = torch_device("auto")
    sites = make_sites([image for image in training_images(data) if image.split == TRAIN], data)
    glomeruli, tubules = load_model().select([GLOMERULI, TUBULES])
    runtime = open_runtime(tubules, "auto", torch.get_num_threads())
    guides = [find_cytoplasm(runtime, site) for site in sites]
    network, layers = Network.load(glomeruli), []
    torch.manual_seed(0)
    for card in (VESSEL_CARD, LUMEN_CARD):
        sampler, start = sampler_for(card, sites, guides, device), time.monotonic()
        network = with_features(card, network)
        network.freeze_stem()
        network, steps = train(network.to(device), sampler, RECIPES[card.name])
        minutes = round((time.monotonic() - start) / 60, 2)
        run = TrainingRecord(steps=steps, minutes=minutes, device=device)
        layers.append(finish(card, network, sampler, data, run))
    return layers


def sampler_for(
    card: LayerCard, sites: Sequence[Site], guides: Sequence[Tensor], device: str
) -> DeviceSampler:
    """Lumens are learned on vessels alone."""
    pairs = [(site.vessels, guide) for site, guide in zip(sites, guides, strict=True)]
    if card.name == ARTERIAL_COMPONENTS:
        pairs = [
            (replace(own, anchors=own.anchors[np.isin(own.anchors[:, 3], (ARTERY, ARTERIOLE))]), g)
            for site, g in zip(sites, guides, strict=True)
            if (own := site.lumens).ruled_out.any()
        ]
    recipe, (rasters, own_guides) = RECIPES[card.name], zip(*pairs, strict=True)
    return DeviceSampler(
        rasters, recipe.um_per_px, recipe.patch_px, device, recipe.scale_range, own_guides
    )


def finish(
    card: LayerCard, network: Network, sampler: DeviceSampler, data: Path, run: TrainingRecord
) -> LayerModel:
    """Compile a trained network. One augmented batch gives int8 the range for every stain."""
    round_kernels(network)
    rgb = torch.cat([sampler.draw(_PLAIN_PATCHES).rgb, draw(sampler, RECIPES[card.name]).rgb])
    patches = list((rgb * 255).byte().permute(0, 2, 3, 1).contiguous().cpu().numpy())
    record = replace(with_images(run, training_images(data)), label_sources=_LABEL_SOURCES)
    return compile_layer(replace(card, training=record), network, patches, is_rounded=True)
