"""Make the Tubules layer: rasters, training, the int8 form and the card."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from nephroloop import load_model
from nephroloop.annotations.classes import ATROPHIC, ATROPHIC_WITH_CAST, TUBULES
from nephroloop.datasets.labelled_slides import TRAIN
from nephroloop.models.card import LayerCard, LayerKind, Thresholds, TrainingRecord
from nephroloop.models.compiler import compile_layer
from nephroloop.models.model import LayerModel
from nephroloop.models.network import Network
from nephroloop.training.device import torch_device
from nephroloop.training.start import starting_network
from starter.rasters import Raster
from starter.sampler import DeviceSampler
from starter.sources import UNCHECKED, training_images, with_images
from starter.trainer import round_kernels
from starter.tubules.data import GAP_UM, make_rasters
from starter.tubules.labels import CLASSES
from starter.tubules.training import Recipe, draw, train

RECIPE = Recipe()
CARD = LayerCard(
    TUBULES,
    CLASSES,
    1.1,  # Any coarser, it misses the smallest tubules.
    "unet-fine",
    "resnet18.a1_in1k",
    min_area_um2=150,
    kind=LayerKind.TOUCHING_INSTANCES,
    context_px=32,
    coarsest_um_per_px=3,
    gap_um=GAP_UM,
    thresholds=Thresholds(majority=0.4),  # Five kinds share the vote.
    # With these, the atrophic area that it finds in the training crops is that of their labels.
    odds={ATROPHIC: 2.6, ATROPHIC_WITH_CAST: 2.6},
    within=("cortex", "medulla"),
    by_default=False,
)

_PLAIN_PATCHES, _AUGMENTED_PATCHES = 32, 24


def train_layer(data: Path) -> LayerModel:
    """Train the starter's own Tubules layer further, on a GPU if there is one."""
    device = torch_device("auto")
    rasters = make_rasters([image for image in training_images(data) if image.split == TRAIN], data)
    network = starting_network(replace(CARD, odds={}), load_model()).to(device)
    network.freeze_stem()
    torch.manual_seed(0)
    start = time.monotonic()
    network, steps = train(network, rasters, RECIPE)
    minutes = round((time.monotonic() - start) / 60, 2)
    return finish(
        network, rasters, data, TrainingRecord(steps=steps, minutes=minutes, device=device)
    )


def finish(
    network: Network, rasters: Sequence[Raster], data: Path, run: TrainingRecord
) -> LayerModel:
    """Compile a trained network, and give its card what it learned from."""
    round_kernels(network)
    record = replace(
        with_images(run, [image for image in training_images(data) if image.split == TRAIN]),
        label_sources=(f"{TUBULES}: {UNCHECKED}", "synthetic tissue"),
    )
    card = replace(CARD, training=record)
    return compile_layer(card, network, _calibration_patches(rasters), is_rounded=True)


def _calibration_patches(rasters: Sequence[Raster]) -> list[np.ndarray]:
    torch.manual_seed(0)
    sampler = DeviceSampler(rasters, CARD.um_per_px, RECIPE.patch_px, "cpu")
    augmented = draw(sampler, replace(RECIPE, batch_size=_AUGMENTED_PATCHES))
    rgb = torch.cat([sampler.draw(_PLAIN_PATCHES).rgb, augmented.rgb])
    return list((rgb * 255).byte().permute(0, 2, 3, 1).contiguous().numpy())
