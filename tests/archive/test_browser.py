"""The tasks on a server that lacks girder-nephroloop, on real tissue."""

import pytest

from demo import load_slide
from nephroloop import read_layers
from nephroloop.workflows.install_checks import WARNING, check_panel
from stack import Stack, free_port
from tests.archive.jobs import layer_on, metadata
from tests.helpers import dice, named


@pytest.fixture(scope="module")
def stack(stack, tmp_path_factory):
    plain = Stack(tmp_path_factory.mktemp("plain"), free_port(), has_plugin=False)
    plain.start()
    yield plain
    plain.stop()


@pytest.fixture(scope="module")
def archive(stack):
    return stack.log_in()


def test_she_segments_reopens_the_slide_and_corrects_it(data, archive, folder, viewer, jobs):
    section = data / "sections/test/0486052bb.tif"
    labels = named(read_layers(section.with_suffix(".geojson")))
    target = max(labels.objects, key=lambda shape: shape.geometry.area).geometry.centroid
    item = load_slide(archive, folder, section)

    viewer.open(item, target.buffer(300).bounds).choose("Segment")
    assert jobs.wait(viewer.submit())["result"] == "success"
    proposed = layer_on(archive, item)
    assert dice(proposed.objects, labels.objects) > 0.88
    assert metadata(archive, item)["nephroloop"]["glomeruli"] == len(proposed.objects)

    viewer.page.reload()
    viewer.eventually(lambda: any(e.get("group") == "glomerulus" for e in viewer.drawn()))
    viewer.select("glomerulus")  # As the guide says: the viewer alone can drop other edits.
    viewer.hover(target.x, target.y)
    viewer.delete(target.x, target.y)
    viewer.eventually(lambda: len(layer_on(archive, item).objects), len(proposed.objects) - 1)


def test_install_says_how_to_add_the_plugin(archive):
    check = check_panel(archive, None)
    assert check.outcome == WARNING
    assert "pip install ./plugin/girder_nephroloop" in check.text
