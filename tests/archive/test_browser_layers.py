"""Fibrosis, tubules and components, corrected in the viewer."""

import re

import pytest
import shapely

from demo import load_slide
from nephroloop.annotations.layer import union_of
from nephroloop.archive.model_registry import ModelRegistry
from nephroloop.scoring.bands import banff_ci
from nephroloop.workflows.models import fetch_model
from tests.archive.jobs import attached, layer_on, metadata


def test_an_edit_to_ifta_changes_the_percentage_and_review_gives_the_grade(
    data, archive, folder, viewer, jobs
):
    item = load_slide(archive, folder, data / "sections/train/aaa6a05cc.tif")
    jobs.succeed("Segment", item, layers="Glomeruli,Cortex,IFTA")
    before = metadata(archive, item)["nephroloop"]
    assert before["banff_ci"] is None

    def scar():
        return union_of(layer_on(archive, item, "IFTA").objects)

    proposed, added = scar(), shapely.box(600, 3200, 1300, 3950)
    viewer.open(item, (-400, 2900, 2600, 4400))
    viewer.select("ifta")
    viewer.toggle("rectangle")
    viewer.press("f")
    viewer.drag(added.bounds[:2], added.bounds[2:])
    viewer.eventually(lambda: scar().area > 1.1 * proposed.area)
    viewer.toggle("rectangle")
    viewer.choose("Report")
    viewer.page.select_option("#reviewed", "all")
    viewer.page.select_option("#specimen", "transplant")
    log = jobs.wait(viewer.submit())["text"]

    cortex = union_of(layer_on(archive, item, "Cortex").of("cortex"))
    gained = 100 * ((added - proposed) & cortex).area / cortex.area
    after = metadata(archive, item)["nephroloop"]
    assert after["ifta_percent"] - before["ifta_percent"] == pytest.approx(gained, abs=0.3)
    viewer.page.goto(re.search(r"Report: (\S+)", log)[1])
    grade = banff_ci(after["ifta_percent"])
    assert f"ci{grade}\tIFTA {after['ifta_percent']}%" in viewer.page.inner_text("body")


def test_a_reclassified_tubule_and_a_drawn_crescent_reach_the_report_and_retrain(
    data, archive, folder, viewer, jobs
):
    item = load_slide(archive, folder, data / "sections/train/cb2d976f4.tif")
    area = shapely.box(3750, 3550, 4300, 3900)
    jobs.succeed(
        "Segment", item, region="[3750, 3550, 550, 350]", components="true", tubules="true"
    )
    viewer.open(item, (3400, 3450, 4650, 4000))

    def largest(name):
        inside = (
            s.geometry for s in layer_on(archive, item, name).objects if area.contains(s.geometry)
        )
        return max(inside, key=shapely.area).representative_point().coords[0]

    viewer.select("proximal tubule")
    viewer.reclassify(*largest("Tubules"), "tubulitis")
    viewer.eventually(lambda: layer_on(archive, item, "Tubules").of("tubulitis"))
    x, y = largest("Glomeruli")
    viewer.select("tuft")
    viewer.toggle("ellipse")
    viewer.press("h")
    viewer.drag((x - 25, y - 15), (x, y + 15))
    viewer.eventually(lambda: layer_on(archive, item, "Glomerular components").of("crescent"))

    jobs.succeed("Report", item)
    scores = metadata(archive, item)["nephroloop_region"]
    assert (scores["tubule_classes"]["tubulitis"]["count"], scores["with_crescents"]) == (
        1,
        1,
    )
    assert b"Glomeruli with crescents" in attached(archive, item, "report.html")
    jobs.succeed("Retrain", item, minutes="0.1")  # The least that the form takes.
    registry = ModelRegistry(archive, folder["_id"])
    (stored,) = registry.items()
    model = fetch_model(
        registry, max(archive.listFile(stored["_id"]), key=lambda f: f["size"])["_id"]
    )
    assert "tubulitis" in model.layer("Tubules").card.classes
    assert "crescent" in model.layer("Glomerular components").card.classes
