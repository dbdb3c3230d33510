import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from nephroloop.tasks.main import TASKS, main
from tests.helpers import run_python

SPECS = Path(__file__).parents[2] / "slicer_cli_specs"
CREDENTIALS = ["--girderApiUrl", "http://127.0.0.1:1/api/v1/", "--girderToken", "secret-token"]


def fields(task, group="parameters"):
    return [field for field in ElementTree.fromstring(task.to_xml()).find(group) if len(field)]


def test_the_committed_list_is_current(capsys):
    assert main(["--list_cli"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert listed == json.loads((SPECS / "slicer_cli_list.json").read_text()), "Run: make specs"


@pytest.mark.parametrize("name", TASKS)
def test_the_committed_xml_is_current(name, capsys):
    assert main([name, "--xml"]) == 0
    assert capsys.readouterr().out == (SPECS / f"{name}.xml").read_text(), "Run: make specs"


@pytest.mark.parametrize("name", TASKS)
def test_a_form_shows_at_most_five_fields(name):
    assert 1 <= len(fields(TASKS[name])) <= 5


@pytest.mark.parametrize("name", TASKS)
def test_an_untouched_form_means_the_same_as_no_options(name):
    task = TASKS[name]
    untouched = [
        text
        for field in fields(task) + fields(task, "parameters[@advanced]")
        if field.findtext("default") is not None and field.tag != "region"
        for text in ("--" + field.findtext("longflag"), field.findtext("default"))
    ]
    assert task.parse([*untouched, *CREDENTIALS, "id"]) == task.parse([*CREDENTIALS, "id"])


@pytest.mark.parametrize(
    "module_and_flags",
    [("tasks", "--list_cli"), ("tasks", "Segment", "--xml"), ("__main__", "--help")],
)
def test_describing_imports_nothing_heavy(module_and_flags):
    module, *flags = module_and_flags
    result = run_python("-X", "importtime", "-m", f"nephroloop.{module}", *flags)
    assert result.returncode == 0
    assert "nephroloop.options" in result.stderr
    assert not any(name in result.stderr for name in ("numpy", "requests"))


def test_missing_credentials_say_how_to_send_them(capsys):
    assert main(["Segment", "id"]) == 2
    assert "Send both as empty strings" in capsys.readouterr().err
