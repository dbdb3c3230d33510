import json
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from nephroloop.errors import ModelError
from nephroloop.models import runtime
from nephroloop.models.card import LayerKind, ModelCard, Thresholds
from nephroloop.models.model import STARTER_PATH, load_model
from nephroloop.slides.box import Box
from tests.helpers import STORED


def test_the_starter_is_small_and_credits_what_it_learned_from():
    layers = load_model().card.layers
    assert STARTER_PATH.stat().st_size <= 80e6  # So that the wheel stays under 90 MB.
    assert layers[0].classes == ("glomerulus", "sclerotic glomerulus")
    for layer in layers:
        assert "HuBMAP" in " ".join(layer.training.credits)
        assert layer.is_model_labelled
        assert not layer.training.trusted


def test_the_starter_saw_no_test_slide_and_none_that_it_may_not_learn_from(data):
    folders = "sections/train/*", "fields/train/*", "unlabelled/**/*"
    allowed = {path.name for folder in folders for path in data.glob(folder)}
    for record in (layer.training for layer in load_model().card.layers):
        seen = {*record.training_slides, *record.validation_slides}
        assert {name for name in seen if not name.startswith("synthetic-")} <= allowed
        assert not set(record.training_slides) & set(record.validation_slides)


@pytest.mark.parametrize(
    ("stored", "kind", "smoothing_um"),
    [
        ({"split_touching": True}, LayerKind.INSTANCES, 0),
        ({"split_touching": False, "gap_um": 2.25}, LayerKind.TOUCHING_INSTANCES, 0),
        ({"split_touching": False, "gap_um": 0, "grain_um": 16}, LayerKind.SEMANTIC_REGIONS, 16),
    ],
)
def test_an_older_card_gets_the_rules_that_it_was_run_with(stored, kind, smoothing_um):
    with zipfile.ZipFile(STORED / "format-1.nlmodel") as archive:
        document = json.loads(archive.read("card.json"))
    document["layers"][0] |= stored
    card = ModelCard.from_json(document)
    (layer,) = card.layers
    assert (layer.kind, layer.smoothing_um, layer.odds) == (kind, smoothing_um, {})
    assert [layer.thresholds.to_propose(index) for index in range(3)] == [0.75, 0.9, 0.9]
    assert (layer.thresholds.suspected, layer.thresholds.majority) == (0.15, 0.6)
    assert not layer.follows_tissue_edge
    assert ModelCard.from_json(json.loads(json.dumps(card.to_json()))) == card


def test_a_stored_card_of_format_3_keeps_its_own_rules():
    (layer,) = load_model(STORED / "format-3.nlmodel").card.layers
    assert layer.thresholds == Thresholds(0.2, (0.7, 0.8), 0.85, 0.55)
    assert (layer.odds, layer.unassessable_stains) == ({"sclerotic glomerulus": 0.8}, ("silver",))
    assert (layer.kind, layer.training.behind_best) == (LayerKind.INSTANCES, {"any": 0.004})


@pytest.mark.parametrize("device", ["cpu", "cpu-float"])
def test_the_cards_odds_calibrate_the_probabilities(device, biopsy_slide):
    (layer,) = load_model(STORED / "format-2.nlmodel").layers
    calibrated = replace(layer, card=replace(layer.card, odds={"glomerulus": 0.25}))
    pixels = biopsy_slide.read(Box(0, 0, 512, 256), layer.card.um_per_px)
    plain, got = (runtime.open_runtime(m, device, 1).predict(pixels) for m in (layer, calibrated))
    expected = plain[0] * 0.25 / (1 - 0.75 * plain[0] / 255)
    assert np.abs(plain[0] - expected).max() > 50
    assert np.abs(got[0] - expected).max() < 3


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda c: c[:-99], flipped, lambda _: pickle.dumps({})]
)
def test_a_damaged_file_or_a_pickle_is_refused_by_name(damage, tmp_path):
    (tmp_path / "lab.model").write_bytes(damage(STARTER_PATH.read_bytes()))
    with pytest.raises(ModelError, match=r"lab\.model is not a nephroloop model, or is damaged"):
        load_model(tmp_path / "lab.model")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "new", "w") as archive:
        archive.writestr("card.json", json.dumps({"format_version": 99}))
    with pytest.raises(ModelError, match=r"format 99.*Upgrade"):
        load_model(tmp_path / "new")
