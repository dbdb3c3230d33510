from dataclasses import replace

import pytest
import shapely

from nephroloop.annotations.corrections.truth import pick_layer, truth_of
from nephroloop.annotations.layer import History, Layer, Provenance, Shape, sort_into_layers
from nephroloop.slides.box import Box
from tests.helpers import filled, slide_of

CLASSES = ("glomerulus", "sclerotic glomerulus")
BACKGROUND, NORMAL, SCLEROTIC, UNKNOWN = 1, 2, 4, 7


def span(left, right, group):
    return Shape(shapely.box(left, 0, right, 1), group)


def row(*shapes, complete_for=(), history=None):
    """What each pixel of a slide, six wide and one high, may be. A pixel is wider than a collar."""
    layers = (
        [Layer("Glomeruli", shapes, None, history)]
        if history
        else sort_into_layers([Layer("", shapes)])
    )
    layer = pick_layer("a.json", layers, "Glomeruli", complete_for)
    truth = layer and truth_of(layer, slide_of(filled(6, 1), 100))
    truth = truth and replace(truth, complete_for=complete_for or None)
    return truth and truth.possible_classes(CLASSES, Box(0, 0, 6, 1), 1)[0].tolist()


def proposed(left, right):
    return replace(span(left, right, CLASSES[0]), confidence=0.9, by_model=True)


def test_a_label_file_is_reviewed_all_over_but_for_what_it_ignores():
    shapes = span(0, 1, CLASSES[0]), span(1, 2, CLASSES[1]), span(4, 6, "ignore")
    assert row(*shapes) == [NORMAL, SCLEROTIC, BACKGROUND, BACKGROUND, UNKNOWN, UNKNOWN]


def test_reviewed_shapes_leave_the_rest_unknown():
    shapes = span(0, 1, CLASSES[0]), span(4, 5, CLASSES[0]), span(0, 2, "reviewed")
    assert row(*shapes) == [NORMAL, BACKGROUND, *[UNKNOWN] * 4]


def test_a_reviewed_point_accepts_only_the_object_under_it():
    point = Shape(shapely.Point(0.5, 0.5), "reviewed")
    assert row(proposed(0, 2), proposed(4, 5), point, history=History()) == [
        NORMAL,
        NORMAL,
        *[UNKNOWN] * 4,
    ]


def test_our_own_proposal_is_not_truth():
    assert row(proposed(0, 1), history=History()) is None


def test_corrections_are_truth_and_what_lies_between_them_is_not():
    history = History(rejected=(proposed(0, 2), proposed(5, 6)))
    found = row(span(0, 1, CLASSES[1]), proposed(3, 4), history=history)
    assert found == [SCLEROTIC, BACKGROUND, UNKNOWN, UNKNOWN, UNKNOWN, BACKGROUND]


def test_a_review_of_the_whole_slide_makes_the_proposal_truth():
    assert row(proposed(0, 1), history=History(reviewed="someone")) == [NORMAL, *[BACKGROUND] * 5]


def test_a_class_that_the_file_is_not_complete_for_is_never_ruled_out():
    found = row(span(0, 1, CLASSES[0]), complete_for=CLASSES[:1])
    assert found == [NORMAL, *[BACKGROUND | SCLEROTIC] * 5]


def test_a_file_with_only_other_layers_says_nothing():
    assert row(span(0, 6, "cortex")) is None


def test_an_empty_file_is_background_only_where_a_manifest_says_that_it_is_complete():
    assert row() is None
    assert row(complete_for=CLASSES) == [BACKGROUND] * 6


def test_a_shape_of_no_class_or_a_strange_one_is_unknown_and_noted(caplog):
    shapes = span(0, 1, CLASSES[0]), span(1, 2, ""), span(2, 3, "gs"), span(0, 6, "cortex")
    assert row(*shapes) == [NORMAL, UNKNOWN, UNKNOWN, *[BACKGROUND] * 3]
    assert "2 shapes (gs, no class) are left unknown" in caplog.text


def test_a_ring_of_ifta_around_a_glomerulus_gives_the_same_masks_in_either_order():
    ring = Shape(shapely.box(0, -1, 6, 2) - shapely.box(2, 0, 4, 1), "ifta")
    shapes = ring, span(2, 4, CLASSES[0])
    for order in (shapes, shapes[::-1]):
        assert row(*order) == [BACKGROUND, BACKGROUND, NORMAL, NORMAL, BACKGROUND, BACKGROUND]
        ifta = next(m for m in sort_into_layers([Layer("", order)]) if m.name == "IFTA")
        truth = truth_of(ifta, slide_of(filled(6, 1), 100))
        assert truth.possible_classes(["ifta"], Box(0, 0, 6, 1), 1).tolist() == [[2, 2, 1, 1, 2, 2]]


def test_moving_one_edge_of_an_area_vouches_for_that_edge_alone():
    before = Shape(shapely.box(0, 0, 900, 900), "cortex", confidence=0.9, by_model=True)
    after = Shape(before.geometry - shapely.box(800, 800, 900, 900), "cortex")
    origin = Provenance("1", "m", ("cortex",), countable=False)
    layer = Layer("Cortex", (after,), origin, History(rejected=(before,)))
    known = truth_of(layer, slide_of(filled(1000, 1000), 1)).known
    assert known.contains(shapely.box(805, 805, 895, 895))
    assert not known.intersects(shapely.box(0, 0, 750, 750))


KINDS = (
    "tubule", "proximal tubule", "distal tubule", "atrophic tubule", "tubule with cast",
    "atrophic tubule with cast",
)  # fmt: skip


def may_be(classes, layer):
    """What the layer's first shape may be."""
    truth = truth_of(layer, slide_of(filled(6, 1), 1))
    ((bits,),) = truth.possible_classes(classes, Box(0, 0, 1, 1), 1)
    return tuple(name for i, name in enumerate(("background", *classes)) if bits & 1 << i)


@pytest.mark.parametrize(
    ("drawn", "possible"),
    [
        (["tubule"], KINDS),
        (["tubule", "distal tubule"], KINDS),
        (["tubule", "atrophic tubule"], (*KINDS[:3], "tubule with cast")),
        (["tubule", "atrophic tubule", "tubule with cast"], KINDS[:3]),
        (["atrophic tubule"], ("atrophic tubule", "atrophic tubule with cast")),
        (["distal tubule"], ("distal tubule",)),
    ],
)
def test_a_tubules_label_rules_out_only_the_lesions_that_its_author_drew(drawn, possible):
    layer = Layer("Tubules", tuple(span(n, n + 1, group) for n, group in enumerate(drawn)))
    assert may_be(KINDS, layer) == possible


@pytest.mark.parametrize(("shown", "possible"), [(KINDS[:1], KINDS), (KINDS, KINDS[:3])])
def test_a_reviewed_tubule_rules_out_only_the_lesions_that_its_model_showed(shown, possible):
    tubule = replace(span(0, 1, "tubule"), by_model=True)
    layer = Layer("Tubules", (tubule,), Provenance("1", "m", shown), History(reviewed="someone"))
    assert may_be(KINDS, layer) == possible


def test_a_crescent_of_no_type_may_be_of_any():
    layer = Layer("Glomerular components", (span(0, 1, "crescent"), span(1, 2, "tuft")))
    classes = "tuft", "crescent", "cellular crescent"
    assert may_be(classes, layer) == classes[1:]


def test_a_plain_glomerulus_is_not_sclerotic():
    assert may_be(CLASSES, Layer("Glomeruli", (span(0, 1, CLASSES[0]),))) == CLASSES[:1]
