"""From the open slide to the signed report, and what an edit does to that."""

import re

from playwright.sync_api import expect

from demo import load_slide
from nephroloop.annotations.layer import union_of
from nephroloop.archive.store import ArchiveStore
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.workflows.report import report_slide
from tests.archive.jobs import attached, layer_on, metadata, user_with_access
from tests.archive.panel import Panel
from tests.proposed import proposed


def reviewed(archive, item, layer):
    return union_of(layer_on(archive, item, layer).of("reviewed"))


def test_three_clicks_and_a_key_for_each_view_sign_off_a_slide_in_her_own_folder(
    stack, archive, folder, proposed_path, browse
):
    her = user_with_access(stack, archive, folder, "pathologist", level=0)
    home = her.createFolder(her.get("user/me")["_id"], "Mine", parentType="user", public=False)
    item = load_slide(her, home, proposed_path)
    panel = Panel(browse(her), item)

    panel.click("segment")
    panel.scored()
    expect(panel.figure("glomeruli")).to_have_attribute("data-status", "provisional")
    panel.click("Sweep")
    panel.sweep(views := panel.views_left())
    report = panel.sign_off()

    assert panel.inputs() == {"mousedown": 3, "keydown": views}
    scores = metadata(her, item)["nephroloop"]
    assert {text.split()[0] for text in scores["review"].values()} == {"reviewed"}
    assert scores["ifta_band"]
    expect(report.locator("body")).to_contain_text("Signed off by Test User")
    expect(report.locator(".cards")).to_contain_text(f"{scores['ifta_percent']:.1f}%")
    assert "provisional" not in report.locator(".cards").inner_text()
    panel.says("Signed off by Test User")
    expect(panel.figure("glomeruli")).to_have_attribute("data-status", "final")
    expect(panel.button("sclerotic glomerulus").locator("kbd")).to_have_text("x")
    assert not re.search(r"\bround\b", panel.page.locator("body").inner_text())
    settings = {".histomicsui_config.yaml", ".large_image_config.yaml"}
    assert settings <= {own["name"] for own in her.listItem(home["_id"])}


def test_the_sweep_vouches_only_for_drawn_views_of_the_layers_that_show(archive, segmented, viewer):
    panel, held = Panel(viewer, segmented), []
    panel.click("show-IFTA")
    viewer.with_slide("({viewer}) => viewer.whenDrawn()")
    viewer.page.route("**/tiles/zxy/**", lambda route: held.append(route))  # A slow network.
    panel.press("Space")
    views = panel.views_left()
    viewer.eventually(lambda: held)
    panel.press("Space")
    panel.says("had not been drawn yet")
    assert panel.views_left() == views

    viewer.page.unroute("**/tiles/zxy/**")  # They now go on.
    panel.sweep(2)
    panel.press("Control+z")
    assert panel.views_left() == views - 1
    panel.scored()
    first_view = metadata(archive, segmented)["nephroloop_panel"]["views"][0]
    for layer in ("Glomeruli", "Cortex"):
        edges = reviewed(archive, segmented, layer).bounds
        assert "{:g},{:g} {:g},{:g}".format(*edges) == first_view
    assert reviewed(archive, segmented, "IFTA").is_empty
    expect(panel.figure("glomeruli")).to_have_attribute("data-status", "provisional")


def test_after_an_edit_the_report_follows_at_its_address_and_is_no_longer_signed(
    archive, segmented, viewer
):
    panel, count = Panel(viewer, segmented), len(proposed().glomeruli)
    report = panel.sign_off()
    panel.says("Signed off by Archive Admin")
    panel.page.bring_to_front()
    viewer.page.route("**/cli/*/run", lambda _: None)  # The scores wait, until they were looked at.
    panel.cards("proposed").first.click()
    panel.press("Delete")
    assert "Signed off" not in panel.root.inner_text()
    expect(panel.figure("glomerulosclerosis_percent")).to_contain_text("updating")

    viewer.page.unroute("**/cli/*/run")
    panel.scored()
    assert metadata(archive, segmented)["nephroloop_panel"]["sign_off"] is None
    viewer.eventually(lambda: b"Signed off" not in attached(archive, segmented, "report.html"))
    report.reload()
    expect(report.locator(".cards strong").first).to_have_text(str(count - 1))
    panel.click("Results")
    assert panel.root.get_by_role("link", name="report.html").get_attribute("href") == report.url


def test_a_reader_sees_everything_and_changes_nothing(stack, archive, folder, segmented, browse):
    store = ArchiveStore(archive, segmented)
    report_slide(store, ScoreOptions(), ["IFTA", "Cortex"], signer="Dr <b>One</b>")
    panel = Panel(browse(user_with_access(stack, archive, folder, "bystander", level=0)), segmented)
    writes = []
    panel.page.on("request", lambda sent: sent.method == "GET" or writes.append(sent.url))
    panel.says("Signed off by Dr <b>One</b>")
    expect(panel.cards()).to_have_count(len(proposed().glomeruli) + 2)
    for key in ("ArrowRight", "Enter", "x", "Delete", "Shift+Enter", "+", "f", "Space", "Space"):
        panel.press(key)
    expect(panel.root.locator(".nl-map rect").nth(1)).to_have_attribute("data-state", "current")
    for action in ("segment", "add", "erase", "sign-off"):
        expect(panel.button(action)).to_be_disabled()
    panel.click("Models")
    expect(panel.button("retrain")).to_be_disabled()

    (review, _) = archive.get("annotation", {"itemId": segmented["_id"], "sort": "_id"})[-2:]
    archive.delete(f"annotation/{review['_id']}")
    expect(panel.figure("ifta_percent")).to_contain_text("out of date")
    assert "Signed off" not in panel.root.inner_text()
    assert writes == []


def test_a_job_that_stays_inactive_though_done_does_not_hang_the_panel(archive, segmented, viewer):
    def inactive(route):
        route.fulfill(json=route.fetch().json() | {"status": 0})

    viewer.page.route(re.compile(r"/job/\w{24}$"), inactive)
    report = Panel(viewer, segmented).sign_off()
    expect(report.locator("body")).to_contain_text("Signed off by Archive Admin")
    viewer.page.unroute_all(behavior="ignoreErrors")


def test_the_outlines_of_a_replaced_file_cannot_be_signed_off(
    archive, segmented, biopsy_path, viewer
):
    with biopsy_path.open("rb") as other:
        file_id = segmented["largeImage"]["fileId"]
        archive.uploadFileContents(file_id, other, biopsy_path.stat().st_size)
    panel = Panel(viewer, archive.getItem(segmented["_id"]))
    panel.says("file was replaced")
    expect(panel.button("sign-off")).to_be_disabled()
    assert panel.cards().count() == panel.figure("glomeruli").count() == 0
