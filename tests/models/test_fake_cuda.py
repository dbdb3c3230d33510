"""Fake CUDA tensors hold no values, so they show a tensor left on the CPU, or a wait for one."""

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from nephroloop import load_model
from nephroloop.models.card import LayerCard
from nephroloop.models.network import Network, Predictor
from nephroloop.slides.box import Box
from nephroloop.training import randomness
from nephroloop.training.augmentation import augment
from nephroloop.training.loss import partial_loss


@pytest.fixture(params=["unet-lite", "unet-fine"])
def network(request):
    card = LayerCard("Glomeruli", ("a", "b"), 3, request.param, "resnet10t", odds={"a": 0.5})
    network = Network(card).requires_grad_(False)
    with FakeTensorMode():
        for module in network.modules():
            for tensors in (module._parameters, module._buffers):
                for name, own in tensors.items():
                    if own is not None:
                        tensors[name] = torch.empty(own.shape, dtype=own.dtype, device="cuda")
        yield network
    randomness.constant.cache_clear()


def test_a_window_stays_on_the_device(network):
    pixels = torch.empty(1, 96, 64, 3, dtype=torch.uint8, device="cuda")
    answer = Predictor(network).eval()(pixels)
    assert (answer.device.type, answer.dtype, answer.shape) == ("cuda", torch.uint8, (1, 2, 96, 64))


def test_augmentation_and_the_loss_stay_on_the_device(network):
    ruled_out = torch.empty(4, 64, 64, dtype=torch.int16, device="cuda")
    rgb = augment(torch.empty(4, 3, 64, 64, device="cuda"), ruled_out)
    loss, by_patch = partial_loss(network.eval()(rgb), ruled_out)
    assert (loss.device.type, by_patch.shape) == ("cuda", (4,))


def test_half_precision_has_room_for_the_starters_activations(biopsy_slide):
    """Past 65,504 a GPU would get infinities, and outline nothing."""
    tissue = biopsy_slide.read(Box(300, 200, 364, 264), 3)
    extremes = np.random.default_rng(0).choice(np.uint8([0, 255]), tissue.shape)
    pixels, peaks = torch.from_numpy(np.stack([tissue, extremes, 0 * tissue])), []
    for layer in load_model().layers:
        network = Network.load(layer).requires_grad_(False)
        for module in network.modules():
            if isinstance(module, torch.nn.Conv2d | torch.nn.BatchNorm2d):
                module.register_forward_hook(lambda _, __, out: peaks.append(out.abs().max()))
        Predictor(network)(pixels)
    assert max(peaks) < torch.finfo(torch.float16).max / 10
