"""Restain PAS or H&E as silver, trichrome, PAS or H&E, on the batch's device.

A linear change of colour cannot do this. Silver blackens basement membranes and leaves cytoplasm
pale, and trichrome gives the two opposite hues, though both are pink in the source. So each pixel
is split into nucleus, matrix and cytoplasm, and each of those is given a new optical density.
"""

import torch
from torch import Tensor
from torch.nn import functional

from nephroloop.training.augmentation import blur
from nephroloop.training.randomness import clouds, constant, sometimes, uniform

# The optical densities in red, green and blue of nuclei, matrix and cytoplasm.
_PALETTES = (
    ((0.7, 0.8, 0.4), (1.7, 1.8, 1.6), (0.25, 0.28, 0.2)),  # Silver with haematoxylin.
    ((0.6, 0.8, 0.4), (1.5, 1.7, 1.8), (0.15, 0.5, 0.3)),  # Jones silver with H&E.
    ((0.3, 0.35, 0.3), (1.4, 1.6, 1.5), (0.3, 0.33, 0.3)),  # Silver with little counterstain.
    ((0.6, 1.1, 0.7), (1.2, 0.7, 0.22), (0.3, 1.2, 0.9)),  # Masson's trichrome.
    ((0.5, 0.9, 0.6), (1.0, 0.65, 0.25), (0.45, 0.85, 0.55)),
    ((0.7, 1.1, 0.8), (1.0, 0.45, 0.45), (0.35, 0.9, 0.6)),  # Trichrome with light green.
    ((1.1, 1.2, 0.45), (0.45, 1.4, 0.45), (0.22, 0.45, 0.18)),  # PAS.
    ((1.0, 1.4, 0.55), (0.12, 0.55, 0.28), (0.2, 0.85, 0.42)),  # H&E.
)


def restain(rgb: Tensor, matrix_hint: Tensor | float = 0) -> Tensor:
    """RGB from 0 to 1 (batch, 3, height, width), each patch in a stain drawn at random.

    Matrix is taken to be what is deeply stained, or more so than its neighbours. That is true of
    PAS and only partly of H&E, so `matrix_hint` (batch, 1, height, width) may say more: from -1
    for what is surely cytoplasm, to 1 for what is surely matrix.
    """
    nuclei, pink = unmix(rgb)
    pink = (pink + (pink - blur(pink)) * uniform(rgb, 0, 1.5)).clamp(min=0)
    ridges = pink - functional.avg_pool2d(pink, 7, 1, 3, count_include_pad=False)
    lead = (pink - 1) * uniform(rgb, 0.3, 1.2) + ridges * uniform(rgb, 0, 2) + matrix_hint
    lead = lead + uniform(rgb, -0.55, 0.15) + clouds(rgb, 5) * uniform(rgb, 0, 0.3)
    is_matrix = torch.sigmoid(lead * uniform(rgb, 3, 9))
    amount = pink.clamp(max=2.5) ** uniform(rgb, 0.6, 1.2)
    rest = amount * (1 - nuclei.clamp(max=1) * uniform(rgb, 0.3, 1))
    parts = torch.cat(
        [nuclei * uniform(rgb, 0.1, 1.2), rest * is_matrix, rest * (1 - is_matrix)], 1
    )
    return (-torch.einsum("bphw,bpc->bchw", parts, _palette(rgb))).exp() * uniform(rgb, 0.9, 1)


def unmix(rgb: Tensor) -> tuple[Tensor, Tensor]:
    """Haematoxylin, about 1 in a nucleus, and the pink stain, whose mean in the tissue is 1."""
    white = functional.avg_pool2d(rgb, 2).amax((2, 3), keepdim=True).clamp(0.85, 0.96)
    red, green, _ = (-(rgb / white).clamp(0.02, 1).log()).split(1, 1)
    tissue = (green > 0.08).float()

    def mean(plane: Tensor) -> Tensor:
        total, area = ((p * tissue).sum((2, 3), keepdim=True) for p in (plane, tissue))
        return (total + 1) / (area + 10)

    # Only haematoxylin absorbs much red, and this patch's usual ratio is that of its pink.
    blue = (red - green * mean(red) / mean(green)).clamp(min=0) * tissue
    nuclei = (blue / (2.5 * mean(blue**2).sqrt())).clamp(max=1.5)
    pink = (green - 1.2 * blue).clamp(min=0)
    return nuclei, pink / mean(pink).clamp(min=0.1)


def _palette(rgb: Tensor) -> Tensor:
    """(batch, 3 parts, 3 colours). One in ten is no known stain's."""
    palettes = constant(_PALETTES, rgb.device)
    usual = palettes[torch.randint(len(palettes), (len(rgb),), device=rgb.device)]
    palette = torch.lerp(usual, uniform(rgb, 0.1, 1.4, 3, 3), sometimes(rgb, 0.1, 1, 1))
    depths = uniform(rgb, -0.35, 0.35, 3, 1) + uniform(rgb, -0.5, 0.3, 1, 1)
    return palette * (depths + uniform(rgb, -0.12, 0.12, 3, 3)).exp()
