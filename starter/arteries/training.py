"""Train the networks that find vessels and their lumens."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nephroloop.models.network import Network
from nephroloop.models.runtime import Runtime
from nephroloop.training.augmentation import blur, photograph, recolour, stain_unevenly
from nephroloop.training.loss import partial_loss
from nephroloop.training.randomness import clouds, sometimes, uniform
from nephroloop.training.special_stains import restain
from starter.arteries.data import ARTERIOLE, ARTERY, LOOK_ALIKE, Site
from starter.edges import crop_like_a_picture, cut_like_a_needle
from starter.glomeruli import lesions
from starter.sampler import DeviceSampler, Patches
from starter.trainer import Schedule, fit


@dataclass(frozen=True)
class Recipe:
    """Each share is of a batch's patches."""

    schedule: Schedule
    um_per_px: float
    patch_px: int
    scale_range: float
    batch_size: int = 16
    pasted_share: float = 0
    cut_share: float = 0
    restained_share: float = 0.6
    photo_share: float = 0.15


def train(network: Network, sampler: DeviceSampler, recipe: Recipe) -> tuple[Network, int]:
    """The trained network and its steps. The sampler's guide is from `find_cytoplasm`."""

    def next_loss(forward: Callable[[Tensor], Tensor]) -> Tensor:
        patches = draw(sampler, recipe)
        loss, patch_losses = partial_loss(forward(patches.rgb), patches.ruled_out)
        sampler.remember(patches.anchors, patch_losses)
        return loss

    return fit(network, next_loss, recipe.schedule)


def find_cytoplasm(tubules: Runtime, site: Site) -> Tensor:
    """uint8 (height, width, 1), to guide restaining: 255 in tubules, and half that in vessels."""
    pixels = site.vessels.pixels
    height, width = pixels.shape[:2]
    padded = np.pad(pixels, ((0, -height % 32), (0, -width % 32), (0, 0)), "edge")
    found = tubules.predict(padded).sum(0).clip(max=255)[:height, :width]
    guide = np.where(site.vessels.ruled_out & 1, 128, found)
    return torch.from_numpy(guide.astype(np.uint8))[..., None]


def draw(sampler: DeviceSampler, recipe: Recipe) -> Patches:
    """One augmented batch."""
    patches = sampler.draw(recipe.batch_size)

    def paste(hosts: Patches) -> None:
        kinds = ARTERIOLE if torch.rand(()) < 0.7 else ARTERY, LOOK_ALIKE
        lesions.paste(hosts, *(sampler.draw(len(hosts.rgb), kind, 0.25) for kind in kinds))

    patches.change(recipe.pasted_share, paste)
    patches.change(recipe.cut_share, cut_like_a_needle)
    patches.rgb.copy_(stain_unevenly(patches.rgb, torch.zeros_like(patches.guides)))
    patches.change(recipe.restained_share, _restain)
    patches.rgb.copy_(photograph(recolour(patches.rgb, 0.6), recipe.photo_share))
    patches.change(recipe.cut_share, crop_like_a_picture)
    return patches


def _restain(patches: Patches) -> None:
    """Tubules are cytoplasm, and what lies between them is matrix.

    A vessel's wall is anything from muscle, which trichrome stains like a tubule, to scar.
    """
    rgb, guide = patches.rgb, patches.guides
    walls = blur(blur(((guide - 0.5).abs() < 0.02).float()))
    hint = torch.lerp(uniform(rgb, -0.1, 0.9), uniform(rgb, -1, -0.2), guide)
    membranes = 4 * (rims := blur(guide)) * (1 - rims)
    hint = hint + membranes**2 * uniform(rgb, 0, 0.8)
    muscle = uniform(rgb, -1, 0.4) + clouds(rgb, 12) * uniform(rgb, 0, 0.6)
    rgb.copy_(restain(rgb, torch.lerp(hint, muscle, walls) * sometimes(rgb, 0.7)))
