from demo import load_slide
from nephroloop import read_layers
from tests.archive.jobs import layer_on
from tests.helpers import dice


def test_a_pathologist_clicks_segment_and_edits_the_glomeruli(data, archive, folder, viewer, jobs):
    section = data / "sections/test/0486052bb.tif"
    labels = next(m for m in read_layers(section.with_suffix(".geojson")) if m.name == "Glomeruli")
    target = max(labels.objects, key=lambda shape: shape.geometry.area).geometry.centroid
    item = load_slide(archive, folder, section)

    def on_server():
        layer = layer_on(archive, item)
        return layer

    def under_target():
        return next(shape for shape in on_server().shapes if shape.geometry.contains(target))

    viewer.open(item, target.buffer(300).bounds)
    viewer.choose("Segment")
    job = viewer.submit()
    viewer.await_drawn()
    assert jobs.wait(job)["result"] == "success"
    proposed = on_server()
    assert dice(proposed.of("glomerulus"), labels.objects) > 0.88
    assert archive.getItem(item["_id"])["meta"]["nephroloop"]["glomeruli"] == len(proposed.shapes)

    viewer.select("glomerulus")
    assert viewer.page.locator(".h-element").count() == len(proposed.shapes)
    viewer.reclassify(target.x, target.y, "sclerotic glomerulus")
    viewer.eventually(lambda: under_target().group == "sclerotic glomerulus")

    viewer.delete(target.x, target.y)
    viewer.eventually(lambda: len(on_server().shapes) == len(proposed.shapes) - 1)
