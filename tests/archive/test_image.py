"""The built image, as an archive adds it and its worker runs it."""

import os
from pathlib import Path

import pytest

from nephroloop.annotations.classes import SEGMENTALLY_SCLEROTIC
from nephroloop.cli.main import main
from nephroloop.tasks.main import TASKS
from stack import Stack, free_port
from tests.archive.jobs import attached, layer_on, use_key
from tests.helpers import dice

pytestmark = pytest.mark.image


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """A stack hides this machine's Docker engine, which the script may need."""
    engine = f"DOCKER_HOST={os.environ.get('DOCKER_HOST', '')}"
    run = "env", engine, str(Path(__file__).parents[2] / "docker/image"), "run"
    stack = Stack(tmp_path_factory.mktemp("image"), free_port(), task_command=run, prefix="/dsa")
    stack.start()
    yield stack
    stack.stop()


@pytest.fixture(scope="module")
def archive(stack):
    return stack.log_in()


def test_it_describes_every_task(archive):
    forms = [
        archive.get(f"slicer_cli_web/cli/{c['_id']}") for c in archive.get("slicer_cli_web/cli")
    ]
    assert {form["name"]: form["xml"] for form in forms} == {
        name: task.to_xml() for name, task in TASKS.items()
    }


def test_it_passes_the_checks_of_install(stack, archive, monkeypatch):
    use_key(monkeypatch, stack, archive)
    assert main(["install"]) == 0


def test_it_segments_measures_and_trains(archive, jobs, item, biopsy):
    jobs.succeed("Segment", item)
    assert dice(layer_on(archive, item).shapes, biopsy.layer("Glomeruli").shapes) > 0.88
    jobs.succeed("Measure", item, nuclei="true")
    assert b"nuclei" in attached(archive, item, "objects.csv")
    # A class that the starter lacks needs a trained network, and so torch and the compiler.
    (posted,) = archive.get("annotation", {"itemId": item["_id"], "name": "Glomeruli"})
    annotation = archive.get(f"annotation/{posted['_id']}")["annotation"]
    annotation["elements"][0]["group"] = SEGMENTALLY_SCLEROTIC
    archive.put(f"annotation/{posted['_id']}", json=annotation)
    log = jobs.succeed("Retrain", item, reviewed="Glomeruli", minutes="0.1")
    assert "Training Glomeruli" in log
