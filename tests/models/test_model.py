import json
import pickle
import zipfile

import pytest

from nephroloop.errors import ModelError, OptionError
from nephroloop.models import runtime
from nephroloop.models.model import STARTER_PATH, load_model


def test_the_starter_is_small_and_credits_what_it_learned_from():
    (layer,) = load_model().card.layers
    assert STARTER_PATH.stat().st_size <= 40e6
    assert layer.classes == ("glomerulus", "sclerotic glomerulus")
    assert "HuBMAP" in " ".join(layer.training.credits)
    assert "model-labelled" in " ".join(layer.training.label_sources)


def test_the_starter_saw_no_test_slide_and_none_that_it_may_not_learn_from(data):
    record = load_model().card.layers[0].training
    allowed = [
        *data.glob("sections/train/*"),
        *data.glob("fields/train/*"),
        *data.glob("unlabelled/**/*"),
    ]
    assert {*record.training_slides, *record.validation_slides} <= {path.name for path in allowed}
    assert not set(record.training_slides) & set(record.validation_slides)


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
