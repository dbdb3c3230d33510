"""Make a batch look as if other labs had stained and scanned it. It runs on the batch's device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

# Optical densities of haematoxylin and eosin (Ruifrok and Johnston), and a third, residual axis.
_STAINS = torch.tensor([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, -0.57, 0.78]])


def augment(rgb: Tensor, ruled_out: Tensor, restained_share: float = 1) -> Tensor:
    """RGB from 0 to 1 (batch, 3, height, width), each patch changed in its own way."""
    return recolour(_stain_unevenly(rgb, (ruled_out[:, None] & 1).float()), restained_share)


def recolour(rgb: Tensor, restained_share: float) -> Tensor:
    """The part of `augment` that needs no labels."""
    rgb = torch.lerp(rgb, _restain(rgb), _sometimes(rgb, restained_share, 1, 1, 1))
    return _expose(_refocus(rgb)).clamp(0, 1)


def _stain_unevenly(rgb: Tensor, objects: Tensor) -> Tensor:
    """Deepen the stain in clouds, most of all inside objects.

    Matrix that is pale in H&E is the darkest thing in PAS, so an object's depth must not decide it.
    """
    side = rgb.shape[-1]
    inside = functional.avg_pool2d(functional.avg_pool2d(objects, 4), 5, 1, 2)
    clouds = functional.interpolate(_uniform(rgb, 0, 1, 1, 10, 10), side // 4, mode="bicubic")
    cores = (6 * (inside - _uniform(rgb, 0.55, 0.85, 1, 1, 1))).clamp(0, 1) * (0.5 + clouds)
    gain = cores * _uniform(rgb, -0.15, 0.9, 1, 1, 1) * _sometimes(rgb, 0.5, 1, 1, 1)
    gain += (
        (4 * clouds - 2.6).clamp(0, 1)
        * _uniform(rgb, 0, 0.7, 1, 1, 1)
        * _sometimes(rgb, 0.4, 1, 1, 1)
    )
    return rgb.clamp(min=0.02) ** (1 + functional.interpolate(gain, side, mode="bilinear"))


def _restain(rgb: Tensor) -> Tensor:
    """Change each stain's amount and colour, then the hue, depth and contrast of the whole."""
    stains = _STAINS.to(rgb.device)
    strength = _uniform(rgb, 0.2, 1, 1, 1)
    amounts = 2.0 ** (_uniform(rgb, -1, 1, 3, 1) * strength)
    colours = stains + _uniform(rgb, -0.22, 0.22, 3, 3) * strength
    mixing = torch.linalg.inv(stains) @ (amounts * colours) @ _hue_turn(rgb)
    saturation = _uniform(rgb, 0.45, 1.25, 1, 1) * _sometimes(rgb, 0.93, 1, 1)
    mixing = saturation * mixing + (1 - saturation) * mixing.mean(2, keepdim=True)
    density = torch.einsum("bchw,bcd->bdhw", -rgb.clamp(min=0.02).log(), mixing).clamp(min=1e-4)
    depth = _uniform(rgb, math.log(0.4), math.log(1.9), 1, 1, 1).exp()
    contrast = 1.35 ** _uniform(rgb, -1, 1, 1, 1, 1)
    return (-depth * 0.7 * (density / 0.7) ** contrast).exp()


def _hue_turn(rgb: Tensor) -> Tensor:
    """Turns about the gray axis: mostly slight, and now and then to another stain altogether."""
    reach = 0.25 + (math.pi - 0.25) * _sometimes(rgb, 0.12, 1, 1)
    cross = torch.tensor([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], device=rgb.device) / math.sqrt(3)
    return torch.linalg.matrix_exp(_uniform(rgb, -1, 1, 1, 1) * reach * cross)


def _refocus(rgb: Tensor) -> Tensor:
    """Blur or sharpen."""
    binomial = torch.tensor([1, 4, 6, 4, 1], device=rgb.device) / 16
    kernel = torch.outer(binomial, binomial).expand(3, 1, 5, 5)
    blurred = functional.conv2d(functional.pad(rgb, (2, 2, 2, 2), "replicate"), kernel, groups=3)
    return torch.lerp(rgb, blurred, _uniform(rgb, -1.2, 1, 1, 1, 1) * _sometimes(rgb, 0.7, 1, 1, 1))


def _expose(rgb: Tensor) -> Tensor:
    """The scanner's lamp and sensor."""
    lamp = _uniform(rgb, 0.88, 1.08, 1, 1, 1) * _uniform(rgb, 0.97, 1.03, 3, 1, 1)
    noise = _uniform(rgb, 0, 0.025, 1, 1, 1) * _sometimes(rgb, 0.4, 1, 1, 1)
    return rgb * lamp + noise * torch.randn_like(rgb[:, :1])


def _uniform(rgb: Tensor, low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(len(rgb), *shape, device=rgb.device).uniform_(low, high)


def _sometimes(rgb: Tensor, chance: float, *shape: int) -> Tensor:
    return (_uniform(rgb, 0, 1, *shape) < chance).float()
