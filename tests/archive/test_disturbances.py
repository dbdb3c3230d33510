"""Real jobs, while other things happen to their slide, their worker or their server."""

import subprocess
import time

import psutil
import shapely

import nephroloop
from demo import demo_folder
from nephroloop.annotations.formats.dsa_elements import to_element
from nephroloop.annotations.layer import Shape, union_of
from nephroloop.archive.model_registry import ModelRegistry
from nephroloop.archive.store import read_current_layers
from stack import INSTALL
from tests.archive.jobs import layer_on, metadata, use_key

AGE_THE_HISTORY = """
import datetime, sys, pymongo
long_ago = dict.fromkeys(("created", "updated"), datetime.datetime(2001, 1, 1))
annotations = pymongo.MongoClient(sys.argv[1]).girder.annotation
annotations.update_many({"_active": False}, {"$set": long_ago})
"""


def is_training(job):
    return (job["progress"] or {}).get("message") == "Training"


def test_two_segments_and_a_retrain_lose_nothing_of_a_person_editing_all_the_while(
    archive, jobs, lab
):
    running = [jobs.submit(task, lab.item) for task in ("Segment", "Segment")]
    running += [jobs.submit("Retrain", lab.item, minutes="0.15"), jobs.submit("Segment", lab.item)]
    deleted, drawn = lab.delete_one(), []
    while not all(jobs.wait(job, until=bool)["result"] for job in running):
        left, top = 100 + 20 * (len(drawn) % 100), 20 + 20 * (len(drawn) // 100)
        drawn.append(Shape(shapely.box(left, top, left + 15, top + 15), "glomerulus"))
        lab.edit(lambda elements: elements.append(to_element(drawn[-1])))
        time.sleep(0.3)
        assert len(drawn) < 1000, "a job is stuck"
    assert [jobs.wait(job)["result"] for job in running] == ["success"] * 4
    jobs.succeed("Segment", lab.item)
    lab.check_sound()
    layer = layer_on(archive, lab.item)
    assert {shape.key for shape in drawn} <= layer.keys
    assert not union_of(layer.objects).intersects(deleted.geometry.centroid)
    assert sum(s.geometry.area for s in layer.objects) < 1.001 * union_of(layer.objects).area
    assert metadata(archive, lab.item)["nephroloop"]["glomeruli_all_levels"] == len(layer.objects)


def test_a_retrain_that_is_cancelled_or_killed_as_it_trains_changes_nothing(
    stack, archive, jobs, lab
):
    before = lab.state()
    form = {"minutes": "2.1", "threads": "1"}  # A quick one would find no reason to train.
    cancelled, killed = (jobs.submit("Retrain", lab.item, **form) for _ in range(2))
    for job in (cancelled, killed):
        jobs.wait(job, until=is_training)
    archive.put(f"job/{cancelled['_id']}/cancel")
    assert jobs.wait(cancelled)["result"] == "cancelled"
    family = stack.process("worker-1").children(recursive=True)
    (task,) = (p for p in family if "Retrain" in psutil.Process(p.pid).cmdline())
    task.kill()
    assert jobs.wait(killed)["result"] == "error"
    assert (lab.state(), ModelRegistry(archive, lab.folder["_id"]).items()) == (before, [])


def test_jobs_and_their_batch_outlast_a_restart_of_the_server(
    stack, archive, lab, tmp_path, monkeypatch
):
    use_key(monkeypatch, stack, archive)
    restarted = []

    def restart(share, message):
        if not restarted and "nephroloop_run" in metadata(archive, lab.item):
            restarted.append(share)
            stack.restart("girder")

    cohort = nephroloop.batch(lab.folder["_id"], tmp_path, progress=restart, jobs=1)
    assert (cohort.summary(), restarted) == ("4 slides: 4 done", [0])
    assert set(lab.state()["annotations"].values()) == {1}
    lab.check_sound()


def test_a_review_state_outlives_a_copy_a_move_a_new_name_and_a_purge(stack, archive, jobs, lab):
    def state(item):
        return [
            (m.name, m.keys, m.awaits_review, {s.key for s in m.history.rejected})
            for m in read_current_layers(archive, item)
        ]

    jobs.succeed("Segment", lab.item)
    lab.delete_one()
    jobs.succeed("Report", lab.item, reviewed="Glomeruli")
    before, elsewhere = state(lab.item), demo_folder(archive, "Elsewhere")["_id"]
    copy = archive.post(f"item/{lab.item['_id']}/copy", {"folderId": elsewhere})
    moved = archive.put(f"item/{lab.item['_id']}", {"folderId": elsewhere, "name": "new name"})
    database = stack.process("girder").cmdline()[-1]
    subprocess.run([INSTALL / "venv/bin/python", "-c", AGE_THE_HISTORY, database], check=True)
    assert archive.delete("annotation/old", {"age": 7, "versions": 0})["removedVersions"] > 0
    for item in (copy, moved):
        assert state(item) == before
        jobs.succeed("Segment", item)
        assert state(item) == before
        assert metadata(archive, item)["nephroloop"]["review"]["Glomeruli"].startswith("reviewed")
