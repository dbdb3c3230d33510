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
from starter.glomeruli.data import CLASSES, make_rasters
from starter.glomeruli.training import Recipe, draw, find_tubules, train
from starter.rasters import Raster, load_rasters, save_rasters
from starter.sampler import DeviceSampler
from starter.sources import UNCHECKED, training_images, with_images

RECIPE = Recipe()
CARD = LayerCard(
    GLOMERULI,
    CLASSES,
    RECIPE.um_per_px,
    "unet-lite",
    "resnet18.a1_in1k",
    min_area_um2=1500,  # As in Ginley et al. 2021.
    kind=LayerKind.INSTANCES,
    thresholds=Thresholds(proposed=(0.75, 0.75)),
)

_WEBP_QUALITY = 70
_CALIBRATION_PATCHES = 64
_LABEL_SOURCES = (
    "sections: HuBMAP's outlines of non-sclerotic glomeruli",
    "fields: the data set's own masks of normal and sclerotic glomeruli",
    f"all other glomeruli, and that the rest holds none: {UNCHECKED}",
    "synthetic tissue",
)


def train_layer(data: Path) -> LayerModel:
    """From ImageNet's weights, on a GPU if there is one."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    rasters = packed_rasters(data)
    tubules = Network.load(load_model().select([TUBULES])[0]).to(device)
    guides = [find_tubules(tubules, raster) for raster in rasters]
    torch.manual_seed(0)
    start = time.monotonic()
    network, steps = train(Network(CARD, pretrained=True).to(device), rasters, guides, RECIPE)
    minutes = round((time.monotonic() - start) / 60, 2)
    return finish(
        network, rasters, data, TrainingRecord(steps=steps, minutes=minutes, device=device)
    )


def packed_rasters(data: Path) -> list[Raster]:
    """They pass through their packed form, so that every machine trains on the same pixels."""
    images = [image for image in training_images(data) if image.split == TRAIN]
    with tempfile.TemporaryDirectory() as folder:
        save_rasters(path := Path(folder, "rasters.zip"), make_rasters(images, data), _WEBP_QUALITY)
        return load_rasters(path)


def finish(
    network: Network, rasters: Sequence[Raster], data: Path, run: TrainingRecord
) -> LayerModel:
    """Compile a trained network. The card gets the int8 form's Dice on the held-out fields."""
    images = training_images(data)
    layer = compile_layer(CARD, network, _calibration_patches(rasters))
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
    """Augmented as in training, so that int8 has the range for every stain."""
    torch.manual_seed(0)
    no_tubules = [torch.zeros(1, dtype=torch.uint8).expand(*r.ruled_out.shape, 1) for r in rasters]
    sampler = DeviceSampler(rasters, CARD.um_per_px, RECIPE.patch_px, "cpu", guides=no_tubules)
    rgb = draw(sampler, replace(RECIPE, batch_size=_CALIBRATION_PATCHES)).rgb
    return list((rgb * 255).byte().permute(0, 2, 3, 1).contiguous().numpy())
