"""What two frozen networks see in a raster: DINOv2's tokens, and the starter's own tubules."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import cv2
import numpy as np
import timm
import torch

from nephroloop.models.cpu_runtime import CpuRuntime
from nephroloop.models.model import LayerModel
from nephroloop.slides.box import Box

UM_PER_PX = 2.5
TOKEN_PX = 14
TOKEN_UM = TOKEN_PX * UM_PER_PX
DINO = "vit_small_patch14_dinov2.lvd142m"
_MEAN, _DEVIATION = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255


@torch.inference_mode()
def dino_tokens(pixels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """float16 (rows, columns, 384), a token for each TOKEN_PX. It is 0 far from `wanted`."""
    tokens = np.zeros((*(side // TOKEN_PX for side in wanted.shape), 384), np.float16)
    for core, view in _windows(wanted, TOKEN_PX, 24, 1):
        rgb = torch.from_numpy((pixels[view.scaled(TOKEN_PX).slices] - _MEAN) / _DEVIATION)
        (found,) = _dino().forward_intermediates(
            rgb.permute(2, 0, 1)[None].bfloat16(), indices=1, norm=True, intermediates_only=True
        )
        tokens[core.slices] = found[0].permute(1, 2, 0).float().numpy()[core.within(view)]
    return tokens


def tubule_probabilities(layer: LayerModel, pixels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """uint8 (height, width). Neighbouring tubules do not touch, since the layer shrinks each."""
    runtime, found = CpuRuntime(layer, 1), np.zeros(wanted.shape, np.uint8)
    zoom = UM_PER_PX / layer.card.um_per_px
    for core, view in _windows(wanted, 1, 432, 24):
        size = [32 * round(side * zoom / 32) for side in (view.width, view.height)]
        enlarged = cv2.resize(pixels[view.slices], size, interpolation=cv2.INTER_CUBIC)
        any_class = runtime.predict(enlarged).sum(0).clip(max=255).astype(np.uint8)
        plane = cv2.resize(any_class, (view.width, view.height))
        found[core.slices] = plane[core.within(view)]
    return found


@cache
def _dino() -> Any:
    return timm.create_model(DINO, pretrained=True, dynamic_img_size=True).eval().bfloat16()


def _windows(wanted: np.ndarray, cell: int, side: int, margin: int) -> Iterator[tuple[Box, Box]]:
    """Blocks of cells that hold something wanted, each with its context."""
    grid = Box(0, 0, wanted.shape[1] // cell, wanted.shape[0] // cell)
    for core in grid.blocks(side):
        if wanted[core.scaled(cell).slices].any():
            yield core, core.grown(margin).clipped(grid)
