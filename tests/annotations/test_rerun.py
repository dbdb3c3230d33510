import copy
import json
import math

import numpy as np
import pytest
import shapely

from nephroloop import read_layers, write_results
from nephroloop.annotations.corrections.rerun import carry_forward, differs_from_shown
from nephroloop.annotations.corrections.truth import has_truth, truth_of
from nephroloop.annotations.formats import dsa
from nephroloop.annotations.geometry import solid
from tests.annotations.item import NORMAL, PITCH, SCLEROTIC, Item, cell, disc, found, proposal
from tests.helpers import filled, slide_of

SLIDE = slide_of(filled(12 * PITCH, PITCH), 1)


@pytest.fixture
def item():
    return Item()


def outlines(shapes):
    return [shape.geometry for shape in shapes]


def test_an_untouched_proposal_is_replaced_and_teaches_nothing(item):
    item.segment(found(0), found(1))
    item.segment(found(1, 70), found(2))
    assert sorted(outlines(item.layer().objects), key=shapely.area) == [disc(1, 70), disc(2)]
    assert not has_truth(item.layer())


def test_a_save_that_drops_ids_and_rounds_the_points_is_no_correction(item):
    (element,) = item.elements(item.segment(found(0)))
    del element["user"], element["label"]
    element["points"] = [[round(x), round(y), 0] for x, y, _ in element["points"]][::-1]
    assert item.at(0)[0].by_model
    assert not has_truth(item.layer())


def test_one_dragged_vertex_is_a_correction(item):
    item.elements(item.segment(found(0)))[0]["points"][0][0] += 3
    item.segment(found(0, 90))
    assert item.at(0)[0].geometry.bounds[2] == 283
    assert len(truth_of(item.layer(), SLIDE).corrections) == 1


@pytest.mark.parametrize(
    ("element", "area"),
    [
        ({"type": "circle", "radius": 50}, math.pi * 2500),
        ({"type": "ellipse", "width": 100, "height": 60, "rotation": 1}, math.pi * 1500),
        ({"type": "rectangle", "width": 100, "height": 60, "rotation": 0.5}, 6000),
    ],
)
def test_a_drawn_shape_is_carried_forward_as_it_was_drawn(element, area, item):
    element = element | {"center": [200, 200, 0], "group": NORMAL, "label": {"value": "look again"}}
    item.elements(item.segment()).append(element)
    item.segment(found(0, 55))
    assert item.elements(item.segment(found(0, 55))) == [element]
    assert truth_of(item.layer(), SLIDE).objects[0].geometry.area == pytest.approx(area, rel=0.001)


def test_a_subtracted_hole_is_kept_and_is_background(item):
    first = item.segment(found(0))
    item.delete(first, 0)
    item.draw(first, disc(0) - disc(0, 30))
    item.segment(found(0))
    truth, centre = truth_of(item.layer(), SLIDE), disc(0, 20)
    assert truth.known.contains(centre)
    assert not truth.objects[0].geometry.intersects(centre)


def test_notes_points_and_lines_are_carried_forward_but_teach_nothing(item):
    first = item.segment(found(0))
    item.elements(first)[0]["label"] = {"value": "ask about this"}
    item.draw(first, shapely.LineString([(0, 0), (9, 9)]))
    item.draw(first, shapely.Point(900, 9), "default")
    carried = item.elements(item.segment(found(0, 95)))
    assert sorted(element["type"] for element in carried) == ["point", "polyline", "polyline"]
    assert [(s.note, s.geometry) for s in item.at(0)] == [("ask about this", disc(0))]
    assert truth_of(item.layer(), SLIDE) is None


@pytest.mark.parametrize("group", ["", "default"])
def test_a_shape_with_no_class_of_this_layer_is_kept_and_noted(group, item, caplog):
    item.draw(item.segment(), disc(1), group)
    item.review_all()
    assert len(item.elements(item.segment())) == 1
    assert not truth_of(item.layer(), SLIDE).known.intersects(disc(1, 70))
    assert "1 shapes have no class of this layer (the first is at 600, 200)" in caplog.text


def test_a_tiny_shape_of_a_persons_is_never_dropped(item):
    item.draw(item.segment(), disc(0, 3), SCLEROTIC)
    item.segment(found(0))
    assert [(s.group, s.geometry) for s in item.at(0)] == [(SCLEROTIC, disc(0, 3))]


def test_drawing_over_an_outline_replaces_it(item):
    item.draw(item.segment(found(0)), disc(0, 90), SCLEROTIC)
    assert [shape.group for shape in item.at(0)] == [SCLEROTIC]


def test_a_neighbour_that_barely_overlaps_a_correction_is_trimmed_and_kept(item):
    item.draw(item.segment(), disc(0, 60, -60))
    item.segment(found(0, 60, 50))
    first, second = outlines(item.at(0))
    assert (first & second).area < 5


def test_an_area_is_trimmed_around_a_correction_and_not_dropped(item):
    item.delete(item.segment(found(0), countable=False), 0)
    item.segment(found(0, 120), countable=False)
    assert item.at(0)[0].geometry.area == pytest.approx(disc(0, 120).area - disc(0).area, rel=0.01)


def test_moving_an_object_to_the_group_reviewed_accepts_it(item):
    item.regroup(item.segment(found(0, group=SCLEROTIC)), 0, "reviewed")
    item.segment(found(0, 95))
    (shape,) = truth_of(item.layer(), SLIDE).objects
    assert (shape.group, shape.geometry) == (SCLEROTIC, disc(0))


def test_a_review_records_who_and_can_be_undone(item):
    item.draw(item.segment(found(0)), cell(0), "reviewed")
    second = item.segment(found(0, 95))
    assert item.layer().of("reviewed")[0].made.startswith("user ann, ")
    item.elements(second)[:] = [e for e in item.elements(second) if e["group"] != "reviewed"]
    assert not has_truth(item.layer())
    item.segment(found(0, 95))
    assert outlines(item.at(0)) == [disc(0, 95)]


def test_a_review_of_the_whole_slide_freezes_it_until_it_is_deleted(item):
    item.segment(found(0))
    review = item.review_all()
    item.segment(found(1))
    assert outlines(truth_of(item.layer(), SLIDE).objects) == [disc(0)]
    item.documents.remove(review)
    item.segment(found(1))
    assert outlines(item.layer().objects) == [disc(1)]


def test_a_review_made_while_a_job_ran_vouches_for_what_was_shown(item):
    item.segment(found(0))
    item.segment(found(1), meanwhile=item.review_all)
    assert outlines(truth_of(item.layer(), SLIDE).objects) == [disc(0)]


def test_a_deleted_annotation_teaches_nothing_and_its_review_lapses(item):
    first = item.segment(found(0), found(1))
    item.delete(first, 0)
    item.review_all()
    item.documents.remove(first)
    item.segment(found(0), found(1))
    assert len(item.layer().objects) == 2
    assert not has_truth(item.layer())


def test_of_two_versions_in_different_rounds_the_one_saved_last_wins(item):
    first, second = item.segment(found(0)), item.segment(found(0, 85))
    item.regroup(second, 0, SCLEROTIC)
    item.draw(first, disc(0, 99))
    assert outlines(item.at(0)) == [disc(0, 99)]


def test_two_jobs_at_once_lose_no_edit_to_either_result(item):
    item.delete(item.segment(found(0), found(1), found(2)), 0)
    shapes = found(0), found(1), found(2)
    last = item.segment(*shapes, meanwhile=lambda: item.segment(*shapes))
    item.delete(item.documents[-2], 1)
    item.regroup(last, 2, SCLEROTIC)
    assert [shape.group for shape in item.layer().objects] == [SCLEROTIC]


def test_a_layer_drawn_from_nothing_is_truth_and_survives_the_first_proposal(item):
    mine = item.post({"name": "Annotation 12:30", "elements": []})
    item.draw(mine, disc(0))
    assert outlines(truth_of(item.layer(), SLIDE).objects) == [disc(0)]
    item.segment(found(0, 90), found(1))
    item.documents.remove(mine)
    assert [shape.by_model for shape in (*item.at(0), *item.at(1))] == [False, True]


@pytest.mark.parametrize(
    "sign",
    [{}, {"group": "non_globally_sclerotic_glomeruli"}, {"group": NORMAL, "user": {"score": 0.9}}],
)
def test_another_programs_result_is_not_a_persons_work(sign, item):
    theirs = item.post({"name": "non_globally_sclerotic_glomeruli", "elements": []})
    item.draw(theirs, disc(0), "")
    item.elements(theirs)[0] |= sign
    item.segment(found(1))
    assert not any(map(has_truth, item.layers()))


def test_our_proposal_is_no_label_file_even_without_its_record(item, tmp_path):
    body = item.segment(found(0))["annotation"]
    del body["attributes"]
    (tmp_path / "a.json").write_text(json.dumps(body))
    assert [truth_of(layer, SLIDE) for layer in read_layers(tmp_path / "a.json")] == [None]


def test_a_deletion_is_kept_beside_a_late_review_of_the_round_before(item):
    first = item.segment(found(0))
    second = item.segment(found(0, 90), meanwhile=lambda: item.draw(first, cell(0), "reviewed"))
    item.delete(second, 0)
    assert item.at(0) == []


def test_a_review_that_no_round_holds_lapses_with_what_it_vouched_for(item):
    first = item.segment(found(0))
    item.segment(found(1), meanwhile=item.review_all)
    item.documents.remove(first)
    assert outlines(item.layer().objects) == [disc(1)]
    assert not has_truth(item.layer())


def test_a_box_in_a_manual_annotation_vouches_for_the_round_that_was_shown(item):
    item.segment(found(0))
    mine = item.post({"name": "Annotation 1", "elements": []})
    box = (cell(0) | cell(1)).envelope
    item.segment(found(1), meanwhile=lambda: item.draw(mine, box, "reviewed"))
    (layer,) = item.layers()
    assert outlines(truth_of(layer, SLIDE).objects) == [disc(0)]


def test_a_review_is_of_one_layer(item):
    mine = item.post({"name": "Annotation 1", "elements": []})
    for site, group in enumerate([NORMAL, NORMAL, "artery"]):
        item.draw(mine, disc(site), group)
    item.draw(mine, cell(3), "reviewed")
    assert {m.name: len(m.of("reviewed")) for m in item.layers()} == {"Glomeruli": 1, "Arteries": 0}


def test_the_edits_to_a_copied_annotation_and_to_its_original_are_both_kept(item):
    original = item.segment(found(0), found(1))
    twin = item.post(copy.deepcopy(original["annotation"]))
    item.delete(original, 0)
    item.draw(twin, disc(2))
    for _ in range(2):
        item.segment(found(0), found(1))
        assert [len(item.at(site)) for site in range(3)] == [0, 1, 1]


def test_a_review_of_the_whole_slide_outlives_reruns_on_files(item, tmp_path):
    item.segment(found(0))
    item.review_all()
    (folder := tmp_path / SLIDE.name).mkdir()
    (folder / "annotations.json").write_text(json.dumps(item.documents))
    for _ in range(2):
        write_results(SLIDE, [proposal(found(1))], tmp_path)
    (layer,) = read_layers(folder / "annotations.json")
    assert outlines(truth_of(layer, SLIDE).objects) == [disc(0)]


def test_a_rerun_in_a_region_leaves_the_rest(item):
    item.segment(found(0), found(1))
    item.segment(found(1, 95), region=cell(1))
    assert outlines((*item.at(0), *item.at(1))) == [disc(0), disc(1, 95)]
    assert item.layer().origin.region is None


def test_a_round_that_was_only_partly_posted_is_not_taken_for_the_whole(item, monkeypatch):
    monkeypatch.setattr(dsa, "MAX_ELEMENTS", 2)
    item.segment(*map(found, range(3)))
    item.documents.remove(item.segment(*map(found, range(5))))
    assert len(item.layer().objects) == 3


def test_after_ten_rounds_the_last_in_the_list_says_which_it_is(item):
    names = [item.segment(found(0, 70 + n))["annotation"]["name"] for n in range(10)]
    assert (names[0], names[-1]) == ("Glomeruli", "Glomeruli, version 10")


def test_a_rerun_that_changes_nothing_is_not_news(item):
    def news():
        return differs_from_shown(
            item.layers(), carry_forward(item.layers(), [proposal(found(0), found(1))])[0]
        )

    first = item.segment(found(0, 70), found(1))
    assert news()
    item.segment(found(0), found(1))
    assert not news()
    item.delete(first, 1)
    assert news()


@pytest.mark.parametrize("seed", range(10))
def test_a_region_that_crosses_itself_can_be_segmented_again_and_again(seed):
    turns, item = np.linspace(0, 2.2 * np.pi, 60), Item()
    radii = np.random.default_rng(seed).uniform(900, 1000, (60, 1))
    region = solid(shapely.Polygon((np.c_[np.cos(turns), np.sin(turns)] * radii).round()))
    for _ in range(3):
        item.segment(found(0), region=region)
    assert item.layer().origin.region.area == pytest.approx(region.area)


def test_a_deleted_outline_comes_back_if_a_person_copies_it_to_a_manual_annotation():
    item = Item()
    item.delete(item.segment(found(0), found(1)), 0)
    item.segment(found(0), found(1))
    item.draw(item.post({"name": "Mine", "elements": []}), disc(0))
    assert len(item.at(0)) == 1


def test_annotations_that_are_downloaded_and_uploaded_keep_their_deletions_and_review():
    item, copy = Item(), Item(clock=100)
    item.segment(found(0))
    item.draw(mine := item.post({"name": "Mine", "elements": []}), disc(1))
    item.draw(mine, disc(2))
    item.delete(item.segment(found(0)), 1)
    item.segment(found(0))
    item.review_all()
    item.regroup(mine, 2, SCLEROTIC)
    for document in item.documents:
        copy.post(document["annotation"])
    assert (len(copy.at(0)), copy.at(1), copy.layer().awaits_review) == (1, [], False)
