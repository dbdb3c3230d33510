from dataclasses import replace

import pytest
import shapely

from nephroloop import score
from nephroloop.annotations.layer import History, Layer, Origin, Shape
from tests.helpers import filled, slide_of

SLIDE = slide_of(filled(1000, 1000), 2)
CLASSES = ("glomerulus", "sclerotic glomerulus")


def proposal(*groups, classes=CLASSES, region=None, reviewed=""):
    shapes = tuple(
        Shape(shapely.box(20 * i, 0, 20 * i + 9, 9), group) for i, group in enumerate(groups)
    )
    return [
        Layer("Glomeruli", shapes, Origin("1", "m", classes, region), History(reviewed=reviewed))
    ]


def test_segmental_sclerosis_counts_in_the_total_only_and_marks_not_at_all():
    scores = score(SLIDE, proposal(*CLASSES, "segmentally sclerotic glomerulus", "reviewed"))
    assert (scores.glomeruli, scores.globally_sclerotic) == (3, 1)
    assert scores.glomerulosclerosis_percent == 33.3
    assert scores.status["glomerulosclerosis_percent"].startswith("provisional")


def test_no_glomeruli_is_not_assessable_and_not_zero_percent():
    scores = score(SLIDE, proposal())
    assert (scores.glomeruli, scores.glomerulosclerosis_percent) == (0, None)
    assert scores.status["glomerulosclerosis_percent"] == "not assessable: no glomeruli"


def test_a_model_that_never_learned_sclerosis_gives_no_figure_for_it():
    scores = score(SLIDE, proposal("glomerulus", classes=CLASSES[:1]))
    assert (scores.globally_sclerotic, scores.glomerulosclerosis_percent) == (None, None)


def test_a_regions_scores_are_for_its_tissue():
    scores = score(SLIDE, proposal(region=shapely.box(0, 0, 500, 500)))
    assert not scores.whole_slide
    assert scores.tissue_mm2 == pytest.approx(1, rel=0.01)


def test_a_reviewed_layer_is_no_longer_provisional():
    assert "glomeruli" not in score(SLIDE, proposal(*CLASSES, reviewed="someone")).status


def test_a_labs_own_kind_of_glomerulus_counts_and_any_other_shape_is_named():
    groups = *CLASSES, "crescentic glomerulus", "", "vessel"
    scores = score(SLIDE, proposal(*groups, reviewed="someone"))
    assert scores.glomeruli == 3
    assert scores.status["glomeruli"] == "provisional: 2 shapes are not counted (no class, vessel)"


@pytest.mark.parametrize(("side", "sclerotic"), [(9, 1), (3, 0)])
def test_an_outline_painted_over_another_is_counted_once(side, sclerotic):
    (layer,) = proposal("glomerulus")
    painted = Shape(shapely.box(0, 0, side, side), CLASSES[1])
    scores = score(SLIDE, [replace(layer, shapes=(*layer.shapes, painted))])
    assert (scores.glomeruli, scores.globally_sclerotic) == (1, sclerotic)
    assert "1 outlines inside others" in scores.status["glomeruli"]


def test_what_is_ignored_is_not_counted():
    (layer,) = proposal(*CLASSES)
    ignored = Shape(shapely.box(0, 0, 15, 15), "ignore")
    assert score(SLIDE, [replace(layer, shapes=(*layer.shapes, ignored))]).glomeruli == 1
