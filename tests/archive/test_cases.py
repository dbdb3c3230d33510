"""A case in the archive: in `batch`, in the task Case and in the panel."""

import csv

import pytest
from playwright.sync_api import expect

import nephroloop
from demo import load_slide
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.archive import metadata as keys
from nephroloop.archive.store import ArchiveStore
from nephroloop.options.choices import CLASS_MAP_FILE
from nephroloop.workflows.report import current_scores, rescore
from tests.archive.jobs import layer_on, metadata, use_key
from tests.archive.panel import Panel
from tests.archive.proxy import Proxy
from tests.proposed import proposed

CASE = {
    "a.tif": {"Biopsy ID": "B1", "patient": "7", "stain": "Jones", "site": "North"},
    "b.tif": {"biopsy": "b1", "stain": "PAS", "site": "North"},
    "c.tif": {"biopsy": "B2", "patient": "7", "stain": "PAS", "site": "South"},
}


@pytest.fixture
def slides(archive, folder, proposed_path):
    """By name. They are as `batch` leaves them, with the outlines of `tests.proposed`."""
    items, run = {}, keys.run_record(None, nephroloop.__version__, None)
    for name, own in CASE.items():
        item = load_slide(archive, folder, proposed_path)
        archive.put(f"item/{item['_id']}", {"name": name})
        items[name] = archive.addMetadataToItem(item["_id"], own | {keys.RUN_KEY: run})
        (store := ArchiveStore(archive, items[name])).add_layers(proposed().layers)
        rescore(store)
    return items


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_batch_writes_the_cases_and_asks_nothing_more_about_a_finished_slide(
    stack, archive, folder, slides, tmp_path, monkeypatch
):
    use_key(monkeypatch, stack, archive)
    cohort = nephroloop.batch(folder["_id"], tmp_path)
    names = "stain", "stain_name", "um_per_px", "site"
    assert [cohort.rows[0][name] for name in names] == ["silver", "Jones", 2, "North"]
    assert list(cohort.rows[0])[-2:] == ["model", "site"]
    cases = [(row["slides"], row["glomeruli_stain"]) for row in rows_of(tmp_path / "cases.csv")]
    assert cases == [("b.tif; a.tif", "PAS"), ("c.tif", "PAS")]
    page = (tmp_path / "cases/b1.html").read_text()
    assert (page.count("<img"), f'"{stack.url}/histomics#?image=' in page) == (2, True)

    asked = []
    with Proxy(stack) as proxy:
        proxy.fault = lambda method, address: asked.append(address)
        assert nephroloop.batch(folder["_id"], tmp_path, api_url=proxy.url).rows == cohort.rows
        proxy.shutdown()
    ids = [own for item in slides.values() for own in (item["_id"], item["largeImage"]["fileId"])]
    assert asked
    assert not [address for address in asked if any(own in address for own in ids)]


def test_a_slide_whose_stain_was_corrected_is_scored_again(archive, slides):
    item = archive.addMetadataToItem(slides["a.tif"]["_id"], {"stain": "Masson"})
    assert current_scores(ArchiveStore(archive, item))["stain"] == "trichrome"


def test_a_class_map_puts_out_of_date_only_the_scores_that_it_can_change(archive, folder, slides):
    own, other, count = slides["a.tif"], slides["b.tif"], len(proposed().glomeruli)
    (drawn,) = to_dsa([Layer("Mine", (Shape(proposed().unsuspected.geometry, "ball"),))])
    archive.post("annotation", {"itemId": own["_id"]}, json=drawn)
    assert rescore(ArchiveStore(archive, own)).scores.glomeruli == count
    archive.replace_file(folder["_id"], CLASS_MAP_FILE, b"ball = glomerulus")
    assert [keys.OUT_OF_DATE_KEY in metadata(archive, item) for item in (own, other)] == [
        True,
        False,
    ]
    store = ArchiveStore(archive, archive.getItem(own["_id"]))
    assert current_scores(store)["glomeruli"] == count + 1


def test_rescore_of_several_slides_goes_on_past_one_that_was_deleted(archive, jobs, slides):
    first, gone, last = slides.values()
    archive.delete(f"item/{gone['_id']}")
    log = jobs.succeed("Rescore", first, more_items=f"{gone['_id']},{last['_id']}")
    assert [f"{name}: " in log for name in slides] == [True, False, True]


def test_she_moves_between_a_cases_slides_and_no_edit_is_lost(archive, slides, viewer):
    silver, pas, count = slides["a.tif"], slides["b.tif"], len(proposed().glomeruli)
    panel, held = Panel(viewer, pas), []
    stains = panel.root.locator(".nl-case [role=group] button")
    expect(stains).to_have_text(["PAS", "Jones"])

    def delete_one(stain):
        expect(panel.root.locator('.nl-case [aria-current="true"]')).to_have_text(stain)
        panel.cards("proposed").first.click()
        panel.press("Delete")

    viewer.page.route("**/saves", lambda route: held.append(route))  # A slow network.
    delete_one("PAS")
    panel.click(f"case-{silver['_id']}")
    delete_one("Jones")
    panel.press("PageDown")
    delete_one("PAS")
    panel.press("PageUp")
    expect(panel.root.locator('.nl-case [aria-current="true"]')).to_have_text("Jones")
    with viewer.context.expect_page() as opened:
        panel.click("case-report")
    viewer.page.unroute("**/saves")  # They now go on.
    (report := opened.value).wait_for_url("**/download*")

    assert held
    assert [len(layer_on(archive, item).objects) for item in (pas, silver)] == [
        count - 2,
        count - 1,
    ]
    expect(report.locator("h1")).to_have_text("Biopsy b1, patient 7")
    cells = report.locator("tr", has_text="Glomeruli, all kinds").locator("td")
    assert [int(text.split()[0].rstrip("*")) for text in cells.all_inner_texts()] == [
        count - 2,
        count - 2,
        count - 1,
    ]
