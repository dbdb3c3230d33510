"""Make a batch look as if other labs had stained and scanned it. It runs on the batch's device.

Every function takes and returns RGB from 0 to 1 (batch, 3, height, width), and changes each patch
in its own way.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nephroloop.training.randomness import clouds, constant, sometimes, uniform

# Optical densities of haematoxylin and eosin (Ruifrok and Johnston), and a third, residual axis.
_STAINS = ((0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, -0.57, 0.78))
_UNMIXING = tuple(map(tuple, np.linalg.inv(_STAINS).tolist()))
_CROSS_WITH_GRAY = ((0, -1, 1), (1, 0, -1), (-1, 1, 0))


def augment(rgb: Tensor, ruled_out: Tensor, restained_share: float = 1) -> Tensor:
    """`ruled_out` (batch, height, width) has the labels. Its bit 0 is set inside objects."""
    return recolour(stain_unevenly(rgb, (ruled_out[:, None] & 1).float()), restained_share)


def recolour(rgb: Tensor, restained_share: float) -> Tensor:
    """The part of `augment` that needs no labels."""
    rgb = torch.lerp(rgb, jitter_stains(rgb), sometimes(rgb, restained_share))
    return _expose(_refocus(rgb)).clamp(0, 1)


def photograph(rgb: Tensor, share: float) -> Tensor:
    """Make a `share` of the patches look like photos through a microscope.

    Those can be dim, tinted, darker towards a corner and hazy, or have crushed shadows.
    """
    lamp = uniform(rgb, 0.3, 1.15) * uniform(rgb, 0.88, 1.12, 3, 1, 1)
    vignette = (clouds(rgb, 2) * uniform(rgb, 0, 0.35)).exp()
    haze = uniform(rgb, -0.15, 0.25)
    toned = rgb.clamp(min=1e-3) ** (1.5 ** uniform(rgb, -1, 1))
    photo = (toned * (1 - haze) + haze) * lamp * vignette
    return torch.lerp(rgb, (photo.clamp(0, 1) * 255).round() / 255, sometimes(rgb, share))


def stain_unevenly(rgb: Tensor, objects: Tensor) -> Tensor:
    """Deepen the stain in clouds, most of all where `objects` (batch, 1, height, width) is 1.

    Matrix that is pale in H&E is the darkest thing in PAS, so an object's depth must not decide it.
    """
    inside = functional.avg_pool2d(functional.avg_pool2d(objects, 4), 5, 1, 2)
    cloud = (clouds(inside, 10) + 1) / 2
    cores = (6 * (inside - uniform(rgb, 0.55, 0.85))).clamp(0, 1) * (0.5 + cloud)
    gain = cores * uniform(rgb, -0.15, 0.9) * sometimes(rgb, 0.5)
    gain += (4 * cloud - 2.6).clamp(0, 1) * uniform(rgb, 0, 0.7) * sometimes(rgb, 0.4)
    return rgb.clamp(min=0.02) ** (1 + functional.interpolate(gain, rgb.shape[2:], mode="bilinear"))


def jitter_stains(rgb: Tensor) -> Tensor:
    """Change each stain's amount and colour, then the hue, depth and contrast of the whole."""
    strength = uniform(rgb, 0.2, 1, 1, 1)
    amounts = 2.0 ** (uniform(rgb, -1, 1, 3, 1) * strength)
    colours = constant(_STAINS, rgb.device) + uniform(rgb, -0.22, 0.22, 3, 3) * strength
    mixing = constant(_UNMIXING, rgb.device) @ (amounts * colours) @ _hue_rotation(rgb)
    saturation = uniform(rgb, 0.45, 1.25, 1, 1) * sometimes(rgb, 0.93, 1, 1)
    mixing = saturation * mixing + (1 - saturation) * mixing.mean(2, keepdim=True)
    density = torch.einsum("bchw,bcd->bdhw", -rgb.clamp(min=0.02).log(), mixing).clamp(min=1e-4)
    depth = uniform(rgb, math.log(0.4), math.log(1.9)).exp()
    contrast = 1.35 ** uniform(rgb, -1, 1)
    return (-depth * 0.7 * (density / 0.7) ** contrast).exp()


def blur(planes: Tensor) -> Tensor:
    """A Gaussian of one pixel's width, on any number of planes."""
    binomial, count = constant((1, 4, 6, 4, 1), planes.device) / 16, planes.shape[1]
    kernel = torch.outer(binomial, binomial).expand(count, 1, 5, 5)
    return functional.conv2d(functional.pad(planes, (2,) * 4, "replicate"), kernel, groups=count)


def _hue_rotation(rgb: Tensor) -> Tensor:
    """Rotations about the gray axis: mostly slight, and now and then to another stain's hue."""
    angle = uniform(rgb, -1, 1, 1, 1) * (0.25 + (math.pi - 0.25) * sometimes(rgb, 0.12, 1, 1))
    cross = constant(_CROSS_WITH_GRAY, rgb.device) / math.sqrt(3)
    return torch.eye(3, device=rgb.device) + angle.sin() * cross + (1 - angle.cos()) * cross @ cross


def _refocus(rgb: Tensor) -> Tensor:
    """Blur or sharpen."""
    return torch.lerp(rgb, blur(rgb), uniform(rgb, -1.2, 1) * sometimes(rgb, 0.7))


def _expose(rgb: Tensor) -> Tensor:
    """The scanner's lamp and sensor."""
    lamp = uniform(rgb, 0.88, 1.08) * uniform(rgb, 0.97, 1.03, 3, 1, 1)
    noise = uniform(rgb, 0, 0.025) * sometimes(rgb, 0.4)
    return rgb * lamp + noise * torch.randn_like(rgb[:, :1])
