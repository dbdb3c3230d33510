"""Train the Tubules network from rasters."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from nephroloop.models.network import Network
from nephroloop.training.augmentation import blur, photograph, recolour
from nephroloop.training.loss import partial_loss
from nephroloop.training.randomness import clouds, constant, sometimes, uniform
from nephroloop.training.special_stains import restain, unmix
from starter.edges import crop_like_a_picture, cut_like_a_needle
from starter.rasters import Raster
from starter.sampler import DeviceSampler, Patches
from starter.trainer import Schedule, fit
from starter.tubules.labels import BETWEEN, CLASSES, DISTAL, PROXIMAL, RULED_OUT

_NOT_PROXIMAL = 1 | 2 << CLASSES.index(PROXIMAL)
"""The bits of a tubule of any other kind."""
_HAEMATOXYLIN_AND_EOSIN = (1.0, 1.35, 0.6), (0.17, 0.8, 0.42)
"""Their optical densities in red, green and blue."""
_PROXIMAL_LEAD = math.log(2)
"""Proximal tubules are about twice as large. Given this start, the network does not learn it."""


@dataclass(frozen=True)
class Recipe:
    """Each share is of a batch's patches."""

    schedule: Schedule = Schedule(steps=2600, learning_rate=5e-4)
    um_per_px: float = 1.3
    """Coarser than the layer runs at, since tubules are wider in these slides than in a biopsy."""
    patch_px: int = 128
    batch_size: int = 10
    scale_range: float = 1.8
    stretch_range: float = 1.3
    closed_share: float = 0.35
    inflamed_share: float = 0.5
    shaded_share: float = 0.5
    restained_share: float = 0.42
    eosin_share: float = 0.2
    cut_share: float = 0.2
    photo_share: float = 0.1


def train(network: Network, rasters: Sequence[Raster], recipe: Recipe) -> tuple[Network, int]:
    """The trained network and its steps."""
    device = network.mean.device.type
    sampler = DeviceSampler(
        rasters,
        recipe.um_per_px,
        recipe.patch_px,
        device,
        recipe.scale_range,
        stretch_range=recipe.stretch_range,
    )

    lead = torch.zeros(1 + len(CLASSES), 1, 1, device=device)
    lead[1 + CLASSES.index(PROXIMAL)] = _PROXIMAL_LEAD

    def next_loss(forward: Callable[[Tensor], Tensor]) -> Tensor:
        patches = draw(sampler, recipe)
        logits, ruled_out = forward(patches.rgb).contiguous(), patches.ruled_out
        # Outlines are judged at every pixel. Kinds change slowly, so a quarter of them will do.
        either = torch.stack([logits[:, 0], logits[:, 1:].logsumexp(1)], 1)
        is_between = ruled_out == RULED_OUT[BETWEEN]
        of_outlines, patch_losses = partial_loss(either, (ruled_out & 1) + 2 * is_between)
        of_kinds, _ = partial_loss(logits[..., ::2, ::2] + lead, ruled_out[:, ::2, ::2])
        # A narrow tubule counts as much as a wide one, though it has few pixels.
        is_narrow = (ruled_out & _NOT_PROXIMAL) == _NOT_PROXIMAL
        missed = functional.softplus(either[:, 0] - either[:, 1]) * is_narrow
        sampler.remember(patches.anchors, patch_losses)
        return of_outlines + of_kinds + 1.4 * missed.mean()

    return fit(network, next_loss, recipe.schedule)


def draw(sampler: DeviceSampler, recipe: Recipe) -> Patches:
    """One augmented batch."""
    patches = sampler.draw(recipe.batch_size, off_centre=0.1)
    closed, inflamed, shaded, restained = (torch.randperm(recipe.batch_size) for _ in range(4))
    for share, order, change in (
        (recipe.closed_share, closed, _close_lumens),
        (recipe.inflamed_share, inflamed, add_lymphocytes),
        (recipe.restained_share, restained, _restain),
        (recipe.eosin_share, restained.flip(0), _fade_membranes),
        (recipe.shaded_share, shaded, _shade),
    ):
        chosen = order[: round(share * recipe.batch_size)]
        patches.rgb[chosen] = change(patches.rgb[chosen], patches.ruled_out[chosen, None])
    patches.change(recipe.cut_share / 2, lambda own: cut_like_a_needle(own, RULED_OUT[BETWEEN]))
    patches.rgb.copy_(photograph(recolour(patches.rgb, 0.65), recipe.photo_share))
    patches.change(recipe.cut_share, lambda own: crop_like_a_picture(own, RULED_OUT[BETWEEN]))
    return patches


def _close_lumens(rgb: Tensor, labels: Tensor) -> Tensor:
    """Fill lumens with cytoplasm, but for slits. Tubules collapse in a needle biopsy."""
    density = -rgb.clamp(min=0.02).log()
    proximal, distal = ((labels == RULED_OUT[kind]).float() for kind in (PROXIMAL, DISTAL))
    tubules = (labels & 1) * (density[:, 1:2] > 0.3)
    cytoplasm = ((density * tubules).sum((2, 3), keepdim=True) + 5) / (
        tubules.sum((2, 3), keepdim=True) + 10
    )
    grain = (blur(torch.randn_like(proximal)) * uniform(rgb, 0.1, 0.5)).exp()
    depth = uniform(rgb, 0.75, 1.15) * proximal + uniform(rgb, 0.2, 1) * distal
    is_deep = functional.avg_pool2d(proximal + distal, 11, 1, 5) > 0.97
    slits = is_deep * (1 - clouds(rgb, 20).abs() / uniform(rgb, 0.01, 0.15)).clamp(min=0)
    return (-torch.maximum(density, cytoplasm * grain * depth * (1 - slits))).exp()


def add_lymphocytes(rgb: Tensor, labels: Tensor) -> Tensor:
    """Put clusters of lymphocytes in the interstitium. They pass for small tubules in H&E."""
    density = -rgb.clamp(min=0.02).log()
    is_stroma = (labels == RULED_OUT[BETWEEN]) & (blur(density[:, 1:2]) > 0.25)
    room = functional.avg_pool2d(is_stroma.float(), 5, 1, 2) > 0.9
    clusters = room & (clouds(rgb, 12) > uniform(rgb, -0.3, 0.5))
    centres = clusters & (torch.rand_like(density[:, :1]) < uniform(rgb, 0.015, 0.04))
    nuclei = (blur(blur(centres.float())) * uniform(rgb, 18, 34) - 0.45).clamp(0, 1)
    halos = (2 * blur(blur(nuclei))).clamp(max=1) * uniform(rgb, 0, 0.7)
    colour = constant(_HAEMATOXYLIN_AND_EOSIN, rgb.device)[0, :, None, None]
    return (-torch.lerp(density * (1 - halos), colour * uniform(rgb, 0.8, 1.6), nuclei)).exp()


def _shade(rgb: Tensor, labels: Tensor) -> Tensor:
    """Deepen or pale the tubules against the interstitium, whose contrast differs between labs.

    Proximal tubules are mostly the deepest, since their cells are full of mitochondria.
    """
    tubules, proximal = _tubules(labels), blur((labels == RULED_OUT[PROXIMAL]).float())
    gain = (tubules - 0.5) * uniform(rgb, -0.35, 0.5) + proximal * uniform(rgb, -0.12, 0.4)
    return rgb.clamp(min=0.02) ** (gain * _is_mostly_labelled(labels)).exp()


def _restain(rgb: Tensor, labels: Tensor) -> Tensor:
    """Tubules are cytoplasm, and what lies around them is matrix."""
    tubules = _tubules(labels)
    hint = torch.lerp(uniform(rgb, -0.2, 0.9), uniform(rgb, -1.2, -0.3), tubules)
    hint = hint + (4 * tubules * (1 - tubules)) ** 2 * uniform(rgb, 0, 1)
    restained = restain(rgb, hint * sometimes(rgb, 0.85) * _is_mostly_labelled(labels))
    return restained ** uniform(rgb, 0.9, 1.9)  # Special stains are often deep.


def _fade_membranes(rgb: Tensor, labels: Tensor) -> Tensor:
    """Restain as H&E, which shows a basement membrane no deeper than the cells beside it."""
    nuclei, pink = unmix(rgb)
    cores = (labels & 1).float()
    outside = (1 - blur(cores)) * _is_mostly_labelled(labels)
    ceiling = torch.lerp(uniform(rgb, 1.1, 1.7), uniform(rgb, 0.55, 1.15), outside)
    grain = (blur(torch.randn_like(pink)) * uniform(rgb, 0.1, 0.5)).exp()
    pink = ceiling * grain * (pink * uniform(rgb, 1, 2) / ceiling).tanh()
    parts = torch.cat([nuclei * uniform(rgb, 0.45, 1.2), pink * uniform(rgb, 0.5, 1.7)], 1)
    stains = constant(_HAEMATOXYLIN_AND_EOSIN, rgb.device) + uniform(rgb, -0.12, 0.12, 2, 3)
    return (-torch.einsum("bphw,bpc->bchw", parts, stains)).exp() * uniform(rgb, 0.9, 1)


def _tubules(labels: Tensor) -> Tensor:
    """Their cores, grown back to about the basement membrane."""
    return blur(functional.max_pool2d((labels & 1).float(), 3, 1, 1))


def _is_mostly_labelled(labels: Tensor) -> Tensor:
    """Elsewhere, a change that follows the labels would give away which tubules have one."""
    return (labels != 0).float().mean((2, 3), keepdim=True) > 0.6
