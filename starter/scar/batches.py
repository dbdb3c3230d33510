"""Change patches of cortex in ways that leave their labels known. It runs on the batch's device.

RGB is from 0 to 1 (batch, 3, side, side), and every mask is (batch, 1, side, side).
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from nephroloop.training.augmentation import photograph, recolour
from nephroloop.training.randomness import clouds, sometimes, uniform
from nephroloop.training.special_stains import restain


class Tissue(NamedTuple):
    rgb: Tensor
    ifta: Tensor
    tubules: Tensor
    agreement: Tensor
    """See `Example`."""
    known: Tensor
    """1 where the pixel counts in the loss."""


def lose_tubules(host: Tissue, lots: Tensor, scar: Tissue) -> Tissue:
    """Put scar in place of some tubules and the space between them.

    The slides hold mostly healthy cortex and end-stage scar, and biopsies all that lies between.
    `lots` gives each tubule of `host` one random number from 0 to 1.
    """
    kept = functional.max_pool2d(host.tubules, 3, 1, 1) * (lots > uniform(lots, 0.1, 0.7))
    zone = (4 * (clouds(lots, 3) + uniform(lots, -0.2, 1))).clamp(0, 1)
    density, usual = (-own.rgb.clamp(min=0.02).log() for own in (scar, host))
    is_tissue = _smooth(usual[:, 1:2], 9) > 0.22
    lost = zone * (host.agreement > 0.5) * host.known * scar.known * is_tissue * (1 - kept)
    depth = _mean(usual, host.known) / _mean(density, scar.known).clamp(min=0.05)
    filling = (-density * depth * uniform(lots, 0.55, 1.25)).exp()
    is_wide = (5 * (_smooth(lost, 7) - 0.4)).clamp(0, 1)  # A thin strand is normal interstitium.
    return Tissue(
        torch.lerp(host.rgb, filling, lost),
        torch.lerp(host.ifta, scar.ifta, is_wide * lost),
        torch.lerp(host.tubules, scar.tubules, lost),
        host.agreement,
        host.known,
    )


def cut_needle(tissue: Tissue, um_per_px: float, share: float) -> Tissue:
    """Leave a ragged strip of a `share` of the patches on glass, as narrow as a biopsy can be."""
    rgb = tissue.rgb
    line = (torch.arange(rgb.shape[-1], device=rgb.device) - rgb.shape[-1] / 2) * um_per_px
    angle, half_width = uniform(rgb, 0, 2 * math.pi), uniform(rgb, 200, 550)
    across = line * angle.cos() + line[:, None] * angle.sin() + uniform(rgb, 0, 1) * half_width
    across = across + 50 * clouds(rgb, 4) + uniform(rgb, 0, 20) * clouds(rgb, 20)
    glass = ((across.abs() - half_width) / um_per_px).clamp(0, 1) * sometimes(rgb, share)
    kept = 1 - glass
    rgb = torch.lerp(rgb, uniform(rgb, 0.92, 0.97).expand_as(rgb), glass)
    return Tissue(rgb, *(plane * kept for plane in tissue[1:]))


def in_any_stain(tissue: Tissue) -> Tensor:
    """The patches as another lab might have stained them, and scanned or photographed them."""
    rgb, tubules = tissue.rgb, tissue.tubules
    grown = functional.max_pool2d(tubules, 3, 1, 1)
    membranes, stroma = grown - tubules, (1 - grown) * tissue.ifta
    # Membranes are dark in PAS and silver, or white where tubules have shrunk away from them.
    # Stroma is paler than tubules in one lab and darker in the next.
    gain = membranes * uniform(rgb, -0.6, 1.4) * sometimes(rgb, 0.5)
    gain = gain + stroma * uniform(rgb, -0.6, 0.4) * sometimes(rgb, 0.5)
    gain = gain + tubules * uniform(rgb, -0.35, 0.5) * sometimes(rgb, 0.5)
    rgb = rgb.clamp(0.02, 1) ** (1 + gain)
    between = (_smooth(tubules, 9) * 3).clamp(max=1) * (1 - tubules)
    matrix = torch.maximum(between, stroma * uniform(rgb, 0.4, 1))
    hint = (1.5 * matrix - 0.5 - 0.5 * tubules) * uniform(rgb, 0.1, 1.5)
    half = torch.randperm(len(rgb), device=rgb.device)[: len(rgb) // 2]
    rgb[half] = restain(rgb[half], hint[half])
    rgb = recolour(rgb, 0.7)
    eighth = torch.randperm(len(rgb), device=rgb.device)[: len(rgb) // 8]
    rgb[eighth] = photograph(rgb[eighth], 1)
    return rgb.clamp(min=1e-3) ** (1 + uniform(rgb, 0, 1.2) * sometimes(rgb, 0.2))


def loosen(tissue: Tissue, share: float) -> Tissue:
    """Open small clefts between the tubules of a `share` of the patches, as oedema does."""
    rgb = tissue.rgb
    field = clouds(rgb, rgb.shape[-1] // 4) + 0.6 * clouds(rgb, rgb.shape[-1] // 8)
    clefts = (3 * (field - uniform(rgb, 0.1, 0.7))).clamp(0, 1) * uniform(rgb, 0.6, 0.95)
    clefts = clefts * (1 - tissue.tubules) * (0.3 + 0.7 * tissue.ifta) * sometimes(rgb, share)
    return tissue._replace(rgb=torch.lerp(rgb, rgb.clamp(min=0.94), clefts))


def vary_contrast(rgb: Tensor, most: float) -> Tensor:
    """Up to `most` times flatter or crisper, since the slides' scar is flatter than biopsies'."""
    coarse = functional.interpolate(functional.avg_pool2d(rgb, 8), rgb.shape[2:], mode="bilinear")
    return torch.lerp(coarse, rgb, most ** uniform(rgb, -1, 1)).clamp(0, 1)


def _smooth(mask: Tensor, side: int) -> Tensor:
    for window in ((side, 1), (1, side)):
        padding = window[0] // 2, window[1] // 2
        mask = functional.avg_pool2d(mask, window, 1, padding, count_include_pad=False)
    return mask


def _mean(planes: Tensor, weights: Tensor) -> Tensor:
    return (planes * weights).sum((2, 3), keepdim=True) / (weights.sum((2, 3), keepdim=True) + 1)
