import json
import shutil

import numpy as np
import pytest
import tifffile

from demo import demo_folder, load_slide
from nephroloop import open_slide
from nephroloop.archive.client import Archive
from nephroloop.archive.slides import open_item
from nephroloop.archive.store import ArchiveStore, read_current_layers
from nephroloop.errors import ArchiveError
from nephroloop.models.model import load_model, new_model
from nephroloop.synthetic.scanner import write_slide
from nephroloop.tasks.main import main
from stack import free_port
from tests.archive.jobs import layer_on, metadata
from tests.helpers import dice, filled


def test_defaults_alone_give_what_the_command_gives(archive, jobs, item, segmenter, biopsy_slide):
    job = jobs.run("Segment", item)
    assert job["result"] == "success", job["text"]
    assert "Model starter (" in job["text"]
    assert job["progress"]["current"] == job["progress"]["total"]
    posted, (local,) = layer_on(archive, item), segmenter.segment(biopsy_slide)
    assert dice(posted.shapes, local.shapes) > 0.99
    assert metadata(archive, item)["nephroloop"]["glomeruli"] == len(local.shapes)


def test_segment_gives_a_new_folder_the_classes_keys_and_columns(
    archive, jobs, folder, biopsy_path
):
    bare = archive.createFolder(folder["parentId"], "Her own", parentType="collection")
    jobs.succeed("Segment", load_slide(archive, bare, biopsy_path), layers="Cortex")
    viewer, table = (
        archive.get(f"folder/{bare['_id']}/yaml_config/.{name}_config.yaml")
        for name in ("histomicsui", "large_image")
    )
    assert {"id": "glomerulus", "hotkey": "g"}.items() <= viewer["annotationGroups"]["groups"][
        1
    ].items()
    assert "nephroloop_columns.glomeruli" in [c["value"] for c in table["itemList"]["columns"]]


def test_a_region_alone_runs_and_is_not_taken_for_the_slide(archive, jobs, item, biopsy):
    assert jobs.run("Segment", item, region="[0, 0, 4000, 1570]")["result"] == "success"
    upper = [s for s in biopsy.layer("Glomeruli").shapes if s.geometry.centroid.y < 1570]
    assert len(layer_on(archive, item).shapes) == len(upper) > 0
    assert metadata(archive, item).keys() == {"nephroloop_region", "nephroloop_panel"}


def test_two_items_of_one_name_are_told_apart_by_id(archive, jobs, folder, biopsy_path, tmp_path):
    shutil.copy(biopsy_path, tmp_path / "a b.1.svs")
    tissue = load_slide(archive, folder, tmp_path / "a b.1.svs")
    write_slide(tmp_path / "a b.1.svs", filled(900, 900, (250, 250, 250)), 1)
    glass = load_slide(archive, demo_folder(archive, "Other"), tmp_path / "a b.1.svs")
    for job in [jobs.submit("Segment", item) for item in (tissue, glass)]:
        assert jobs.wait(job)["result"] == "success"
    scores = [metadata(archive, item)["nephroloop"] for item in (tissue, glass)]
    assert [(s["slide"], s["tissue_mm2"] > 0) for s in scores] == [
        ("a b.1.svs", True),
        ("a b.1.svs", False),
    ]


def test_a_rerun_leaves_an_edited_annotation_as_it_is(archive, jobs, item):
    jobs.run("Segment", item)
    first, *_ = archive.get(f"annotation/item/{item['_id']}")
    first["annotation"]["elements"].pop()
    archive.put(f"annotation/{first['_id']}", json=first["annotation"])
    assert jobs.run("Segment", item)["result"] == "success"
    assert (
        archive.get(f"annotation/{first['_id']}")["annotation"]["elements"]
        == first["annotation"]["elements"]
    )


def test_a_model_file_in_the_archive_is_used(archive, jobs, folder, item, tmp_path):
    new_model("ours", load_model().layers, None).save(tmp_path / "ours.nlmodel")
    file = archive.uploadFileToFolder(folder["_id"], str(tmp_path / "ours.nlmodel"))
    assert jobs.run("Segment", item, model=file["_id"])["result"] == "success"
    assert layer_on(archive, item).origin.model_name == "ours"


def test_a_slide_with_no_scale_names_the_field_and_runs_with_it(
    archive, jobs, folder, biopsy, tmp_path
):
    tifffile.imwrite(tmp_path / "bare.tif", biopsy.pixels, tile=(256, 256), compression="zlib")
    item = load_slide(archive, folder, tmp_path / "bare.tif")
    job = jobs.run("Segment", item)
    assert job["result"] == "error"
    assert 'bare.tif does not say how large its pixels are. Give "Pixel size (µm)"' in job["text"]
    assert read_current_layers(archive, item) == []
    assert jobs.run("Segment", item, um_per_px="1")["result"] == "success"
    assert dice(layer_on(archive, item).shapes, biopsy.layer("Glomeruli").shapes) > 0.88


@pytest.mark.parametrize(
    ("share", "cause"), [(0, "is empty"), (0.5, "cut off"), (0.999, "cut off")]
)
def test_an_empty_or_cut_off_upload_fails_by_name(
    share, cause, archive, jobs, folder, biopsy_path, tmp_path
):
    content = biopsy_path.read_bytes()
    size, place = int(share * len(content)), {"parentType": "folder", "parentId": folder["_id"]}
    file = archive.post("file", {"name": "bad.tif", "size": size, **place}, data=content[:size])
    job = jobs.run("Segment", archive.getItem(file["itemId"]))
    assert job["result"] == "error"
    assert any(line.startswith("bad.tif") and cause in line for line in job["text"].splitlines())
    assert job["text"].endswith("The task ended with exit code 2.\n")
    assert "Traceback" not in job["text"]


def test_a_slide_of_several_files_is_read_whole_through_the_server(data, archive, folder, tmp_path):
    series = tmp_path / "series"
    series.mkdir()
    for name in ("boxes_0.dcm", "boxes_1.dcm"):
        shutil.copy(data / "formats/slides" / name, series)
    (store,) = archive.get("assetstore")
    place = {"destinationId": folder["_id"], "destinationType": "folder"}
    archive.post(f"assetstore/{store['_id']}/import", {"importPath": str(series), **place})
    (smaller,) = archive.listItem(folder["_id"], name="boxes_1.dcm")
    remote, local = open_item(archive, smaller, 1), open_slide(series, 1)
    assert (remote.width, remote.height) == (local.width, local.height)
    assert np.array_equal(remote.read(local.extent(1), 1), local.read(local.extent(1), 1))


def test_a_cancelled_job_stops_and_posts_nothing(data, archive, jobs, folder):
    item = load_slide(archive, folder, data / "sections/train/cb2d976f4.tif")
    job = jobs.submit("Segment", item, window_um="100", threads="1")
    jobs.wait(job, until=lambda job: "Finding" in ((job["progress"] or {}).get("message") or ""))
    archive.put(f"job/{job['_id']}/cancel")
    assert jobs.wait(job)["result"] == "cancelled"
    assert (read_current_layers(archive, item), metadata(archive, item)) == ([], {})


def test_an_archive_that_is_not_there_is_one_message(capsys):
    address = f"http://127.0.0.1:{free_port()}/api/v1/"
    assert main(["Segment", "--girderApiUrl", address, "--girderToken", "secret", "id"]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "did not answer" in message
    assert "secret" not in message


def test_a_post_that_the_server_did_not_keep_fails_loudly(
    archive, item, segmenter, biopsy_slide, monkeypatch
):
    def lossy_post(path, parameters, data):
        (body := json.loads(data))["elements"].pop()
        return Archive.post(archive, path, parameters, json=body)

    monkeypatch.setattr(archive, "post", lossy_post)
    with pytest.raises(ArchiveError, match=r"has \d+ of its \d+ shapes"):
        ArchiveStore(archive, item).add_layers(segmenter.segment(biopsy_slide))
