import csv
import json
import time

import pytest
import tifffile
import yaml

import nephroloop
from demo import demo_folder, load_slide
from nephroloop.archive.jobs import RemoteJob, look_up
from nephroloop.cli.main import main
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.scanner import write_slide
from stack import Stack, free_port
from tests.archive.jobs import attached, metadata, use_key, user_with_access
from tests.helpers import DEFAULT_LAYERS, filled


@pytest.fixture(autouse=True)
def key(monkeypatch, stack, archive):
    use_key(monkeypatch, stack, archive)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    biopsy = draw_biopsy(2, cores=1, length_um=1500, um_per_px=2)
    return biopsy.save(tmp_path_factory.mktemp("small") / "=small.tif")


def copies(archive, folder, path, count):
    first = load_slide(archive, folder, path)
    return [
        first,
        *(archive.post(f"item/{first['_id']}/copy", {"name": f"{n}.tif"}) for n in range(1, count)),
    ]


def job_count(archive):
    return len(archive.get("job", {"limit": 0}))


def rounds(archive, item):
    return sorted(
        a["annotation"]["name"] for a in archive.get("annotation", {"itemId": item["_id"]})
    )


def test_every_slide_gets_a_row_and_a_second_run_skips_those_done(archive, folder, small, tmp_path):
    inner = archive.createFolder(folder["_id"], "inner")
    items = copies(archive, inner, small, 3)
    write_slide(tmp_path / "glass.tif", filled(900, 900, (250, 250, 250)), 1)
    tifffile.imwrite(tmp_path / "bare.tif", filled(600, 600), tile=(256, 256))
    (tmp_path / "cut.svs").write_bytes(b"not a slide")
    for name in ("glass.tif", "bare.tif", "cut.svs"):
        load_slide(archive, folder, tmp_path / name)
    command = [
        "batch",
        f"/collection/Kidney/{folder['name']}",
        "--out",
        str(tmp_path),
        "--jobs",
        "2",
    ]
    assert main(command) == 1
    with (tmp_path / "cohort.csv").open(encoding="utf-8-sig") as file:
        rows = {row["slide"]: row for row in csv.DictReader(file)}
    assert {name: row["result"] for name, row in rows.items()} == {
        "bare.tif": "failed", "cut.svs": "failed", "glass.tif": "no tissue",
        "'=small.tif": "done", "1.tif": "done", "2.tif": "done",
    }  # fmt: skip
    assert "how large its pixels are" in rows["bare.tif"]["reason"]
    assert rows["1.tif"]["ifta_percent_status"].startswith("provisional")
    assert (tmp_path / "cohort.html").read_text().count("<img") == 5
    before = job_count(archive)
    assert not nephroloop.batch(inner["_id"], tmp_path).failed
    assert job_count(archive) == before
    assert all(rounds(archive, item) == sorted(DEFAULT_LAYERS) for item in items)


def test_a_pixel_size_is_taken_only_by_the_slides_that_have_none(archive, folder, small, tmp_path):
    tifffile.imwrite(tmp_path / "bare.tif", filled(600, 600), tile=(256, 256))
    items = [load_slide(archive, folder, path) for path in (small, tmp_path / "bare.tif")]

    def scales(**options):
        assert not nephroloop.batch(folder["_id"], tmp_path, layers="Cortex", **options).failed
        return [metadata(archive, item)["nephroloop"]["um_per_px"] for item in items]

    assert scales(um_per_px=1) == scales() == [2, 1]
    assert scales(um_per_px=1.5) == [2, 1.5]
    assert scales(um_per_px=1.5, overrule_scale=True) == [1.5, 1.5]


def test_a_slide_that_was_edited_since_is_scored_again(archive, folder, small, tmp_path):
    item = load_slide(archive, folder, small)
    (before,) = nephroloop.batch(folder["_id"], tmp_path, layers="Glomeruli").rows
    (posted,) = archive.get(f"annotation/item/{item['_id']}")
    posted["annotation"]["elements"].pop()
    archive.put(f"annotation/{posted['_id']}", json=posted["annotation"])
    (after,) = nephroloop.batch(folder["_id"], tmp_path, layers="Glomeruli").rows
    assert after["glomeruli"] == before["glomeruli"] - 1


def interrupt(share, message):
    raise KeyboardInterrupt


def test_after_ctrl_c_it_takes_up_its_jobs_or_cancels_them(archive, folder, small, tmp_path):
    items = copies(archive, folder, small, 6)
    with pytest.raises(KeyboardInterrupt):
        nephroloop.batch(folder["_id"], tmp_path, progress=interrupt)
    left = json.loads((tmp_path / "jobs-in-flight.json").read_text())
    assert nephroloop.cancel_batch(tmp_path) == len(left) == 4
    while not all(look_up(archive, job).has_ended for job in left):
        time.sleep(0.1)
    assert not all(metadata(archive, item) for item in items)
    with pytest.raises(KeyboardInterrupt):
        nephroloop.batch(folder["_id"], tmp_path, progress=interrupt, jobs=6)
    before = job_count(archive)
    assert nephroloop.batch(folder["_id"], tmp_path).summary() == "6 slides: 6 done"
    assert job_count(archive) == before


def test_a_killed_workers_slides_are_done_by_another_and_none_is_one_message(
    small, tmp_path, monkeypatch, capsys
):
    stack = Stack(tmp_path / "archive", free_port(), workers=2, jobs_per_worker=1)
    stack.start()
    try:
        use_key(monkeypatch, stack, archive := stack.log_in())
        items = copies(archive, folder := demo_folder(archive), small, 12)

        def kill(share, message):
            if any(metadata(archive, item) for item in items):
                stack.kill("worker-1")

        cohort = nephroloop.batch(folder["_id"], tmp_path, progress=kill, patience=9)
        assert cohort.summary() == "12 slides: 12 done"
        assert all(rounds(archive, item) == sorted(DEFAULT_LAYERS) for item in items)
        stack.kill("worker-2")
        more = "--out", str(tmp_path), "--layers", "Glomeruli", "--patience", "1"
        assert main(["batch", folder["_id"], *more]) == 1
        assert capsys.readouterr().err.splitlines()[-1].startswith("No worker took a job")
    finally:
        stack.stop()


def test_a_wrong_key_place_address_or_access_is_one_message_before_any_job(
    stack, archive, folder, item, tmp_path, monkeypatch, capsys
):
    def refusal(*arguments):
        code = main(["batch", *arguments, "--out", str(tmp_path)])
        (message,) = capsys.readouterr().err.splitlines()
        return code, message

    before = job_count(archive)
    assert "is no folder or collection" in refusal("/collection/Nowhere")[1]
    assert (
        "did not answer"
        in refusal(folder["_id"], "--api-url", f"http://127.0.0.1:{free_port()}")[1]
    )
    use_key(monkeypatch, stack, user_with_access(stack, archive, folder, "guest", level=0))
    assert "you may only read" in refusal(folder["_id"])[1]
    monkeypatch.setenv("GIRDER_API_KEY", "wrong-secret")
    code, message = refusal(folder["_id"])
    assert (code, "is not a key" in message, "wrong-secret" in message) == (2, True, False)
    assert job_count(archive) == before


def test_the_viewers_batch_button_segments_each_slide(archive, jobs, folder, small):
    items = copies(archive, folder, small, 2)
    jobs.succeed("Segment", items[0], slide=r"\.tif$", slide_folder=folder["_id"])
    deadline = time.monotonic() + 60
    while not all(metadata(archive, item) for item in items):
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_install_keeps_what_a_folder_has_and_inherits(archive, capsys):
    collection = archive.createCollection("Lab")
    outer = archive.createFolder(collection["_id"], "outer", parentType="collection")
    inner = archive.createFolder(outer["_id"], "inner")
    viewer = b"# Ours\nsettings: {a: 1}\nannotationGroups: {groups: [{id: nerve, hotkey: g}]}\n"
    archive.replace_file(inner["_id"], ".histomicsui_config.yaml", viewer)
    archive.replace_file(
        outer["_id"], ".large_image_config.yaml", b"b: 2\nitemList: {columns: [{value: size}]}"
    )
    for _ in range(2):
        assert main(["install", "--folder", inner["_id"], "--no-check"]) == 0
    assert "has them already" in capsys.readouterr().out.splitlines()[-1]
    groups, listing = (
        archive.get(f"folder/{inner['_id']}/yaml_config/.{n}_config.yaml")
        for n in ("histomicsui", "large_image")
    )
    nerve, glomerulus, *_ = groups["annotationGroups"]["groups"]
    assert (groups["settings"], nerve, "hotkey" in glomerulus) == (
        {"a": 1},
        {"id": "nerve", "hotkey": "g"},
        False,
    )
    assert (listing["b"], listing["itemList"]["columns"][0]) == (2, {"value": "size"})
    assert "nephroloop_columns.ifta_percent" in yaml.safe_dump(listing)
    (kept,) = archive.listItem(inner["_id"], name=".histomicsui_config.yaml.before-nephroloop")
    assert attached(archive, kept, kept["name"]) == viewer


def test_a_batch_ends_although_its_job_stays_inactive(
    archive, folder, small, tmp_path, monkeypatch
):
    """That happens to about 1 job in 100, on a server that lacks our plugin."""

    def inactive(archive, job_id):
        return RemoteJob(look_up(archive, job_id).document | {"status": 0})

    monkeypatch.setattr("nephroloop.archive.jobs.look_up", inactive)
    load_slide(archive, folder, small)
    before = job_count(archive)
    assert nephroloop.batch(folder["_id"], tmp_path).summary() == "1 slide: 1 done"
    assert job_count(archive) == before + 1
