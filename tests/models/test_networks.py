"""One contract for every architecture and runtime."""

import numpy as np
import pytest
import torch

from nephroloop import Segmenter
from nephroloop.errors import OptionError
from nephroloop.models.card import LayerCard
from nephroloop.models.compiler import compile_layer
from nephroloop.models.model import load_model, new_model
from nephroloop.models.network import Network
from nephroloop.models.runtime import open_runtime
from nephroloop.options.choices import ARCHITECTURES
from tests.helpers import filled, slide_of


def build(architecture):
    torch.manual_seed(0)
    card = LayerCard("Glomeruli", ("a", "b"), 3, architecture, "resnet10t")
    return card, Network(card).eval()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_network_saves_loads_and_agrees_with_its_int8_form(architecture, biopsy, tmp_path):
    card, network = build(architecture)
    patches = [np.ascontiguousarray(biopsy.pixels[700:828, x : x + 128]) for x in (900, 1500)]
    new_model("m", [compile_layer(card, network, patches)], None).save(tmp_path / "m")
    (layer,) = load_model(tmp_path / "m").layers
    assert layer.card == card
    window = np.ascontiguousarray(biopsy.pixels[700:860, 900:1124])
    fast, exact = (
        open_runtime(layer, device, 1).predict(window) for device in ("cpu", "cpu-float")
    )
    assert fast.shape == exact.shape == (2, 160, 224)
    assert np.abs(fast.astype(int) - exact).mean() < 4
    (found,) = Segmenter(model=tmp_path / "m").segment(slide_of(filled(30, 30), 3))
    assert all(shape.geometry.bounds[2] <= 30 for shape in found.shapes)


def test_fpn_has_no_norm_that_depends_on_the_window():
    assert not any(isinstance(module, torch.nn.GroupNorm) for module in build("fpn")[1].modules())


@pytest.mark.parametrize("encoder", ["hf-hub:someone/net", "local-dir:/tmp"])
def test_a_card_cannot_make_timm_fetch_anything(encoder):
    with pytest.raises(OptionError, match="it is a path or an address"):
        Network(LayerCard("Glomeruli", ("a",), 3, "unet", encoder))
