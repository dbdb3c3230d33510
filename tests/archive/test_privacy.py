"""Who can change a slide, and where anything of it or of a job's token ends up."""

import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from demo import demo_folder, load_slide
from nephroloop import load_model
from nephroloop.archive.client import Archive
from nephroloop.archive.connection import walk
from nephroloop.archive.model_registry import ModelRegistry
from nephroloop.errors import InputError
from nephroloop.models.model import new_model
from nephroloop.tasks.main import TASKS
from nephroloop.workflows.models import fetch_model
from tests.archive.jobs import Jobs, user_with_access


def everything(archive, leave_out=None):
    """All of the archive's folders and items, with their annotations."""
    folders = [f for c in archive.listCollection() for _, f in walk(archive, c)]
    folders += [f for u in archive.listUser() for f in archive.listFolder(u["_id"], "user")]
    kept = [folder for folder in folders if folder["_id"] != leave_out]
    return kept, [list(archive.listItem(folder["_id"])) for folder in kept]


def test_a_reader_is_told_why_by_every_task_and_changes_nothing(stack, archive, lab):
    jobs = Jobs(user_with_access(stack, archive, lab.folder, "reader", level=0))
    before = everything(archive), lab.state()
    for job in [jobs.submit(task, lab.item, **lab.form(task)) for task in TASKS]:
        assert "you may only read" in jobs.wait(job)["text"]
    assert (everything(archive), lab.state()) == before


def test_tasks_write_only_beside_the_slide_and_never_the_token(stack, archive, jobs, lab):
    """The worker's own log does get the token: see test_job_logs.py."""
    before, token = everything(archive, lab.folder["_id"]), archive.token
    started = [jobs.submit(task, lab.item, **lab.form(task), girderToken=token) for task in TASKS]
    ended = list(map(jobs.wait, started))
    assert [job["text"] for job in ended if job["result"] != "success"] == []
    assert everything(archive, lab.folder["_id"]) == before
    assert not list(archive.listFolder(lab.folder["_id"]))
    assert not any(job["public"] for job in ended)
    written = [
        *(job["text"].encode() for job in ended),
        *map(archive.file_bytes, lab.files()),
        (stack.state / "girder.log").read_bytes(),
        json.dumps(
            [everything(archive), archive.get(f"annotation/item/{lab.item['_id']}")]
        ).encode(),
    ]
    assert not any(token.encode() in content for content in written)


def test_a_private_model_goes_to_no_public_folder_and_takes_no_names_to_another(
    archive, jobs, folder, item
):
    layer = load_model().layers[0]
    record = replace(layer.card.training, training_slides=("x.svs",), training_patients=("7",))
    model = new_model("m", [replace(layer, card=replace(layer.card, training=record))], None)
    file = archive.replace_file(demo_folder(archive)["_id"], "m.nlmodel", model.to_bytes())
    registry = ModelRegistry(archive, folder["_id"])
    archive.setFolderAccess(folder["_id"], "{}", True)
    assert "is public, and the model is in" in jobs.run("Model", item, model=file["_id"])["text"]
    assert registry.items() == []
    archive.setFolderAccess(folder["_id"], "{}", False)
    jobs.succeed("Model", item, model=file["_id"])
    kept = fetch_model(registry).card.layers[0].training
    assert (kept.training_slides, kept.training_patients) == ((), ())
    assert kept.training_fingerprints == record.training_fingerprints


@pytest.mark.parametrize("scored_by", ["this version", "version 0.3"])
def test_a_colleague_who_may_not_see_her_outlines_is_stopped_before_any_write(
    scored_by, stack, archive, jobs, lab
):
    editor = user_with_access(stack, archive, lab.folder, f"editor-{scored_by[-1]}", level=1)
    if scored_by == "this version":
        jobs.succeed("Report", lab.item)
    else:
        archive.addMetadataToItem(lab.item["_id"], {"nephroloop_sources": None})
    (hidden,) = archive.get("annotation", {"itemId": lab.item["_id"]})
    archive.put(f"annotation/{hidden['_id']}/access", {"access": "{}", "public": False})
    before = lab.state()
    assert "not shared with you" in Jobs(editor).run("Segment", lab.item)["progress"]["message"]
    assert lab.state() == before


def test_a_redirect_to_another_server_does_not_take_the_token_along():
    tokens = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            tokens.append(self.headers["Girder-Token"])
            self.send_response(303 if self.server is first else 200)
            self.send_header("Location", f"http://127.0.0.1:{second.server_port}/")
            self.end_headers()

    first, second = servers = [HTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    for server in servers:
        threading.Thread(target=server.handle_request, daemon=True).start()
    with first, second:
        Archive(f"http://127.0.0.1:{first.server_port}", "secret").get_bytes("file")
    assert tokens == ["secret", None]


def test_a_file_that_is_a_link_is_not_followed(stack, archive, folder, biopsy_path):
    item = load_slide(archive, folder, biopsy_path)
    place = {"parentType": "item", "parentId": item["_id"], "name": "t.csv", "size": 9}
    link = archive.post("file", place | {"linkUrl": f"{stack.url}/api/v1/system/version"})
    with pytest.raises(InputError, match="is a link to another site"):
        archive.file_bytes(link)
