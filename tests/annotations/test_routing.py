"""Shapes that were drawn in one place, or group, and belong in another."""

import json
from dataclasses import replace

import pytest
import shapely

from nephroloop import score
from nephroloop.annotations.corrections.rerun import next_round
from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.formats.dsa import review_to_dsa, to_dsa
from nephroloop.annotations.formats.files import parse_layers
from nephroloop.annotations.layer import History, Layer, Provenance, Shape
from tests.annotations.item import NORMAL, PITCH, SCLEROTIC, Item, cell, disc, found
from tests.helpers import filled, named, slide_of

SLIDE = slide_of(filled(12 * PITCH, PITCH), 1)


@pytest.fixture
def item():
    return Item()


def counts(item):
    return {layer.name: len(layer.objects) for layer in item.layers()}


def post_again(item, name):
    return item.post(*to_dsa([next_round(named(item.layers(), name))]))


def test_an_artery_drawn_while_glomeruli_is_open_is_truth_for_its_own_layer(item):
    item.draw(item.segment(found(0)), disc(1), "artery")
    item.segment(found(0))
    assert counts(item) == {"Glomeruli": 1, "Arteries": 1}
    arteries = named(item.layers(), "Arteries")
    assert [shape.geometry for shape in truth_of(arteries, SLIDE).objects] == [disc(1)]
    assert arteries.history.has_late_edits


@pytest.mark.parametrize("where", ["where it was drawn", "in its own layer"])
def test_such_an_artery_stays_deleted(where, item):
    item.draw(first := item.segment(found(0)), disc(1), "artery")
    own = post_again(item, "Arteries")
    item.delete(first if where == "where it was drawn" else own, 1)
    post_again(item, "Arteries")
    assert counts(item) == {"Glomeruli": 1, "Arteries": 0}


def test_an_artery_that_an_old_round_carried_and_a_person_deleted_there_stays_deleted(item):
    item.draw(item.segment(), disc(1), "artery")
    carried = Layer("Glomeruli", (Shape(disc(1), "artery"),), history=History(2))
    item.delete(item.post(*to_dsa([carried])), 1)
    assert counts(item)["Arteries"] == 0


@pytest.mark.parametrize("name", ["Tubules", "My arteries"])
def test_arteries_alone_that_were_marked_reviewed_as_tubules_are_reviewed(name, item):
    item.draw(item.post({"name": name, "elements": []}), disc(1), "artery")
    (layer,) = item.layers()
    item.post(review_to_dsa(replace(layer, name="Tubules")))
    scores = score(SLIDE, item.layers())
    assert (scores.arteries, scores.is_provisional("arteries")) == (1, False)


def test_a_glomerulus_reclassified_as_not_one_is_background(item):
    item.regroup(item.segment(found(0), found(1)), 0, "not a glomerulus")
    truth = truth_of(item.layer(), SLIDE)
    assert truth.known.contains(disc(0, 70))
    assert not truth.objects


def test_a_reshaped_glomerulus_moved_to_reviewed_keeps_its_class(item):
    first = item.segment(found(0, group=SCLEROTIC))
    item.elements(first)[0]["points"][0][0] += 15
    item.regroup(first, 0, "reviewed")
    item.segment(found(0, 95))
    (shape,) = truth_of(item.layer(), SLIDE).objects
    assert (shape.group, shape.geometry.bounds[2], shape.by_model) == (SCLEROTIC, 295, False)


@pytest.mark.parametrize("is_rerun", [False, True])
def test_a_drawn_glomerulus_moved_to_reviewed_is_kept_and_accepted(is_rerun, item):
    item.draw(shown := item.segment(), disc(0), NORMAL)
    item.regroup(item.segment() if is_rerun else shown, 0, "reviewed")
    last = item.segment(found(0, 95))
    (shape,) = truth_of(item.layer(), SLIDE).objects
    assert (shape.group, shape.geometry, shape.undecided) == (NORMAL, disc(0), not is_rerun)
    assert [element["group"] for element, _ in item.shown(last, 0)] == [NORMAL]


def test_such_a_glomerulus_can_still_be_deleted_where_it_was_drawn(item):
    item.draw(first := item.segment(), disc(0), "reviewed")
    item.segment()
    item.elements(first).clear()
    assert item.at(0) == []


@pytest.mark.parametrize(
    ("region", "user"),
    [(disc(0).envelope, None), (disc(0, 300), None), (disc(0, 90), {"panel": True})],
)
def test_a_reviewed_region_over_a_deleted_glomerulus_stays_a_region(region, user, item):
    item.delete(first := item.segment(found(0)), 0)
    item.draw(first, region, "reviewed")
    item.elements(first)[0]["user"] = user
    assert (item.at(0), len(item.layer().of("reviewed"))) == ([], 1)


def test_a_review_vouches_only_for_the_classes_that_were_drawn_or_shown():
    shapes = Shape(disc(0), "artery"), Shape(cell(0), "reviewed")
    for origin in (None, Provenance("1", "m", ("arteriole",))):
        truth = truth_of(Layer("Arteries", shapes, origin, History()), SLIDE)
        assert truth.is_complete_for("artery")
        assert truth.is_complete_for("arteriole") == bool(origin)
    assert not truth_of(Layer("Arteries", shapes), SLIDE).is_complete_for("arteriole")


def rate(item, name, creator="ann"):
    item.draw(own := item.post({"name": name, "elements": []}), shapely.box(0, 0, 99, 99), "ifta")
    own["creatorId"] = creator
    return own


def test_ratings_are_no_part_of_the_slides_own_layer(item):
    item.post(*to_dsa([Layer("IFTA", (), Provenance("1", "m", ("ifta",)), History(1))]))
    rate(item, "IFTA by Ann")
    rate(item, "ifta BY Bo", "bo")
    assert counts(item) == {"IFTA": 0}


def test_a_rating_that_was_merged_leaves_the_layer_and_teaches_nothing(item):
    rating = rate(item, "Mine")
    post_again(item, "IFTA")
    rating["annotation"]["name"] = "IFTA by Ann"
    assert truth_of(*item.layers(), SLIDE) is None


def test_two_peoples_outlines_of_one_place_make_the_figure_provisional(item):
    rate(item, "IFTA (Ann)")
    rate(item, "IFTA (Bo)", "bo")
    scores = score(SLIDE, [Layer("Cortex", (Shape(cell(0), "cortex"),)), *item.layers()])
    assert "in 'IFTA (Ann)' and 'IFTA (Bo)'" in scores.status["ifta_percent"]


@pytest.mark.parametrize(("raters", "expected"), [(["Ann"], [1]), (["Ann", "Bo"], [])])
def test_a_file_gives_a_rating_only_if_it_has_no_other_version(raters, expected, item):
    content = json.dumps([rate(item, f"IFTA by {rater}") for rater in raters]).encode()
    assert [len(layer.objects) for layer in parse_layers("a.json", content)] == expected


def test_in_a_file_a_second_manual_annotation_does_not_undo_the_first(item):
    item.segment()
    for site in range(2):
        item.draw(mine := item.post({"name": "Mine", "elements": []}), disc(site))
        del mine["created"]
        item.documents = [item.segment()]
    assert counts(item) == {"Glomeruli": 2}
