"""The built image, as a worker would run it."""

import json
import subprocess
from pathlib import Path

import pytest

from nephroloop.tasks.main import TASKS
from tests.archive.jobs import attached, layer_on
from tests.helpers import dice

pytestmark = pytest.mark.image


def run(*arguments):
    script = Path(__file__).parents[2] / "docker/image"
    return subprocess.check_output([script, "run", *arguments], text=True, timeout=300)


def test_it_describes_every_task():
    assert list(json.loads(run("--list_cli"))) == list(TASKS)
    for name, task in TASKS.items():
        assert run(name, "--xml").strip() == task.to_xml()


def test_it_segments_measures_and_retrains(archive, item, biopsy):
    job = (
        "--girderApiUrl",
        archive.urlBase,
        "--girderToken",
        archive.token,
        item["largeImage"]["fileId"],
    )
    run("Segment", *job)
    assert dice(layer_on(archive, item).shapes, biopsy.layer("Glomeruli").shapes) > 0.88
    run("Measure", "--nuclei", "true", *job)
    assert b"nuclei" in attached(archive, item, "objects.csv")
    assert "Model 1" in run("Retrain", "--reviewed", "Glomeruli", "--minutes", "0.2", *job)
