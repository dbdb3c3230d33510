import json
import pickle
import zipfile

import pytest

from nephroloop.errors import ModelError, OptionError
from nephroloop.models import runtime
from nephroloop.models.card import ModelCard
from nephroloop.models.model import STARTER_PATH, load_model


def test_the_starter_is_small_and_credits_what_it_learned_from():
    layers = load_model().card.layers
    assert STARTER_PATH.stat().st_size <= 60e6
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


def test_a_card_of_the_first_format_opens():
    card = load_model().card.to_json() | {"format_version": 1}
    for layer in card["layers"]:
        del layer["gap_um"], layer["grain_um"], layer["within"], layer["by_default"]
        del layer["training"]["trusted"], layer["training"]["appearances"]
    assert ModelCard.from_json(json.loads(json.dumps(card))).layers[0].is_countable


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


@pytest.mark.parametrize(("has_gpu", "device"), [(True, "cuda"), (False, "cpu")])
def test_auto_takes_a_gpu_if_there_is_one(has_gpu, device, monkeypatch):
    monkeypatch.setattr(runtime, "_cuda_works", lambda: has_gpu)
    assert runtime.choose_device("auto") == device


def test_asking_for_a_gpu_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setattr(runtime, "_cuda_works", lambda: False)
    with pytest.raises(OptionError, match="no CUDA GPU"):
        runtime.choose_device("cuda")
