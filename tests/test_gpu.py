"""`make test-gpu`. These need no data."""

import numpy as np
import pytest
import torch

from nephroloop import Segmenter, evaluate, load_model, train
from nephroloop.models.runtime import open_runtime
from tests.helpers import dice

pytestmark = pytest.mark.gpu


def test_the_gpu_is_chosen_and_agrees_with_the_cpu(biopsy_slide):
    on_gpu, on_cpu = Segmenter(), Segmenter(device="cpu-float")
    assert on_gpu.device.startswith("GPU")
    for first, second in zip(
        on_gpu.segment(biopsy_slide), on_cpu.segment(biopsy_slide), strict=True
    ):
        assert dice(first.shapes, second.shapes) >= 0.99


def test_a_window_that_the_gpu_has_no_room_for_is_taken_in_parts(caplog):
    runtime = open_runtime(load_model().layers[0], "cuda", 1)
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 400e6
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        with caplog.at_level("INFO"):
            assert runtime.predict(np.zeros((8192, 8192, 3), np.uint8)).shape == (2, 8192, 8192)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "taken in parts" in caplog.text


def test_a_model_that_was_trained_on_the_gpu_runs_on_the_cpu(biopsy_path, tmp_path):
    model = train(biopsy_path.parent, tmp_path / "model", minutes=0.3).trained
    assert model.card.layers[0].training.device == "cuda"
    figures = evaluate(biopsy_path.parent, model=model, layers=["Glomeruli"], device="cpu")
    assert figures["layers"]["Glomeruli"]["pooled"]["classes"]["any"]["dice"] > 0.88
