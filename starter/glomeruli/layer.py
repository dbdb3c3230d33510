"""Make the Glomeruli layer: rasters, training, the int8 form and the card."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.data import write_manifest
from nephroloop import evaluate, load_model
from nephroloop.annotations.classes import GLOMERULI, TUBULES
from nephroloop.datasets.labelled_slides import TRAIN, VALIDATION
from nephroloop.models.card import LayerCard, LayerKind, Thresholds, TrainingRecord
from nephroloop.models.compiler import compile_layer
from nephroloop.models.model import LayerModel, new_model
from nephroloop.models.network import Network
from nephroloop.training.device import torch_device
from starter.glomeruli.data import CLASSES, make_rasters
from starter.glomeruli.training import Recipe, draw, find_tubules, train
from starter.rasters import Raster
from starter.sampler import DeviceSampler
from starter.sources import UNCHECKED, training_images, with_images
from starter.trainer import average_with, round_kernels

RECIPE = Recipe()
CARD = LayerCard(
    GLOMERULI,
    CLASSES,
    3.0,  # Within the scales that it trains at. It is as accurate as at 2.5, and a third faster.
    "unet-lite",
    "resnet18.a1_in1k",
    min_area_um2=1500,  # As in Ginley et al. 2021.
    kind=LayerKind.INSTANCES,
    thresholds=Thresholds(proposed=(0.75, 0.85), certain=0.9),  # Chosen on the held-out fields.
)

_PLAIN_PATCHES, _AUGMENTED_PATCHES = 48, 16
_LABEL_SOURCES = (
    "sections: HuBMAP's outlines of non-sclerotic glomeruli",
    "fields: the data set's own masks of normal and sclerotic glomeruli",
    f"all other glomeruli, and that the rest holds none: {UNCHECKED}",
    "synthetic tissue",
)


def train_layer(data: Path) -> LayerModel:
    """Train the starter's own Glomeruli layer further, on a GPU if there is one."""
    device = torch_device("auto")
    rasters = make_rasters([image for image in training_images(data) if image.split == TRAIN], data)
    parent, guide = load_model().select([GLOMERULI, TUBULES])
    network, tubules = (Network.load(layer).to(device) for layer in (parent, guide))
    guides = [find_tubules(tubules, raster) for raster in rasters]
    network.freeze_stem()
    torch.manual_seed(0)
    start = time.monotonic()
    network, steps = train(network, rasters, guides, RECIPE)
    average_with(network, Network.load(parent).to(device))
    past = parent.card.training
    minutes = round(past.minutes + (time.monotonic() - start) / 60, 2)
    run = TrainingRecord(steps=past.steps + steps, minutes=minutes, device=device)
    return finish(network, rasters, data, run)


def finish(
    network: Network, rasters: Sequence[Raster], data: Path, run: TrainingRecord
) -> LayerModel:
    """Compile a trained network. The card gets the int8 form's Dice on the held-out fields."""
    images = training_images(data)
    round_kernels(network)
    layer = compile_layer(CARD, network, _calibration_patches(rasters), is_rounded=True)
    with tempfile.TemporaryDirectory() as folder:
        held_out = write_manifest([image for image in images if image.split == VALIDATION], folder)
        figures = evaluate(held_out, model=new_model("new", [layer], None), device="cpu")
    classes = figures["layers"][GLOMERULI]["pooled"]["classes"]
    record = replace(
        with_images(run, images),
        label_sources=_LABEL_SOURCES,
        validation_dice={name: own["dice"] for name, own in classes.items()},
    )
    return replace(layer, card=replace(CARD, training=record))


def _calibration_patches(rasters: Sequence[Raster]) -> list[np.ndarray]:
    """A few are augmented, to give int8 the range for every stain. More would coarsen it."""
    torch.manual_seed(0)
    no_tubules = [torch.zeros(1, dtype=torch.uint8).expand(*r.ruled_out.shape, 1) for r in rasters]
    sampler = DeviceSampler(rasters, CARD.um_per_px, RECIPE.patch_px, "cpu", guides=no_tubules)
    augmented = draw(sampler, replace(RECIPE, batch_size=_AUGMENTED_PATCHES))
    rgb = torch.cat([sampler.draw(_PLAIN_PATCHES).rgb, augmented.rgb])
    return list((rgb * 255).byte().permute(0, 2, 3, 1).contiguous().numpy())
