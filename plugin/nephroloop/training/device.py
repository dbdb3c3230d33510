"""Put batches on the training device, in the fastest precision that it has."""

import numpy as np
import torch
from torch import Tensor

from nephroloop.models.runtime import choose_device


def torch_device(option: str) -> str:
    return "cuda" if choose_device(option) == "cuda" else "cpu"


def to_device(pixels: np.ndarray, ruled_out: np.ndarray, device: str) -> tuple[Tensor, Tensor]:
    """RGB from 0 to 1 (batch, 3, height, width), and the ruled-out bits."""
    rgb = torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2) / 255
    return rgb, torch.from_numpy(ruled_out).to(device)


def autocast(device: str) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is slower than full precision."""
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device, torch.bfloat16, enabled=native)
