import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from nephroloop.annotations.corrections.truth import Truth
from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import Shape
from nephroloop.evaluation.metrics import compare
from nephroloop.slides.box import Box

CLASSES = ("glomerulus", "sclerotic glomerulus")
FIELD = shapely.box(0, 0, 40, 40)
corner = st.integers(0, 30)
boxes = st.lists(st.tuples(corner, corner, st.sampled_from(CLASSES)), min_size=1, max_size=4)


def square(x, y, group=CLASSES[0]):
    return Shape(shapely.box(x, y, x + 10, y + 10), group)


def figures(found, labelled, known=FIELD, complete_for=None):
    return compare(found, Truth(tuple(labelled), known, complete_for), CLASSES, FIELD, 1).to_json()


def labels(shapes):
    masks = [
        rasterise([s.geometry for s in shapes if s.group == c], Box(0, 0, 40, 40)) for c in CLASSES
    ]
    return np.select(masks, [1, 2]).ravel()


@given(boxes, boxes)
def test_the_figures_match_scikit_learn(found, labelled):
    found, labelled = [square(*box) for box in found], [square(*box) for box in labelled]
    ours, truth, guess = figures(found, labelled), labels(labelled), labels(found)
    matrix = metrics.confusion_matrix(truth, guess, labels=[0, 1, 2])
    assert ours["confusion_um2"]["matrix"][:3] == matrix.tolist()
    expected = {
        "dice": metrics.f1_score(truth > 0, guess > 0),
        "mcc": metrics.matthews_corrcoef(truth > 0, guess > 0),
        "sensitivity": metrics.recall_score(truth > 0, guess > 0),
        "specificity": metrics.recall_score(truth == 0, guess == 0),
    }
    assert {key: ours["classes"]["any"][key] for key in expected} == pytest.approx(
        expected, abs=1e-4
    )


def test_objects_match_one_to_one_at_half_overlap():
    found = [square(3, 0), square(0, 1), square(24, 20)]
    result = figures(found, [square(0, 0), square(20, 20)])["classes"]["glomerulus"]
    counts = [result[f"objects_{kind}"] for kind in ("matched", "false", "missed")]
    assert (counts, result["object_f1"]) == ([1, 2, 1], 0.4)


def test_what_is_found_in_an_unknown_region_is_not_an_error():
    result = figures([square(0, 0), square(25, 25)], [square(0, 0)], shapely.box(0, 0, 20, 40))
    assert result["classes"]["any"]["dice"] == result["classes"]["any"]["object_f1"] == 1


def test_a_class_that_the_labels_leave_out_is_not_scored():
    found = [square(0, 0), square(25, 25, CLASSES[1])]
    result = figures(found, [square(0, 0)], complete_for={CLASSES[0]})
    assert [entry["dice"] for entry in result["classes"].values()] == [1, None, None]
    assert result["confusion_um2"]["matrix"] == [[0, 0, 0], [0, 100, 0], [0, 0, 0], [1400, 0, 100]]


def test_pooling_adds_areas_and_does_not_average_scores():
    truths = [
        Truth((square(0, 0),), FIELD),
        Truth((square(0, 0), square(20, 20), square(0, 20)), FIELD),
    ]
    missed, found = (
        compare([], truths[0], CLASSES, FIELD, 2),
        compare(truths[1].objects, truths[1], CLASSES, FIELD, 2),
    )
    assert (missed + found).to_json()["classes"]["any"]["sensitivity"] == 0.75


def test_a_labelled_class_that_the_model_lacks_is_a_miss_in_any():
    found, other = Shape(shapely.box(0, 0, 10, 10), "a"), Shape(shapely.box(20, 0, 30, 10), "b")
    whole = shapely.box(0, 0, 40, 10)
    figures = compare([found], Truth((found, other), whole), ["a"], whole, 1).to_json()["classes"]
    assert (figures["a"]["dice"], figures["any"]["dice"]) == (1, pytest.approx(2 / 3, abs=1e-4))
