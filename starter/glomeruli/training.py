"""Train the Glomeruli network from rasters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from nephroloop.models.network import Network
from nephroloop.training.augmentation import blur, photograph, recolour, stain_unevenly
from nephroloop.training.device import autocast
from nephroloop.training.loss import partial_loss
from nephroloop.training.randomness import sometimes, uniform
from nephroloop.training.special_stains import restain
from starter.edges import crop_like_a_picture, cut_like_a_needle
from starter.glomeruli import lesions
from starter.glomeruli.labels import GLOMERULUS, LOOK_ALIKE, SCLEROTIC, only
from starter.rasters import Raster
from starter.sampler import DeviceSampler, Patches
from starter.trainer import Schedule, fit

_TUBULES_UM_PER_PX = 1.5
_TILE_PX = 1024
_GLASS = 0.85


@dataclass(frozen=True)
class Recipe:
    """Each share is of a batch's patches."""

    schedule: Schedule = Schedule(steps=7500, learning_rate=9e-4)
    um_per_px: float = 2.5
    patch_px: int = 160
    batch_size: int = 12
    scale_range: float = 1.7
    pasted_share: float = 0.19
    solid_share: float = 0.2
    crescent_share: float = 0.15
    cast_share: float = 0.25
    dilated_share: float = 0.3
    restained_share: float = 0.55
    photo_share: float = 0.4


def train(
    network: Network, rasters: Sequence[Raster], tubules: Sequence[Tensor], recipe: Recipe
) -> tuple[Network, int]:
    """The trained network and its steps. `tubules` are from `find_tubules`."""
    device = network.mean.device.type
    sampler = DeviceSampler(
        rasters, recipe.um_per_px, recipe.patch_px, device, recipe.scale_range, tubules
    )

    def next_loss(forward: Callable[[Tensor], Tensor]) -> Tensor:
        patches = draw(sampler, recipe)
        loss, patch_losses = partial_loss(forward(patches.rgb), patches.ruled_out)
        sampler.remember(patches.anchors, patch_losses)
        return loss

    return fit(network, next_loss, recipe.schedule)


@torch.no_grad()
def find_tubules(network: Network, raster: Raster) -> Tensor:
    """The Tubules layer's probability, uint8 (height, width, 1). It guides casts and restaining."""
    device, zoom = network.mean.device.type, raster.um_per_px / _TUBULES_UM_PER_PX

    def predict(tile: Tensor) -> Tensor:
        """Tiles are padded to a few sizes, since a GPU prepares itself anew for each."""
        height, width = tile.shape[2:]
        if tile.amin() > _GLASS:
            return torch.zeros_like(tile[:, :1])
        padded = functional.pad(tile, (0, -width % 256, 0, -height % 256), value=1)
        with autocast(device):
            logits = network(padded.contiguous(memory_format=torch.channels_last))
        return 1 - logits.float().softmax(1)[:, :1, :height, :width]

    pixels = torch.from_numpy(raster.pixels).to(device).permute(2, 0, 1)[None] / 255
    rows = functional.interpolate(pixels, scale_factor=zoom, mode="bilinear").split(_TILE_PX, 2)
    whole = torch.cat([torch.cat([*map(predict, row.split(_TILE_PX, 3))], 3) for row in rows], 2)
    return (255 * functional.interpolate(whole, pixels.shape[2:])).byte()[0, 0, ..., None]


def draw(sampler: DeviceSampler, recipe: Recipe) -> Patches:
    """One augmented batch."""
    patches = sampler.draw(recipe.batch_size)

    def paste(hosts: Patches, kind: int) -> None:
        donors, decoys = (sampler.draw(len(hosts.rgb), k, 0.12) for k in (kind, LOOK_ALIKE))
        lesions.paste(hosts, donors, decoys)

    kind = SCLEROTIC if torch.rand(()) < 0.7 else GLOMERULUS
    patches.change(recipe.pasted_share, lambda hosts: paste(hosts, kind))
    patches.change(recipe.solid_share, lesions.solidify_tufts)
    patches.change(recipe.crescent_share, lesions.add_crescents)
    patches.change(recipe.cast_share, lesions.add_casts)
    patches.change(recipe.dilated_share, lesions.add_dilated_tubules)
    patches.change(0.15, cut_like_a_needle)
    patches.rgb.copy_(stain_unevenly(patches.rgb, (patches.ruled_out[:, None] & 1).float()))
    patches.change(recipe.restained_share, _restain)
    patches.rgb.copy_(photograph(recolour(patches.rgb, 0.6), recipe.photo_share))
    patches.change(0.25, crop_like_a_picture)
    return patches


def _restain(patches: Patches) -> None:
    """Tubules are cytoplasm, and what lies around them and around glomeruli is matrix."""
    rgb, tubules, labels = patches.rgb, patches.guides, patches.ruled_out[:, None]
    tufts, scars = (blur((labels == only(kind)).float()) for kind in (GLOMERULUS, SCLEROTIC))
    hint = torch.lerp(uniform(rgb, -0.2, 0.8), uniform(rgb, -1, -0.2), tubules)
    hint = torch.lerp(hint, uniform(rgb, -0.5, 0.5), tufts)
    hint = torch.lerp(hint, uniform(rgb, -0.1, 0.8), scars)
    membranes = 4 * (rims := blur(torch.maximum(tubules, tufts))) * (1 - rims)
    hint = hint + membranes**2 * uniform(rgb, 0, 1)
    rgb.copy_(restain(rgb, hint * sometimes(rgb, 0.75)))
