"""Corrections in the panel: the gallery, one click, and the brush."""

import pytest
import shapely
from playwright.sync_api import expect

from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.layer import union_of
from tests.archive.jobs import layer_on, metadata
from tests.archive.panel import Panel
from tests.proposed import proposed

SCLEROTIC = "sclerotic glomerulus"


@pytest.fixture
def panel(viewer, segmented):
    return Panel(viewer, segmented)


@pytest.fixture
def truth(archive, segmented):
    """What a Retrain would learn of a layer."""
    return lambda name="Glomeruli": truth_of(
        layer_on(archive, segmented, name), proposed().biopsy.slide
    )


def centre(shape):
    return shape.geometry.representative_point()


def classes_at(truth, shape):
    """None if nothing is known there, and [] if it is known to be background."""
    if not truth.known.contains(centre(shape)):
        return None
    return [own.group for own in truth.objects if own.geometry.contains(centre(shape))]


def test_one_key_settles_each_glomerulus_and_the_scores_follow(archive, segmented, panel, truth):
    first, second, third, fourth, *_ = glomeruli = proposed().glomeruli
    sclerotic = sum(shape.group == SCLEROTIC for shape in glomeruli)
    panel.cards("proposed").first.click()
    for key in ("x", "Delete", "Enter", "Delete", "Control+z"):
        panel.press(key)
    counts = [panel.value(key).inner_text() for key in ("glomeruli", "globally_sclerotic")]
    assert counts == [str(len(glomeruli) - 1), str(sclerotic + 1)]

    panel.scored()
    scores = metadata(archive, segmented)["nephroloop"]
    assert [str(scores[key]) for key in ("glomeruli", "globally_sclerotic")] == counts
    expect(panel.value("glomerulosclerosis_percent")).to_have_text(
        f"{100 * (sclerotic + 1) / (len(glomeruli) - 1):.1f}%"
    )
    learned = [classes_at(truth(), shape) for shape in (first, second, third, fourth)]
    assert learned == [[SCLEROTIC], [], ["glomerulus"], None]
    assert truth().reviewed.is_empty


def test_one_key_records_each_lesion_and_oxford_s_and_c_follow_the_sweep(archive, segmented, panel):
    def oxford():
        panel.scored()
        scores = metadata(archive, segmented)["nephroloop"]
        return [scores[key] for key in ("with_crescents", "oxford_s", "oxford_c")]

    panel.cards("proposed").first.click()
    for key in ("z", "ArrowLeft", "h", "j"):
        panel.press(key)
    buttons = "segmentally sclerotic glomerulus", "active crescent", "fibrous crescent"
    assert [panel.button(name).locator("b").inner_text() for name in buttons] == ["1", "1", "1"]
    assert oxford() == [2, None, None]
    assert {
        shape.group for shape in layer_on(archive, segmented).objects if not shape.by_model
    } == {
        "segmentally sclerotic glomerulus with active crescent",
        "glomerulus with fibrous crescent",
    }

    panel.click("Sweep")
    panel.sweep(panel.views_left())
    assert oxford() == [2, 1, 1]

    panel.click("Gallery")
    panel.cards("accepted").first.click()
    for key in ("g", "g"):
        panel.press(key)
    assert oxford() == [0, 0, 0]


def test_a_likely_miss_is_counted_if_accepted_and_background_if_rejected(
    archive, segmented, panel, truth
):
    expect(panel.cards("missed")).to_have_count(2)
    for key in ("ArrowRight", "Enter", "Delete"):
        panel.press(key)
    panel.scored()
    assert metadata(archive, segmented)["nephroloop"]["glomeruli"] == len(proposed().glomeruli) + 1
    assert classes_at(truth(), proposed().likely_miss) == ["glomerulus"]
    assert classes_at(truth(), proposed().false_alarm) == []
    assert [panel.cards(state).count() for state in ("missed", "accepted", "rejected")] == [0, 1, 1]

    panel.click("undo")
    panel.click("undo")
    expect(panel.cards("missed")).to_have_count(2)
    panel.viewer.eventually(lambda: truth() is None)


def test_accepting_the_rest_takes_only_the_outlines_that_were_in_view(panel, truth):
    in_view = 7  # Three rows of three, less the two likely misses.
    expect(panel.button("accept-seen")).to_contain_text(f"the {in_view} seen")
    panel.press("Shift+Enter")
    panel.viewer.saved()
    shapes = (*proposed().glomeruli, proposed().likely_miss)
    accepted = [classes_at(truth(), shape) is not None for shape in shapes]
    assert accepted == [number < in_view for number in range(len(shapes))]


def test_one_click_outlines_a_missed_glomerulus_and_one_undo_takes_it_back(
    archive, segmented, panel
):
    label = proposed().unsuspected.geometry

    def drawn():
        return union_of(s for s in layer_on(archive, segmented).objects if not s.by_model)

    panel.press("+")
    panel.viewer.click(label.centroid.x + 8, label.centroid.y - 5)
    assert panel.value("glomeruli").inner_text() == str(len(proposed().glomeruli) + 1)
    panel.press("z")
    panel.scored()
    assert (drawn() & label).area / (drawn() | label).area > 0.8
    assert metadata(archive, segmented)["nephroloop"]["segmentally_sclerotic"] == 1

    panel.press("Control+z")
    panel.press("Control+z")
    panel.viewer.eventually(lambda: drawn().is_empty)
    panel.press("Escape")
    panel.page.mouse.dblclick(*panel.viewer.on_page(label.centroid.x, label.centroid.y))
    panel.viewer.eventually(lambda: drawn().contains(label.centroid))


def test_a_stroke_changes_an_area_and_vouches_only_for_the_change(archive, segmented, panel, truth):
    def area(layer, group):
        return union_of(layer_on(archive, segmented, layer).of(group))

    scar = max((s.geometry for s in proposed().layers[2].objects), key=shapely.area)
    before, (x, y) = area("IFTA", "ifta"), scar.centroid.coords[0]
    left, _, right, _ = scar.bounds
    panel.press("f")
    panel.viewer.drag((x, y), (right + 150, y))
    panel.press("Shift+F")
    panel.viewer.drag((left - 10, y), (left + 20, y))
    panel.scored()
    after = area("IFTA", "ifta")
    assert after.contains(shapely.Point(right + 140, y))
    assert not after.contains(shapely.Point(left + 20, y))
    changed = (before ^ after).buffer(-1).buffer(1)
    assert changed.buffer(15).covers(truth("IFTA").known)
    assert truth("IFTA").known.area < changed.area + scar.area / 2
    assert truth("Cortex") is None

    panel.click("paint-medulla")
    panel.viewer.drag((x, y), (x + 50, y))
    panel.viewer.saved()
    spot = shapely.Point(x + 25, y)
    assert area("Cortex", "medulla").contains(spot)
    assert not area("Cortex", "cortex").contains(spot)
    assert spot.buffer(150).covers(truth("Cortex").known)
