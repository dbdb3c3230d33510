"""The network in torch: half precision on CUDA, and full precision on the CPU for reference."""

import threading

import numpy as np
import torch

from nephroloop.models.model import LayerModel
from nephroloop.models.network import Network, Predictor


class TorchRuntime:
    """One window is on the device at a time, while the other threads read and trace theirs."""

    def __init__(self, layer: LayerModel, device: str, threads: int) -> None:
        self._device = device
        self._turn = threading.Lock()
        self._predictor = Predictor(Network.load(layer)).eval().to(device)
        self._predictor.to(memory_format=torch.channels_last)
        if device == "cpu":
            torch.set_num_threads(threads)

    def predict(self, pixels: np.ndarray) -> np.ndarray:
        on_gpu = self._device == "cuda"
        batch = torch.from_numpy(pixels[None])
        batch = batch.pin_memory() if on_gpu else batch
        half = torch.autocast(self._device, torch.float16, enabled=on_gpu)
        with self._turn, torch.inference_mode(), half:
            return self._predictor(batch.to(self._device, non_blocking=True))[0].cpu().numpy()
