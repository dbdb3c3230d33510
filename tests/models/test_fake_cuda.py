"""Fake CUDA tensors hold no values, so they show a tensor left on the CPU, or a wait for one."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from nephroloop.models.card import LayerCard
from nephroloop.models.network import Network, Predictor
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
