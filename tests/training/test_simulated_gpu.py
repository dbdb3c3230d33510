"""Whole runs on a second device, which show a tensor left behind, or one that is not fetched."""

import numpy as np
import pytest
import torch

from nephroloop import load_model, train
from nephroloop.errors import DeviceMemoryError
from nephroloop.study.classifiers import network_method
from nephroloop.study.classifiers.network_method import GlomerulusNetwork, NetworkMethod
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.training import layer_training
from tests.simulated_gpu import DEVICE, simulated_gpu


class ReadyToCompile(Exception):
    """The rest of a run is on the CPU."""


def test_the_device_keeps_cudas_rules():
    with simulated_gpu():
        there = torch.tensor([1.0, 2.0], device=DEVICE)
        assert (there[torch.tensor([1])] * torch.tensor(2)).cpu().tolist() == [4]
        for mistake in (lambda: there + torch.ones(2), there.numpy):
            with pytest.raises((RuntimeError, TypeError)):
                mistake()


def test_a_layer_is_trained_validated_saved_and_averaged_there(steps, tmp_path, monkeypatch):
    def stop(card, network, patches):
        raise ReadyToCompile(network.mean.device.type, network.to_safetensors())

    draw_biopsy(2, cores=1, length_um=1500, um_per_px=2).save(tmp_path / "biopsy.tif")
    monkeypatch.setattr(layer_training, "torch_device", lambda _: DEVICE)
    monkeypatch.setattr(layer_training, "compile_layer", stop)
    steps(2)
    with simulated_gpu(), pytest.raises(ReadyToCompile) as end:
        train(tmp_path, tmp_path / "model", layer="Glomeruli", minutes=3)
    device, weights = end.value.args
    assert device == DEVICE
    assert weights != load_model().layers[0].weights
    assert list(tmp_path.glob("*.checkpoint"))


@pytest.fixture
def method(monkeypatch):
    monkeypatch.setitem(network_method.ENCODERS, "network", ("resnet10t", 32))
    monkeypatch.setattr(network_method, "_HEAD_STEPS", 2)
    monkeypatch.setattr(network_method, "torch_device", lambda _: DEVICE)
    return NetworkMethod("network", 2, 300, "cuda", 1, 0)


def test_a_classifier_is_fitted_saved_and_explained_there(method):
    pictures = np.random.default_rng(0).integers(0, 255, (4, 32, 32, 3), np.uint8)
    weights = GlomerulusNetwork("resnet10t", 2, pretrained=False).to_bytes()
    with simulated_gpu():
        vars(method)["_pretrained"] = method.load(weights)
        fitted = method.fit(pictures, np.array([0, 1, 0, 1]), seconds=0.05)
        assert (len(fitted.explain(pictures)), fitted.to_bytes() != weights) == (4, True)
        assert fitted.predict(pictures).sum(1) == pytest.approx(1)


def test_a_full_gpu_is_one_message_outside_the_training_loop_too(method, monkeypatch):
    def full(*_, **__):
        raise torch.OutOfMemoryError

    weights = GlomerulusNetwork("resnet10t", 2, pretrained=False).to_bytes()
    monkeypatch.setattr(GlomerulusNetwork, "to", full)
    with pytest.raises(DeviceMemoryError, match="--device cpu"):
        method.load(weights)
