import numpy as np
import shapely
import torch

from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.models.card import LayerCard
from nephroloop.training.augmentation import augment
from nephroloop.training.loss import partial_loss
from nephroloop.training.patches import PatchSampler
from nephroloop.training.rasters import make_raster
from nephroloop.training.recipes import FINE_TUNING
from tests.helpers import filled, slide_of

CARD = LayerCard("Glomeruli", ("glomerulus", "sclerotic glomerulus"), 3, "", "")


def gradient(ruled_out):
    logits = torch.zeros(len(ruled_out), 3, *ruled_out.shape[1:], requires_grad=True)
    partial_loss(logits, ruled_out)[0].backward()
    return logits.grad


def test_there_is_no_loss_outside_a_reviewed_box():
    shapes = (
        Shape(shapely.box(0, 0, 60, 128), "reviewed"),
        Shape(shapely.box(10, 10, 40, 40), "glomerulus"),
        Shape(shapely.box(80, 10, 120, 40), "glomerulus"),
    )
    slide = slide_of(filled(128, 128), 3)
    raster = make_raster(slide, [truth_of(Layer("Glomeruli", shapes), slide)], CARD)
    pull = gradient(torch.from_numpy(raster.ruled_out.astype(np.int16))[None]).abs().sum(1)[0]
    assert (pull[:, :60] > 0).all()
    assert (pull[:, 60:] == 0).all()


def test_a_pixel_that_is_only_not_one_class_is_pushed_to_neither_of_the_others():
    background, normal, sclerotic = gradient(torch.full((1, 4, 4), 0b010, dtype=torch.int16))[
        0, :, 0, 0
    ]
    assert normal > 0 > background == sclerotic


def test_a_patchs_labels_stay_on_its_pixels_at_every_angle_and_scale():
    pixels = filled(400, 400)
    pixels[150:230, 100:220] = (90, 20, 90)
    slide = slide_of(pixels, 3)
    layer = Layer("Glomeruli", (Shape(shapely.box(100, 150, 220, 230), "glomerulus"),))
    raster = make_raster(slide, [truth_of(layer, slide)], CARD)
    batch = PatchSampler([raster], ["a"], CARD, FINE_TUNING, 0).draw(64)
    dark = (np.abs(batch.pixels[..., 0].astype(int) - 90) < 55) & (batch.pixels[..., 1] < 70)
    labelled = batch.ruled_out == 0b101
    assert 2 * (dark & labelled).sum() / (dark.sum() + labelled.sum()) > 0.99


def test_augmentation_gives_each_patch_its_own_valid_colours():
    torch.manual_seed(0)
    rgb = torch.from_numpy(filled(32, 32)).permute(2, 0, 1).expand(200, 3, 32, 32) / 255
    changed = augment(rgb, torch.zeros(200, 32, 32, dtype=torch.int16))
    assert 0 <= changed.min() <= changed.max() <= 1
    assert changed.mean((2, 3)).std(0).min() > 0.05


def test_a_patch_that_is_right_to_the_pixel_has_a_loss_of_zero_and_not_less():
    logits = torch.tensor([50.0, -50.0]).reshape(1, 2, 1, 1)
    assert partial_loss(logits, torch.full((1, 1, 1), 0b10))[1].item() == 0
