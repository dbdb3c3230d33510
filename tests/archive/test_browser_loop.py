"""Correcting, retraining and the queue in the viewer, on real tissue."""

import re
from dataclasses import replace

import shapely

from demo import load_slide
from nephroloop import read_layers
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.archive.model_registry import ModelRegistry
from tests.archive.jobs import layer_on
from tests.archive.viewer import place_of
from tests.helpers import dice, named


def test_correct_retrain_and_segment_again(data, archive, folder, viewer, jobs):
    """The starter never saw this section. Her lab leaves out the capsule and Bowman's space."""
    item = load_slide(archive, folder, section := data / "sections/test/0486052bb.tif")
    area = shapely.box(1500, 500, 4500, 2400)
    registry = ModelRegistry(archive, folder["_id"])
    labels = named(read_layers(section.with_suffix(".geojson")))
    tufts = [replace(s, geometry=s.geometry.convex_hull.buffer(-10)) for s in labels.objects]

    def layer():
        return layer_on(archive, item)

    def run(task):
        viewer.choose(task)
        job = jobs.wait(viewer.submit())
        assert job["result"] == "success", job["text"]
        return job["text"]

    viewer.open(item, (-100, 100, 6100, 2800))  # The panels cover both sides of the view.
    run("Segment")
    viewer.await_drawn()
    inner = area.buffer(-100)
    large = [
        s for s in layer().of("glomerulus") if inner.contains(s.geometry) and s.area_um2 > 15_000
    ]
    brushed, *_, regrouped, deleted = sorted(large, key=lambda shape: shape.geometry.centroid.x)

    viewer.select("glomerulus")
    viewer.delete(*deleted.geometry.centroid.coords[0])
    viewer.reclassify(*regrouped.geometry.centroid.coords[0], "sclerotic glomerulus")
    viewer.toggle("brush")
    viewer.press("g")
    x, y = max(brushed.geometry.exterior.coords)
    viewer.drag((x - 25, y), (x, y))
    viewer.toggle("rectangle")
    viewer.press("v")
    viewer.drag(area.bounds[:2], area.bounds[2:])
    viewer.eventually(lambda: layer().of("reviewed"))
    viewer.toggle("rectangle")
    edited = union_of((brushed, regrouped, deleted))
    own = [s for s in tufts if area.intersects(s.geometry) and not edited.intersects(s.geometry)]
    # The section's labels leave its sclerotic glomeruli unknown, and so must her review.
    labelled = union_of(labels.objects)
    unlabelled = (s for s in layer().objects if not labelled.intersects(s.geometry.centroid))
    unknown = [Shape(s.geometry.buffer(5), "ignore") for s in unlabelled]
    drawn = Layer("Glomeruli", (*own, *unknown, *labels.of("ignore")))
    archive.post(f"annotation/item/{item['_id']}", json=to_dsa([drawn]))
    corrected = layer()
    assert {s.key for s in corrected.history.rejected} >= {
        s.key for s in (brushed, regrouped, deleted)
    }
    (reviewed,) = corrected.of("reviewed")

    log = run("Retrain")
    assert "Glomeruli: accepted. It is better" in log, log
    assert "is now this folder's model" in log, log
    (model,) = registry.items()
    assert model["name"].removesuffix(".nlmodel") in run("Segment")

    posted = sorted(archive.get(f"annotation/item/{item['_id']}"), key=lambda a: a["created"])
    first, _, second = (a for a in posted if a["annotation"]["name"].startswith("Glomeruli"))
    assert second["annotation"]["name"] == "Glomeruli, version 2"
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
    before, after, wanted = (
        [shape for shape in shapes if not area.intersects(shape.geometry)]
        for shapes in (corrected.of("glomerulus"), again.of("glomerulus"), tufts)
    )
    assert 1 - dice(after, wanted) < 0.75 * (1 - dice(before, wanted))


def test_the_queue_leads_to_an_object_and_a_key_and_a_click_accept_it(
    data, stack, archive, folder, viewer, jobs
):
    item = load_slide(archive, folder, data / "sections/train/aaa6a05cc.tif")
    jobs.succeed("Segment", item, layers="Glomeruli")
    queue = viewer.page

    def open_queue():
        log = jobs.succeed("Queue", item)
        queue.goto(stack.url + re.search(r"Queue: (\S+)", log)[1])
        links = queue.locator("ol").last.locator("a", has_not_text="missed")
        return int(re.search(r"(\d+) places", log)[1]), links

    waiting, links = open_queue()
    with viewer.context.expect_page() as opened:
        links.nth(1).click()
    viewer.page = opened.value
    viewer.await_slide()
    links.first.click()
    viewer.eventually(lambda: viewer.shows(links.first))
    target, centre = links.first.get_attribute("href"), place_of(links.first).centroid
    shape = min(layer_on(archive, item).objects, key=lambda s: s.geometry.distance(centre))
    viewer.select("glomerulus")
    viewer.toggle("point")
    viewer.press("v")
    viewer.hover(*(point := shape.geometry.representative_point().coords[0]))
    viewer.click(*point)
    viewer.eventually(lambda: layer_on(archive, item).of("reviewed"))
    left_over, links = open_queue()
    assert left_over == waiting - 1
    assert links.first.get_attribute("href") != target
