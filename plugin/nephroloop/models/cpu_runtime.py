"""The compiled int8 network, on the CPU. It does not import torch."""

import queue

import cv2
import numpy as np

from nephroloop.errors import ModelError
from nephroloop.models.compiled_cache import compile_cached
from nephroloop.models.model import LayerModel
from nephroloop.models.openvino import openvino

_LIKE_OPENCV = {"mode": "linear_onnx", "coordinate_transformation_mode": "pytorch_half_pixel"}


class CpuRuntime:
    """One stream for each thread: whole windows side by side beat one window split over cores."""

    def __init__(self, layer: LayerModel, threads: int) -> None:
        core, sources = openvino.Core(), (layer.cpu_graph, layer.cpu_weights)
        settings = {
            "NUM_STREAMS": threads,
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,
            # Left alone, some processors would run the rest in bfloat16 and give other results.
            "INFERENCE_PRECISION_HINT": "f32",
        }
        try:
            compiled = compile_cached(
                core, sources, lambda: _up_to_logits(core.read_model(*sources)), settings
            )
        except (RuntimeError, ValueError) as error:
            raise ModelError(
                f"The model's {layer.card.name} layer",
                "has a compiled form that OpenVINO cannot load. Upgrade OpenVINO, or use "
                "--device cpu-float.",
            ) from error
        self._log_odds = np.array(layer.card.log_odds, np.float32)[:, None, None]
        self._idle: queue.LifoQueue = queue.LifoQueue()
        for _ in range(threads):
            self._idle.put(compiled.create_infer_request())
        # OpenVINO 2026.5 can deadlock when two threads make the process's first call at once.
        self.predict(np.zeros((128, 128, 3), np.uint8))

    def predict(self, pixels: np.ndarray) -> np.ndarray:
        request = self._idle.get()
        try:
            logits = request.infer(pixels[None], share_inputs=True)[0][0]
        finally:
            self._idle.put(request)
        return _probabilities(logits + self._log_odds, pixels.shape[1], pixels.shape[0])


def _up_to_logits(graph: openvino.Model) -> openvino.Model:
    """OpenVINO 2026.5 spends a fifth of its time on the last resize and softmax of few channels."""
    *_, softmax = (node for node in graph.get_ordered_ops() if node.get_type_name() == "Softmax")
    logits = softmax.input_value(0)
    if _LIKE_OPENCV.items() <= logits.get_node().get_attributes().items():
        logits = logits.get_node().input_value(0)
    if logits.get_node().get_type_name() == "FakeQuantize":  # Rounding them would gain nothing.
        logits = logits.get_node().input_value(0)
    return openvino.Model([logits], graph.get_parameters())


def _probabilities(logits: np.ndarray, width: int, height: int) -> np.ndarray:
    """From float32 (1 + classes, rows, columns) of any resolution, as `Predictor` gives them."""
    log_odds = (logits[1:] - logits[0]).clip(-80, 80)  # Beyond that, float32 overflows.
    odds = [cv2.exp(own := cv2.resize(plane, (width, height)), own) for plane in log_odds]
    total = odds[0] + 1
    for own in odds[1:]:
        total += own
    probabilities = np.empty((len(odds), height, width), np.uint8)
    for own, plane in zip(odds, probabilities, strict=True):
        cv2.divide(own, total, plane, 255, cv2.CV_8U)
    return probabilities
