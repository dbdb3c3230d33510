"""The panel's view of the folder: its table, its next slide, Retrain and its models."""

import csv
import io

import numpy as np
import tifffile
from playwright.sync_api import expect

from nephroloop import load_model
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.layer import Layer
from nephroloop.archive.model_registry import ModelRegistry
from nephroloop.archive.store import ArchiveStore
from nephroloop.models.model import new_model
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.workflows.models import store_model
from nephroloop.workflows.report import report_slide, rescore
from tests.archive.jobs import metadata
from tests.archive.panel import Panel
from tests.proposed import proposed

ODD_NAME = '=1+1 <img src=x onerror="alert(1)">, é.tif'


def copy_with(archive, item, name, glomeruli=None):
    """A copy of the slide, with only so many of its glomeruli, or not segmented."""
    copy = archive.post(f"item/{item['_id']}/copy", {"name": name, "copyAnnotations": False})
    store = ArchiveStore(
        archive, archive.addMetadataToItem(copy["_id"], dict.fromkeys(copy["meta"]))
    )
    if glomeruli:
        layer, *areas = proposed().layers
        fewer = Layer(layer.name, layer.shapes[:glomeruli], layer.origin, layer.history)
        store.add_layers([fewer, *areas])
        rescore(store)
    return store


def test_the_folders_table_sorts_explains_segments_and_downloads(
    archive, folder, segmented, viewer, tmp_path
):
    signed = copy_with(archive, segmented, ODD_NAME, glomeruli=9)
    report_slide(signed, ScoreOptions(specimen="transplant"), ["all"], signer="Dr One")
    edited = copy_with(archive, segmented, "edited.tif", glomeruli=1).item
    drawn = Layer("Glomeruli", (proposed().unsuspected,))
    archive.post(f"annotation/item/{edited['_id']}", json=to_dsa([drawn]))
    new = copy_with(archive, segmented, "new.tif").item
    tifffile.imwrite(
        tmp_path / "no scale.tif", np.full((600, 600, 3), 200, np.uint8), tile=(256, 256)
    )
    archive.uploadFileToFolder(folder["_id"], str(tmp_path / "no scale.tif"))
    archive.replace_file(folder["_id"], "truncated.svs", b"II*")

    panel = Panel(viewer, segmented)
    panel.click("folder")
    states = [
        "signed off by Dr One",
        "out of date",
        "not segmented",
        "not segmented",
        "to review",
        "failed",
    ]
    expect(panel.column("state")).to_have_text(states)
    assert panel.column("name").first.inner_text() == ODD_NAME
    assert panel.column("glomeruli").all_inner_texts() == ["9", "", "", "", "12", ""]
    expect(panel.button("sort-banff_ci")).to_have_text("Banff ci")
    panel.click("sort-glomeruli")
    panel.click("sort-glomeruli")
    assert panel.column("glomeruli").all_inner_texts() == ["12", "9", "", "", "", ""]

    panel.click("sort-name")
    panel.click("Rescore")
    expect(panel.column("glomeruli").nth(1)).to_have_text("2")
    panel.click("Segment")
    expect(panel.column("state")).to_have_text(
        [states[0], *["to review"] * 2, "failed", *states[4:]]
    )
    expect(panel.column("notes").nth(3)).to_contain_text("no scale.tif")
    expect(panel.column("notes").last).to_contain_text("cannot show")

    with panel.page.expect_download() as download:
        panel.click("download")
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert rows[0]["slide"] == f"'{ODD_NAME}"
    assert rows[0]["banff_ci"] == str(metadata(archive, signed.item)["nephroloop"]["banff_ci"])
    assert float(rows[2]["ifta_percent"]) == metadata(archive, new)["nephroloop"]["ifta_percent"]
    assert rows[2]["ifta_percent_status"].startswith("provisional")


def test_next_slide_passes_over_signed_ones_and_can_go_by_the_queue(archive, segmented, viewer):
    signed = copy_with(archive, segmented, "q.tif", glomeruli=3)
    report_slide(signed, ScoreOptions(), signer="Dr One")
    by_name, _, least_sure = (
        copy_with(archive, segmented, name, count).item
        for name, count in (("r.tif", 1), ("s.tif", 2), ("t.tif", 5))
    )
    panel = Panel(viewer, segmented)
    panel.click("next")
    expect(panel.value("glomeruli")).to_have_text("1")
    assert by_name["_id"] in panel.page.url
    panel.click("by-queue")
    panel.click("next")
    expect(panel.value("glomeruli")).to_have_text("5")
    assert least_sure["_id"] in panel.page.url


def test_retrain_with_nothing_corrected_says_so_and_a_double_click_rolls_back_one_step(
    archive, folder, segmented, viewer
):
    registry = ModelRegistry(archive, folder["_id"])
    for name in ("Model 1", "Model 2"):
        model = new_model(name, load_model().select(["Cortex"]), None)
        registry.make_current(store_model(registry, model, ""))
    panel = Panel(viewer, segmented)
    in_use = panel.root.locator("[data-model]", has_text="in use")
    panel.click("Models")
    panel.says("Nothing in this folder is corrected or reviewed yet")
    panel.click("retrain")
    expect(panel.root.locator(".alert-danger")).to_contain_text("nothing to learn")

    panel.button("roll-back").dblclick()
    expect(in_use).to_have_attribute("data-model", "Model 1")
    expect(panel.button("roll-back")).to_be_enabled()
    assert registry.current_name() == "Model 1"
    panel.root.locator('[data-model="Model 2"] [data-action="use"]').click()
    expect(in_use).to_have_attribute("data-model", "Model 2")
    assert registry.current_name() == "Model 2"


def test_she_works_on_during_a_retrain_and_its_verdict_appears_in_place(
    archive, folder, segmented, viewer
):
    def briefly(route):
        is_retrain = retrain["_id"] in route.request.url
        route.continue_(post_data=route.request.post_data + "&minutes=0.1" * is_retrain)

    (retrain,) = (task for task in archive.get("slicer_cli_web/cli") if task["name"] == "Retrain")
    report_slide(ArchiveStore(archive, segmented), ScoreOptions(), ["Glomeruli"])
    viewer.page.route("**/cli/*/run", briefly)
    panel = Panel(viewer, segmented)
    panel.click("Models")
    tissue = metadata(archive, segmented)["nephroloop"]["tissue_mm2"]
    expect(panel.root.locator(".nl-to-learn")).to_contain_text(f"{tissue:.1f} mm² reviewed")
    panel.click("retrain")
    panel.click("Gallery")
    expect(panel.button("cancel")).to_be_enabled()
    panel.cards().first.click()
    panel.press("Enter")
    panel.viewer.saved()
    panel.page.reload()
    panel.click("Models")

    verdict = panel.root.locator(".nl-models .alert")
    expect(verdict).to_contain_text("Model 1")
    (model,) = ModelRegistry(archive, folder["_id"]).items()
    stored = model["meta"]["nephroloop_model"]["verdict"]
    expect(verdict).to_contain_text(stored["headline"])
    dice = stored["layers"][0]["dice"][0]
    expect(panel.root.locator('[data-model="Model 1"]')).to_contain_text(f"{dice['new']:.2f}")
    panel.scored()
    assert metadata(archive, segmented)["nephroloop"]["glomeruli"] == len(proposed().glomeruli) + 1
