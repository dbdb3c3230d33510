"""What girder-nephroloop promises to any client of the REST API."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from demo import demo_folder
from nephroloop.archive.class_table import class_table
from nephroloop.archive.client import Archive
from nephroloop.archive.store import ArchiveStore
from nephroloop.errors import ArchiveError
from nephroloop.tables import ids
from stack import PLUGIN
from tests.archive.grid import NORMAL, SCLEROTIC, Grid
from tests.archive.jobs import metadata, user_with_access
from tests.archive.servers import run_in_girders_python, second_server


class Client:
    """It has read the grid's first annotation, as a tab would."""

    def __init__(self, archive, grid):
        self.archive, self.path = archive, f"annotation/{grid.annotations()[0]['_id']}"
        self.body = archive.get(self.path)["annotation"]
        by_place = sorted(self.body["elements"], key=lambda e: min(e["points"])[1::-1])
        self.ids = [element["id"] for element in by_place]

    def save(self, *changes, name=None):
        saves = [{"id": name or uuid.uuid4().hex, "changes": changes}]
        return self.archive.post(f"nephroloop/{self.path}/saves", json=saves)

    def regroup(self, site, group=SCLEROTIC):
        return {"id": self.ids[site], "set": {"group": group}}

    def remove(self, site):
        return {"id": self.ids[site], "remove": True}

    def put(self):
        self.archive.put(self.path, data=json.dumps(self.body))


def status_of(call, *args):
    with pytest.raises(ArchiveError) as refusal:
        call(*args)
    return refusal.value.status


def test_saves_that_race_through_two_server_processes_are_all_kept(stack, archive, item):
    grid = Grid(archive, item, 12)
    with second_server(stack) as url:
        other = Archive(f"{url}/api/v1", archive.token)
        clients = [Client(archive, grid), Client(other, grid)]

        def edit(site):
            client = clients[site % 2]
            if site % 3:
                return client.save(client.regroup(site))
            path = f"elements/id:{client.ids[site]}/group"
            patch = json.dumps([{"op": "replace", "path": path, "value": SCLEROTIC}])
            return client.archive.sendRestRequest("PATCH", client.path, data=patch, jsonResp=False)

        with ThreadPoolExecutor(12) as pool:
            list(pool.map(edit, range(12)))
    assert grid.stored() == dict.fromkeys(range(12), SCLEROTIC)


def test_a_repeated_save_does_not_undo_a_later_edit(archive, grid):
    client = Client(archive, grid)
    client.save(client.regroup(0), name="lost reply")
    client.save(client.regroup(0, NORMAL))
    client.save(client.regroup(0), name="lost reply")
    assert grid.stored() == grid.expected({})


def test_a_change_to_a_deleted_shape_does_not_bring_it_back(archive, grid):
    client = Client(archive, grid)
    client.save(client.remove(0))
    assert client.save(client.regroup(0), client.regroup(1))["missing"] == [client.ids[0]]
    assert grid.stored() == grid.expected({0: None, 1: SCLEROTIC})


@pytest.mark.parametrize(
    "bad",
    [
        {"id": "7"},
        {"id": 24 * "a", "add": {"type": "blob"}},
        {"id": 24 * "a", "add": {"points": 3}},
    ],
    ids=["id", "type", "points"],
)
def test_a_save_with_one_bad_change_is_refused_whole(archive, grid, bad):
    client = Client(archive, grid)
    assert status_of(client.save, client.remove(0), bad) == 400
    assert grid.stored() == grid.expected({})


def test_a_superseded_or_deleted_annotation_takes_no_save(archive, grid):
    client = Client(archive, grid)
    grid.segment(radius=80)
    assert status_of(client.save, client.remove(0)) == 409
    archive.delete(client.path)
    assert status_of(client.save, client.remove(0)) == 409
    assert len(grid.annotations()) == 1


def test_a_stale_put_is_refused_until_the_annotation_is_read_again(stack, archive, folder, grid):
    colleague = user_with_access(stack, archive, folder, "stale", 1)
    stale, fresh = Client(colleague, grid), Client(archive, grid)
    stale.put()
    stale.put()
    fresh.save(fresh.remove(0))
    assert status_of(stale.put) == 409
    Client(colleague, grid).put()
    assert grid.stored() == grid.expected({0: None})


def test_a_reader_may_not_save(stack, archive, folder, grid):
    reader = Client(user_with_access(stack, archive, folder, "may-not-save", 0), grid)
    assert status_of(reader.save, reader.remove(0)) == 403


def test_outlines_follow_the_folder_when_it_is_shared_and_when_it_no_longer_is(
    stack, archive, folder, grid
):
    colleague = user_with_access(stack, archive, folder, "latecomer", 1)
    client = Client(colleague, grid)
    client.save(client.remove(0))
    assert grid.stored() == grid.expected({0: None})
    archive.setFolderAccess(folder["_id"], json.dumps({"users": [], "groups": []}), False)
    assert status_of(colleague.get, client.path) == 403
    assert status_of(colleague.get, f"nephroloop/item/{grid.item['_id']}") == 403


@pytest.mark.parametrize("how", ["moved", "copied"])
def test_outlines_take_the_access_of_their_slides_new_folder(stack, archive, grid, how):
    shared = demo_folder(archive, f"shared and {how}")
    colleague = user_with_access(stack, archive, shared, how, 0)
    path, place = f"item/{grid.item['_id']}", {"folderId": shared["_id"]}
    item = archive.put(path, place) if how == "moved" else archive.post(f"{path}/copy", place)
    assert len(colleague.get("annotation", {"itemId": item["_id"]})) == 1


def test_an_edit_or_a_deleted_review_marks_the_scores_out_of_date_but_a_copy_does_not(
    archive, grid, jobs
):
    def is_marked(item=grid.item):
        meta = metadata(archive, item)
        is_marked = meta.get("nephroloop_out_of_date", False)
        assert (meta["nephroloop_columns"]["glomeruli"] == "out of date") == is_marked
        assert ArchiveStore(archive, item | {"meta": meta}).has_current_scores() != is_marked
        return is_marked

    jobs.succeed("Report", grid.item, reviewed="Glomeruli")
    assert not is_marked()
    assert not is_marked(archive.post(f"item/{grid.item['_id']}/copy", {"name": "copy.tif"}))
    archive.delete(f"annotation/{grid.annotations()[-1]['_id']}")
    assert is_marked()
    jobs.succeed("Report", grid.item)
    assert not is_marked()
    client = Client(archive, grid)
    client.save(client.remove(0))
    assert is_marked()


def test_new_contents_of_the_slides_file_mark_the_scores_out_of_date(
    archive, grid, jobs, biopsy_path
):
    for _ in range(2):  # The second replaces the report's file, which is no slide.
        jobs.succeed("Report", grid.item)
    assert "nephroloop_out_of_date" not in metadata(archive, grid.item)
    with biopsy_path.open("rb") as content:
        file_id = grid.item["largeImage"]["fileId"]
        archive.uploadFileContents(file_id, content, biopsy_path.stat().st_size)
    assert metadata(archive, grid.item)["nephroloop_out_of_date"]


def test_submitting_a_job_keeps_the_status_that_its_worker_has_set_meanwhile(stack):
    """The steps of slicer_cli_web's race, in the order that goes wrong."""
    script = Path(__file__).with_name("job_race.py")
    assert run_in_girders_python(stack, script).split()[-2:] == ["running", "Segment"]


def test_the_viewers_class_table_is_up_to_date():
    assert (PLUGIN / "web/editing/class-table.js").read_text() == class_table(), "run make specs"


def test_the_servers_rule_for_cases_is_the_librarys():
    assert (PLUGIN / "ids.py").read_text() == Path(ids.__file__).read_text(), "run make specs"


def test_the_quick_reading_of_an_annotation_is_the_stock_one(archive, grid):
    client = Client(archive, grid)
    client.save(client.regroup(0), client.remove(1))
    stock = archive.get(client.path)
    del stock["_elementQuery"]
    assert archive.get(client.path, {"nephroloop": "whole"}) == stock


def test_the_quick_reading_has_an_element_that_is_kept_in_a_file(archive, item):
    line = {"type": "polyline", "points": [[x, x % 2, 0] for x in range(100_001)]}
    place = {"itemId": item["_id"], "nephroloop": "brief"}
    posted = archive.post("annotation", place, json={"name": "long", "elements": [line]})
    read = archive.get(f"annotation/{posted['_id']}", {"nephroloop": "whole"})
    assert read["annotation"]["elements"][0]["points"] == line["points"]


def test_the_quick_reading_is_refused_without_access(stack, grid):
    stranger, path = Archive(f"{stack.url}/api/v1"), f"annotation/{grid.annotations()[0]['_id']}"
    assert status_of(stranger.get, path, {"nephroloop": "whole"}) == 401
