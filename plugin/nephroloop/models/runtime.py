"""Choose the device, and the runtime that runs a layer's network on it."""

import logging
from functools import cache
from typing import Protocol

import numpy as np

from nephroloop.errors import OptionError
from nephroloop.models import cuda
from nephroloop.models.model import LayerModel

logger = logging.getLogger(__name__)


class Runtime(Protocol):
    def predict(self, pixels: np.ndarray) -> np.ndarray:
        """RGB uint8 (height, width, 3) to probabilities, uint8 (classes, height, width).

        Several threads may call it at once.
        """


def choose_device(device: str) -> str:
    """Settle "auto", without importing torch on a machine that has no NVIDIA driver."""
    if device not in ("auto", "cuda"):
        return device
    if not (obstacle := cuda.obstacle()):
        return "cuda"
    if device == "cuda":
        raise OptionError("--device", f"is cuda, but {obstacle}. With auto, the CPU is used.")
    if obstacle != cuda.NO_DRIVER:
        _warn_once(obstacle)
    return "cpu"


@cache
def _warn_once(obstacle: str) -> None:
    """A Retrain chooses its device many times."""
    logger.warning("The CPU is used and not the GPU, because %s.", obstacle)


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
