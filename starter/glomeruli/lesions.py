"""Paint into real tissue what the training slides lack: solid tufts, crescents and casts.

Each function changes patches in place. They work in optical density, and take their colours from
the patch itself, so they suit any stain.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from nephroloop.training.augmentation import blur
from nephroloop.training.randomness import clouds, constant, sometimes, uniform
from starter.glomeruli.labels import BACKGROUND, GLOMERULUS, only
from starter.sampler import Patches

_HAEMATOXYLIN = (0.9, 1.0, 0.4)


def paste(hosts: Patches, donors: Patches, decoys: Patches) -> None:
    """Copy the donors' objects into the hosts' background, so that the setting does not decide.

    A third are filled from the decoys and stay background, so that a seam says nothing either.
    """
    objects = (donors.ruled_out[:, None] & 1).float()
    line = torch.linspace(-1, 1, objects.shape[-1], device=objects.device)
    mask = objects * (line**2 + line[:, None] ** 2 < 0.7)
    is_taken = mask * (hosts.ruled_out[:, None] != only(BACKGROUND))
    mask = mask * (is_taken.sum((2, 3), keepdim=True) == 0)
    is_decoy = sometimes(mask, 0.3)
    own, around = _density(torch.lerp(donors.rgb, decoys.rgb, is_decoy)), _density(hosts.rgb)
    mean = _mean_in(own, mask)
    wanted = _mean_in(around, _is_stained(around)) * uniform(mask, 0.7, 1.6)
    restained = wanted + (own - mean) * (wanted / mean) ** uniform(mask, 0.2, 1)
    weight = (2 * blur(blur(mask)) - 1).clamp(0, 1)
    hosts.rgb.lerp_((-restained.clamp(min=0.03)).exp(), weight)
    hosts.guides.lerp_(torch.lerp(donors.guides, decoys.guides, is_decoy), weight)
    is_object = (mask * (1 - is_decoy))[:, 0] > 0
    hosts.ruled_out.copy_(torch.where(is_object, donors.ruled_out, hosts.ruled_out))


def solidify_tufts(patches: Patches) -> None:
    """Close the capillaries and Bowman's space, all over or in part, and add nodules of matrix.

    The nuclei stay, and some are added. They are what tells such a tuft from a sclerotic one.
    """
    density, inside = _density(patches.rgb), _glomeruli(patches)
    matrix = _mean_in(density, inside * _is_stained(density)) * _grain(density)
    share = torch.sigmoid(8 * (clouds(density, 7) + uniform(density, -0.2, 1.2)))
    closed = torch.maximum(density, matrix * uniform(density, 0.55, 1.15))
    nodules = torch.sigmoid(12 * (clouds(density, 16) - uniform(density, 0, 1.3)))
    closed = torch.lerp(closed, matrix * uniform(density, 0.9, 1.6), nodules)
    closed = closed + _nuclei(density) * sometimes(density, 0.5)
    depth = (_smooth(inside, 3) - uniform(density, 0.5, 0.85)).mul(7).clamp(0, 1)
    patches.rgb.copy_((-torch.lerp(density, closed, depth * share)).exp())


def add_crescents(patches: Patches) -> None:
    """Fill one side of each capsule, or its whole rim, with layers of cells."""
    density, inside = _density(patches.rgb), _glomeruli(patches)
    depth = _smooth(_smooth(inside, 7), 7)
    core = _shifted(depth, uniform(density, 0, 24)) + 0.1 * clouds(density, 12)
    lining = (6 * blur(blur(inside)) - 5).clamp(0, 1)
    crescent = lining * torch.sigmoid(40 * (uniform(density, 0.55, 0.92) - core))
    layers = (depth * uniform(density, 25, 60) + 4 * clouds(density, 14)).sin()
    cytoplasm = _mean_in(density, _is_stained(density)) * uniform(density, 0.45, 1.1)
    drawn = cytoplasm * _grain(density) * (1 + layers * uniform(density, 0, 0.4)) + _nuclei(density)
    # Or real cells, from elsewhere in the patch.
    copied = torch.maximum(density.roll(density.shape[-1] // 2, -1).transpose(2, 3), cytoplasm)
    cells = torch.lerp(drawn, (copied + drawn) / 2, sometimes(density, 0.5))
    patches.rgb.copy_((-torch.lerp(density, cells, crescent)).exp())


def add_casts(patches: Patches) -> None:
    """Fill some tubules with a glassy cast. The patches' guide is the probability of a tubule."""
    density = _density(patches.rgb)
    tubules = patches.guides * (patches.ruled_out[:, None] == only(BACKGROUND))
    lumens = torch.sigmoid(40 * (blur(blur(blur(tubules))) - uniform(density, 0.7, 0.92)))
    casts = lumens * torch.sigmoid(25 * (clouds(density, 4) - uniform(density, -0.2, 0.4)))
    colour = _mean_in(density, _is_stained(density)) * uniform(density, 0.5, 2.2)
    glassy = colour * uniform(density, 0.8, 1.2, 3, 1, 1) * _grain(density) ** 0.3
    patches.rgb.copy_((-torch.lerp(density, glassy, casts)).exp())
    patches.guides.mul_(1 - casts * sometimes(density, 0.6))


def add_dilated_tubules(patches: Patches) -> None:
    """Draw a tubule as wide as a glomerulus, with its epithelium and a glassy or granular cast."""
    density = _density(patches.rgb)
    depth = _depth_in_an_ellipse(density)
    is_taken = (depth > 0) & (patches.ruled_out[:, None] != only(BACKGROUND))
    depth = depth - 1000 * is_taken.any(3, keepdim=True).any(2, keepdim=True)
    usual, wall_px = _mean_in(density, _is_stained(density)), uniform(density, 2, 6)
    wall_px = wall_px + uniform(density, 0, 12) * sometimes(density, 0.3)
    membrane = usual * uniform(density, 0.8, 2) * _grain(density)
    cells = usual * uniform(density, 0.6, 1.2) * _grain(density) + 1.5 * _nuclei(density)
    cast = usual * uniform(density, 0.45, 1.9) * uniform(density, 0.8, 1.2, 3, 1, 1)
    mottling = (clouds(density, 30) * uniform(density, 0, 0.25)).exp()
    cast = cast * (_grain(density) * mottling) ** uniform(density, 0.3, 1.5)
    cast = cast + _nuclei(density) * (clouds(density, 14) > 0.5) * sometimes(density, 0.3)
    gap_px = (uniform(density, -2.5, 1.5) + 1.5 * clouds(density, 12)).clamp(min=0)
    for start, layer in ((0, membrane), (1, cells), (wall_px, 0.06), (wall_px + gap_px, cast)):
        density = density + (layer - density) * (depth - start + 0.5).clamp(0, 1)
    patches.rgb.copy_((-density).exp())
    is_cast = (depth > wall_px) * sometimes(density, 0.5)
    patches.guides.lerp_(1 - is_cast, (depth - 1).clamp(0, 1))


def _depth_in_an_ellipse(batch: Tensor) -> Tensor:
    """About how many pixels each pixel lies inside one bent ellipse. It is negative outside."""
    side, angle = batch.shape[-1], uniform(batch, 0, math.pi)
    line = torch.arange(side, device=batch.device)
    x, y = (own - side * uniform(batch, 0.1, 0.9) for own in (line, line[:, None]))
    x, y = x + 5 * clouds(batch, 6), y + 5 * clouds(batch, 6)
    along, across = x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()
    stretch = 2.5 ** uniform(batch, 0, 1).square()
    return uniform(batch, 11, 26) - torch.hypot(along / stretch, across)


def _density(rgb: Tensor) -> Tensor:
    return -rgb.clamp(min=0.02).log()


def _glomeruli(patches: Patches) -> Tensor:
    return (patches.ruled_out[:, None] == only(GLOMERULUS)).float()


def _is_stained(density: Tensor) -> Tensor:
    return (density[:, 1:2] > 0.22).float()


def _mean_in(density: Tensor, mask: Tensor) -> Tensor:
    return ((density * mask).sum((2, 3), keepdim=True) + 3) / (mask.sum((2, 3), keepdim=True) + 10)


def _grain(density: Tensor) -> Tensor:
    return (blur(torch.randn_like(density[:, :1])) * uniform(density, 0.15, 0.7)).exp()


def _nuclei(density: Tensor) -> Tensor:
    centres = torch.rand_like(density[:, :1]) < uniform(density, 0.005, 0.035)
    colour = constant(_HAEMATOXYLIN, density.device)[:, None, None] * uniform(density, 0.3, 0.9)
    return (14 * blur(centres.float()) - 0.5).clamp(0, 1) * colour


def _smooth(plane: Tensor, radius_px: int) -> Tensor:
    across = functional.avg_pool2d(plane, (1, 2 * radius_px + 1), 1, (0, radius_px))
    return functional.avg_pool2d(across, (2 * radius_px + 1, 1), 1, (radius_px, 0))


def _shifted(plane: Tensor, distance_px: Tensor) -> Tensor:
    """Each patch in a direction of its own."""
    angle, side = uniform(plane, 0, 2 * math.pi), plane.shape[-1]
    line = torch.linspace(-1, 1, side, device=plane.device)
    grid = torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)
    shift = torch.cat([angle.cos(), angle.sin()], -1) * distance_px * 2 / side
    return functional.grid_sample(plane, grid + shift, padding_mode="border", align_corners=True)
