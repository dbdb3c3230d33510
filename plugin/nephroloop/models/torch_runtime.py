"""The network in torch: half precision on CUDA, and full precision on the CPU for reference."""

import logging
import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from nephroloop.errors import DeviceMemoryError
from nephroloop.models.memory import needing_memory, unless_out_of_memory
from nephroloop.models.model import LayerModel
from nephroloop.models.network import Network, Predictor
from nephroloop.models.tiling import CONTEXT_PX, STRIDE_PX

logger = logging.getLogger(__name__)

# torch keeps cuDNN's plans for each thread apart, so one lasting thread gives the device its work.
_LAUNCHER = ThreadPoolExecutor(1)
_SMALLEST_PX = 4 * CONTEXT_PX


class TorchRuntime:
    """Callers read and pin their windows, and trace the answers, while the device runs others.

    Only uint8 crosses to it and back. A window that its memory cannot hold is taken in halves.
    """

    def __init__(self, layer: LayerModel, device: str, threads: int) -> None:
        self._device, self._on_gpu = device, device == "cuda"
        self._too_large_px = math.inf
        predictor = Predictor(Network.load(layer)).eval().to(memory_format=torch.channels_last)
        with needing_memory():
            self._predictor = predictor.to(device)
        if not self._on_gpu:
            _LAUNCHER.submit(torch.set_num_threads, threads)

    def predict(self, pixels: np.ndarray) -> np.ndarray:
        height, width = pixels.shape[:2]
        if height * width < self._too_large_px:
            if (answer := self._whole(pixels)) is not None:
                return answer
            if max(height, width) <= _SMALLEST_PX:
                raise DeviceMemoryError
            self._too_large_px = min(self._too_large_px, max(height * width, _SMALLEST_PX**2 + 1))
            logger.info("The device's memory is short, so windows are taken in parts.")
        return self._in_halves(pixels, axis=int(width > height))

    def _whole(self, pixels: np.ndarray) -> np.ndarray | None:
        batch = torch.from_numpy(np.ascontiguousarray(pixels)[None])
        batch = batch.pin_memory() if self._on_gpu else batch
        # Without `blocking`, each waiting thread would spin on a core.
        arrived = torch.cuda.Event(blocking=True) if self._on_gpu else None
        launch = partial(self._launch, batch, arrived)
        if (answer := _LAUNCHER.submit(unless_out_of_memory, launch).result()) is None:
            return None
        if arrived:
            arrived.synchronize()
        return answer[0].numpy()

    def _launch(self, batch: torch.Tensor, arrived: torch.cuda.Event | None) -> torch.Tensor:
        """On a GPU this only queues the work, and the result is there once `arrived` has passed."""
        with torch.inference_mode(), torch.autocast(self._device, torch.float16, self._on_gpu):
            answer = self._predictor(batch.to(self._device, non_blocking=True))
            answer = answer.to("cpu", non_blocking=True)
        if arrived:
            arrived.record()
        return answer

    def _in_halves(self, pixels: np.ndarray, axis: int) -> np.ndarray:
        size = pixels.shape[axis]
        middle = size // 2 // STRIDE_PX * STRIDE_PX
        first = self.predict(pixels.take(range(middle + CONTEXT_PX), axis))
        second = self.predict(pixels.take(range(middle - CONTEXT_PX, size), axis))
        own = np.split(first, [middle], axis + 1)[0], np.split(second, [CONTEXT_PX], axis + 1)[1]
        return np.concatenate(own, axis + 1)
