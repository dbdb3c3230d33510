import json
import sys

from nephroloop.cli.main import main
from tests.helpers import STORED

MODEL = str(STORED / "format-2.nlmodel")


def test_a_program_gets_the_whole_card(capsys):
    assert main(["models", MODEL]) == 0
    (layer,) = json.loads(capsys.readouterr().out)["layers"]
    assert layer["training"]["training_slides"] == ["12.tif", "13.tif"]


def test_a_terminal_gets_a_summary(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["models", MODEL]) == 0
    printed = capsys.readouterr().out
    assert "Learned from   2 images" in printed
    assert "sclerotic glomerulus 0.92; any 0.90\n" in printed
