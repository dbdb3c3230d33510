"""What a server's or a shared machine's user meets ends in one clear message."""

import os

import pytest

from nephroloop.cli import main as cli
from nephroloop.errors import InputError, ModelError
from nephroloop.saving import save
from nephroloop.study.classifiers.classifier import load_classifier
from tests.helpers import STORED


@pytest.fixture
def read_only(tmp_path, monkeypatch):
    """Permission bits do not bind root, as whom tests may run."""
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path and access(path, mode))
    return tmp_path


def test_a_read_only_out_is_refused_before_any_work(read_only, capsys):
    assert cli.main(["agree", "unread.csv", "--out", str(read_only)]) == 2
    assert capsys.readouterr().err.splitlines() == [
        f"{read_only} is a folder that you may not write to. Choose another --out."
    ]


def test_no_file_is_begun_in_a_read_only_folder(read_only):
    with pytest.raises(InputError, match="may not write to"):
        save(read_only / "scores.json", b"{}")


def test_ctrl_c_while_the_commands_load_is_one_message(monkeypatch, capsys):
    def interrupted(name):
        raise KeyboardInterrupt

    monkeypatch.setattr(cli, "import_module", interrupted)
    assert (cli.main(["models"]), capsys.readouterr().err) == (1, "Stopped.\n")


def test_a_classifier_and_a_model_are_not_called_damaged_when_swapped(capsys):
    assert cli.main(["models", str(STORED / "format-1.nlclassifier")]) == 2
    assert "is a classifier, not a model" in capsys.readouterr().err
    with pytest.raises(ModelError, match="is a model, not a classifier"):
        load_classifier(STORED / "format-1.nlmodel")
