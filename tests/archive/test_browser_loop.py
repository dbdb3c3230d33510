"""The whole round in the viewer, on real tissue."""

import re

import shapely

from demo import load_slide
from nephroloop.annotations.layer import union_of
from nephroloop.archive.annotations import read_standing
from nephroloop.archive.model_shelf import ModelShelf


def test_correct_retrain_and_segment_again(data, archive, folder, viewer, jobs):
    item = load_slide(archive, folder, data / "sections/train/e79de561c.tif")
    area = shapely.box(1500, 1200, 4500, 3100)

    def layer():
        return read_standing(archive, item)[0]

    def run(task):
        viewer.choose(task)
        job = jobs.wait(viewer.submit())
        assert job["result"] == "success", job["text"]
        return job["text"]

    viewer.open(item, (1300, 1000, 5600, 3300))  # The panels cover the right of the view.
    run("Segment")
    viewer.await_polygons()
    inner = area.buffer(-100)
    large = [
        s for s in layer().of("glomerulus") if inner.contains(s.geometry) and s.area_um2 > 20_000
    ]
    # The two wrong edits go in the strip that is held out, so they do not spoil the model.
    brushed, *_, regrouped, deleted = sorted(large, key=lambda shape: shape.geometry.centroid.x)

    viewer.edit("glomerulus")
    viewer.delete(*deleted.geometry.centroid.coords[0])
    viewer.reclassify(*regrouped.geometry.centroid.coords[0], "sclerotic glomerulus")
    viewer.press("g")
    viewer.toggle("brush")
    x, y = max(brushed.geometry.exterior.coords)
    viewer.drag((x - 25, y), (x, y))
    viewer.toggle("brush")
    viewer.press("v")
    viewer.toggle("rectangle")
    viewer.drag(area.bounds[:2], area.bounds[2:])
    assert viewer.eventually(lambda: layer().of("reviewed"))
    viewer.toggle("rectangle")
    corrected = layer()
    assert {s.key for s in corrected.history.rejected} == {
        s.key for s in (brushed, regrouped, deleted)
    }
    (reviewed,) = corrected.of("reviewed")

    log = run("Retrain")
    assert "3 corrected" in log
    assert "is now this folder's model" in log, log
    (model,) = ModelShelf(archive, folder["_id"]).items()
    assert model["name"].removesuffix(".nlmodel") in run("Segment")

    first, second = sorted(
        archive.get(f"annotation/item/{item['_id']}"), key=lambda a: a["created"]
    )
    assert second["annotation"]["name"] == "Glomeruli, round 2"
    assert "Model 1" in second["annotation"]["description"]
    archive.delete(f"annotation/{first['_id']}")
    again = layer()

    def keys_in_region(layer):
        return {shape.key for shape in layer.shapes if reviewed.geometry.covers(shape.geometry)}

    assert keys_in_region(again) == keys_in_region(corrected)
    assert {s.group for s in again.objects if not s.by_model} == {
        "glomerulus",
        "sclerotic glomerulus",
    }
    assert not union_of(again.objects).intersects(deleted.geometry.centroid)
    assert {shape.key for shape in again.objects} != {shape.key for shape in corrected.objects}


def test_the_queue_leads_to_an_object_and_a_key_and_a_click_accept_it(
    data, archive, folder, viewer, jobs
):
    item = load_slide(archive, folder, data / "sections/train/aaa6a05cc.tif")
    jobs.run("Segment", item)
    viewer.open(item)

    def open_queue():
        log = jobs.run("Queue", item)["text"]
        viewer.page.goto(re.search(r"Queue: (\S+)", log)[1])
        first = viewer.page.locator("ol").last.locator("a", has_not_text="missed").first
        return int(re.search(r"(\d+) places", log)[1]), first

    waiting, link = open_queue()
    target = link.evaluate("link => (link.target = '', link.href)")
    link.click()
    left, top, right, bottom = map(float, target.split("bounds=")[1].split(",")[:4])
    centre = shapely.box(left, top, right, bottom).centroid
    shape = min(read_standing(archive, item)[0].objects, key=lambda s: s.geometry.distance(centre))
    viewer.edit("glomerulus")
    viewer.toggle("point")
    viewer.press("v")
    viewer.click(*shape.geometry.representative_point().coords[0])
    assert viewer.eventually(lambda: read_standing(archive, item)[0].of("reviewed"))
    left_over, link = open_queue()
    assert left_over == waiting - 1
    assert link.evaluate("link => link.href") != target
