"""Random numbers and fields for augmentation: one for each patch of a batch, on its device."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional


def uniform(batch: Tensor, low: float, high: float, *shape: int) -> Tensor:
    """(batch, *shape), or (batch, 1, 1, 1) if no shape is given."""
    return torch.empty(len(batch), *shape or (1, 1, 1), device=batch.device).uniform_(low, high)


def sometimes(batch: Tensor, chance: float, *shape: int) -> Tensor:
    """1 with that chance and otherwise 0, shaped as by `uniform`."""
    return (uniform(batch, 0, 1, *shape) < chance).float()


def clouds(batch: Tensor, cells: int) -> Tensor:
    """A smooth field from about -1 to 1 (batch, 1, height, width), `cells` features across."""
    coarse = functional.interpolate(
        uniform(batch, -1, 1, 1, cells, cells), scale_factor=3, mode="bicubic"
    )
    return functional.interpolate(coarse, batch.shape[2:], mode="bilinear")


@cache
def constant(values: tuple, device: torch.device) -> Tensor:
    """Kept on the device, since each copy from the host would make a GPU wait."""
    return torch.tensor(values, dtype=torch.float32, device=device)
