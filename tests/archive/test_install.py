"""`nephroloop install` adds the image, and names the cure for whatever does not work."""

import sys
from dataclasses import replace

import pytest

from nephroloop.archive.jobs import find_task
from nephroloop.archive.workers import Workers
from nephroloop.cli.main import main
from nephroloop.workflows import install_checks
from nephroloop.workflows.install_checks import FAILED, WARNING
from stack import IMAGE, free_port
from tests.archive.jobs import use_key


@pytest.fixture(autouse=True)
def key(monkeypatch, stack, archive):
    use_key(monkeypatch, stack, archive)


@pytest.fixture
def task(archive):
    return find_task(archive, "Segment")


@pytest.fixture
def build(stack):
    """Replaces the host's images, for the length of a test."""
    before = (images := stack.state / "images.json").read_text()
    yield stack.build_images
    images.write_text(before)


def own_things(archive):
    folders = archive.listFolder(archive.token_facts["userId"], "user")
    jobs = archive.get("job", {"limit": 0, "types": f'["{IMAGE}#Segment"]'})
    return list(folders), len(jobs)


def test_a_rebuilt_image_fails_until_it_is_added_again_and_then_all_is_well(
    stack, archive, task, capsys
):
    stack.build_images({IMAGE: stack.task_command})
    (stale,) = install_checks.check_job(archive, task)
    before = own_things(archive)
    assert main(["install", "--image", "nephroloop"]) == 0  # A pull would fail here.
    assert (stale.outcome, f"nephroloop install --image {IMAGE}" in stale.text) == (FAILED, True)
    lines = capsys.readouterr().out.splitlines()[1:]
    names = "Image", "Panel", "Workers", "Test job", "Device"
    assert [line[:18] for line in lines] == [f"{name:9}{'ok':9}" for name in names]
    assert "1 worker, for 2 jobs at once" in lines[2]
    assert own_things(archive) == before


@pytest.mark.parametrize(
    ("arguments", "failure", "cure"),
    [
        (["absent:1"], "FAILURE: Could not find the following images absent:1", "Build it"),
        (["broken:1", "--pull"], "FAILURE: Could not find", "push it to a registry"),
        (["broken:1"], "FAILURE: Error with recently loading", "docker run --rm broken:1"),
    ],
)
def test_an_image_that_cannot_be_added_is_one_message(arguments, failure, cure, build, capsys):
    build({"broken:1": (sys.executable, "-c", "raise SystemExit(1)")})
    assert main(["install", "--image", *arguments]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert (failure in message, cure in message) == (True, True)


def test_workers_that_cannot_reach_the_server_are_told_from_busy_ones(archive, task, monkeypatch):
    setting = {"key": "worker.api_url"}
    before = archive.get("system/setting", setting)
    monkeypatch.setattr(install_checks, "_START_SECONDS", 1)
    monkeypatch.setattr(install_checks, "find_workers", lambda _: Workers(1, 2, running=0))
    archive.put("system/setting", setting | {"value": f"http://127.0.0.1:{free_port()}/api/v1"})
    try:
        (check,) = install_checks.check_job(archive, task)
    finally:
        archive.put("system/setting", setting | {"value": before})
    assert (check.outcome, "worker.api_url" in check.text) == (FAILED, True)
    monkeypatch.setattr(install_checks, "find_workers", lambda _: Workers(1, 2, running=2))
    assert install_checks._why_it_waits(archive).outcome == WARNING


@pytest.mark.parametrize(
    ("workers", "outcome", "cure"),
    [
        (Workers(has_broker=False), FAILED, "worker.broker"),
        (Workers(), FAILED, "Start one"),
        (Workers(1, 1), WARNING, "DSA_WORKER_CONCURRENCY"),
    ],
)
def test_missing_workers_have_their_cure(workers, outcome, cure, monkeypatch):
    monkeypatch.setattr(install_checks, "find_workers", lambda _: workers)
    check = install_checks.check_workers(None)
    assert (check.outcome, cure in check.text) == (outcome, True)


@pytest.mark.parametrize(
    ("change", "cure"),
    [({"image": "kidney:1"}, "nephroloop in its name"), ({"version": "0.3.0"}, "Upgrade")],
)
def test_an_image_that_the_panel_cannot_use_fails(change, cure, archive, task):
    check = install_checks.check_panel(archive, replace(task, **change))
    assert (check.outcome, cure in check.text) == (FAILED, True)


def test_a_gpu_that_the_job_could_not_use_is_a_warning_with_the_reason():
    check = install_checks.check_device({"device": "CPU, int8", "no_gpu_because": "it is too old"})
    assert (check.outcome, "because it is too old" in check.text) == (WARNING, True)
