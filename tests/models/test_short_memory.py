"""A GPU that runs out of memory, stood in for by the same torch path on the CPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from nephroloop import load_model, train
from nephroloop.annotations.layer import Layer
from nephroloop.errors import DeviceMemoryError
from nephroloop.models.network import Network
from nephroloop.models.runtime import open_runtime


@pytest.fixture
def room_for(monkeypatch):
    """Returns the shapes of the batches that fitted."""

    def limit(pixels, only_training=False):
        fitted, forward = [], Network.forward

        def cramped(network, batch):
            if network.training or not only_training:
                if batch.numel() > 3 * pixels:
                    raise torch.OutOfMemoryError
                fitted.append(tuple(batch.shape))
            return forward(network, batch)

        monkeypatch.setattr(Network, "forward", cramped)
        return fitted

    return limit


@pytest.fixture
def runtime():
    return open_runtime(load_model().layers[0], "cpu-float", 1)


def test_a_window_is_taken_in_parts_with_the_same_answer(runtime, room_for, biopsy_slide):
    window = biopsy_slide.read(biopsy_slide.extent(3)._replace(right=992, bottom=544), 3)
    whole, fitted = runtime.predict(window) > 127, room_for(400**2)
    parts = runtime.predict(window) > 127
    assert len(fitted) >= 4
    assert 2 * (whole & parts).sum() / (whole.sum() + parts.sum()) > 0.99


def test_no_room_for_the_smallest_window_is_explained(runtime, room_for):
    room_for(0)
    with pytest.raises(DeviceMemoryError, match="--device cpu"):
        runtime.predict(np.zeros((512, 512, 3), np.uint8))


def test_training_shrinks_its_batch(room_for, biopsy, tmp_path):
    """The class is new, so that calibration will not do and the network is trained."""
    nerves = tuple(replace(shape, group="nerve") for shape in biopsy.layer("Arteries").shapes)
    labels = Layer("Glomeruli", biopsy.layer("Glomeruli").shapes + nerves)
    replace(biopsy, layers=[labels]).save(tmp_path / "biopsy.tif")
    fitted = room_for(3 * 128**2, only_training=True)
    outcome = train(tmp_path, tmp_path / "model", minutes=0.05)
    assert {shape[0] for shape in fitted} in ({2}, {3})
    assert outcome.layers[0].curve[-1][0] == len(fitted)
