"""The compiled int8 network, on the CPU. It does not import torch."""

import queue

import numpy as np

from nephroloop.errors import ModelError
from nephroloop.models.model import LayerModel
from nephroloop.models.openvino import openvino


class CpuRuntime:
    """One stream for each thread: whole windows side by side beat one window split over cores."""

    def __init__(self, layer: LayerModel, threads: int) -> None:
        core = openvino.Core()
        settings = {
            "NUM_STREAMS": threads,
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,
            # Left alone, some processors would run the rest in bfloat16 and give other results.
            "INFERENCE_PRECISION_HINT": "f32",
        }
        try:
            graph = core.read_model(layer.cpu_graph, layer.cpu_weights)
            compiled = core.compile_model(graph, "CPU", settings)
        except RuntimeError as error:
            raise ModelError(
                f"The model's {layer.card.name} layer",
                "has a compiled form that OpenVINO cannot load. Upgrade OpenVINO, or use "
                "--device cpu-float.",
            ) from error
        self._idle: queue.LifoQueue = queue.LifoQueue()
        for _ in range(threads):
            self._idle.put(compiled.create_infer_request())
        # OpenVINO 2026.5 can deadlock when two threads make the process's first call at once.
        self.predict(np.zeros((128, 128, 3), np.uint8))

    def predict(self, pixels: np.ndarray) -> np.ndarray:
        request = self._idle.get()
        try:
            return request.infer(pixels[None], share_inputs=True)[0][0]
        finally:
            self._idle.put(request)
