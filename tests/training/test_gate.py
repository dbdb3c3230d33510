import numpy as np
import pytest

from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.training.example import TrainingExample
from nephroloop.training.gate import evidence, judge, trusted_classes
from nephroloop.training.validation import Measurement
from tests.annotations.item import PITCH, Item, cell, disc, found
from tests.helpers import filled, slide_of

SLIDE = slide_of(filled(12 * PITCH, PITCH), 1)


def measured(normal, sclerotic, elsewhere=((0, 95_000), (1, 5000))):
    """From the wrong µm² of each class, in a truth of 1 and 0.1 mm²."""
    wrong = np.array([normal, sclerotic, normal + sclerotic])
    kinds = np.repeat(*zip(*elsewhere, strict=True))
    names = "glomerulus", "sclerotic glomerulus", "any"
    return Measurement(names, np.array([1e6, 1e5, 1.1e6]), wrong / 2, wrong / 2, kinds, kinds > 0)


PARENT = measured(200_000, 50_000)


@pytest.mark.parametrize(
    ("normal", "sclerotic", "passed", "words"),
    [
        (150_000, 40_000, True, "It is better"),
        (235_000, 50_000, True, "about as good"),
        (245_000, 45_000, False, "outlines glomerulus worse"),
        (100_000, 65_000, False, "outlines sclerotic glomerulus worse"),
    ],
)
def test_on_reviewed_regions_every_class_must_hold(normal, sclerotic, passed, words):
    verdict = judge(PARENT, measured(normal, sclerotic), validated=True, is_new_layer=False)
    assert (verdict.passed, verdict.validated) == (passed, True)
    assert words in verdict.reason


@pytest.mark.parametrize(
    ("after", "passed", "words"),
    [
        (measured(100_000, 50_000), True, "mends 40%"),
        (measured(200_000, 50_000), False, "does not mend"),
        (measured(0, 0, [(0, 100_000)]), False, "undoes 100%"),
        (measured(0, 0, [(0, 95_000), (2, 5000)]), False, "undoes 100%"),
        (measured(0, 0, [(0, 80_000), (1, 20_000)]), False, "changes 15%"),
    ],
)
def test_on_corrections_alone_it_must_mend_them_and_change_little_else(after, passed, words):
    verdict = judge(PARENT, after, validated=False, is_new_layer=False)
    assert (verdict.passed, verdict.validated) == (passed, False)
    assert words in verdict.reason


def held_out(item):
    (example,), validated = evidence([TrainingExample(SLIDE, (truth_of(item.layer(), SLIDE),))])
    return example.truths[0].known, validated


def test_corrections_and_accepted_points_do_not_validate():
    item = Item()
    document = item.segment(found(0), found(1))
    item.draw(document, disc(2))
    for site in (0, 1):
        item.draw(document, disc(site).centroid, "reviewed")
    assert held_out(item)[1] is False


def test_where_the_parent_was_unsure_and_nobody_objected_nothing_is_judged():
    item = Item()
    misses = found(2, confidence=0.3), found(3, confidence=0.3)
    document = item.segment(found(0), found(1, confidence=0.8), misses=misses)
    item.draw(document, disc(3))
    item.review_all()
    known, _ = held_out(item)
    assert [known.intersects(disc(site, 20)) for site in range(4)] == [True, False, False, True]


def test_with_reviewed_regions_neither_loose_corrections_nor_accepted_edges_are_judged():
    item = Item()
    document = item.segment(found(0))
    for site in (1, 5):
        item.draw(document, disc(site))
    item.draw(document, (cell(0) | cell(1)).envelope, "reviewed")
    known, validated = held_out(item)
    assert validated
    assert known.contains(disc(0, 65) | disc(1, 90))
    assert not known.intersects(disc(0).boundary | disc(5))


@pytest.mark.parametrize(("patients", "expected"), [("123", ("glomerulus",)), (["", "", ""], ())])
def test_trust_takes_three_named_patients(patients, expected):
    truth = truth_of(Layer("Glomeruli", (Shape(disc(0), "glomerulus"),)), SLIDE)
    examples = [TrainingExample(SLIDE, (truth,), patient) for patient in patients]
    assert trusted_classes(examples, measured(0, 0)) == expected
