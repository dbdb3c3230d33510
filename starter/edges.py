"""Give patches the edges that biopsies and pictures have. Each function changes them in place."""

import math

import torch
from torch import Tensor

from nephroloop.training.randomness import clouds, sometimes, uniform
from starter.glomeruli.labels import BACKGROUND, only
from starter.sampler import Patches

_GLASS = only(BACKGROUND)
"""What glass rules out, in a layer of two classes."""


def cut_like_a_needle(patches: Patches, glass: int = _GLASS) -> None:
    rgb = patches.rgb
    distance = _distance_along(rgb, uniform(rgb, 0, 2 * math.pi)) + 0.03 * clouds(rgb, 14)
    _blank(patches, distance > uniform(rgb, 0.05, 0.45), uniform(rgb, 0.88, 0.98), glass)


def crop_like_a_picture(patches: Patches, glass: int = _GLASS) -> None:
    """A slide is read as white beyond its edges, however dim it is. Scanners leave black."""
    rgb = patches.rgb
    for chance in (1, 0.4):
        distance = _distance_along(rgb, uniform(rgb, 0, 4).floor() * math.pi / 2)
        is_outside = distance * sometimes(rgb, chance) > uniform(rgb, 0.05, 0.45)
        _blank(patches, is_outside, sometimes(rgb, 0.9), glass)


def _distance_along(rgb: Tensor, angle: Tensor) -> Tensor:
    """From the patch's centre, in shares of its side."""
    line = torch.linspace(-0.5, 0.5, rgb.shape[-1], device=rgb.device)
    return line * angle.cos() + line[:, None] * angle.sin()


def _blank(patches: Patches, is_outside: Tensor, shade: Tensor, glass: int) -> None:
    patches.rgb.copy_(torch.where(is_outside, shade, patches.rgb))
    patches.ruled_out.masked_fill_(is_outside[:, 0], glass)
