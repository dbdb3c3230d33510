"""Choose the device, and the runtime that runs a layer's network on it."""

import ctypes
from typing import Protocol

import numpy as np

from nephroloop.errors import OptionError
from nephroloop.models.model import LayerModel


class Runtime(Protocol):
    def predict(self, pixels: np.ndarray) -> np.ndarray:
        """RGB uint8 (height, width, 3) to probabilities, uint8 (classes, height, width).

        Several threads may call it at once.
        """


def choose_device(device: str) -> str:
    """Settle "auto", without importing torch on a machine that has no NVIDIA driver."""
    if device not in ("auto", "cuda"):
        return device
    if _cuda_works():
        return "cuda"
    if device == "cuda":
        raise OptionError("--device", "is cuda, but torch finds no CUDA GPU here. Use auto or cpu.")
    return "cpu"


def describe_device(device: str) -> str:
    kinds = {"cpu": "CPU, int8", "cpu-float": "CPU, full precision", "cuda": "GPU, half precision"}
    return kinds[choose_device(device)]


def open_runtime(layer: LayerModel, device: str, threads: int) -> Runtime:
    device = choose_device(device)
    if device == "cpu":
        from nephroloop.models.cpu_runtime import CpuRuntime

        return CpuRuntime(layer, threads)
    from nephroloop.models.torch_runtime import TorchRuntime

    return TorchRuntime(layer, "cuda" if device == "cuda" else "cpu", threads)


def _cuda_works() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
