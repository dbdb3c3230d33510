import random
from dataclasses import replace

import numpy as np
import pytest
import shapely

from nephroloop.annotations.corrections.truth import Truth
from nephroloop.annotations.layer import Shape
from nephroloop.models.card import TrainingRecord
from nephroloop.training.example import TrainingExample
from nephroloop.training.split import split_examples
from tests.helpers import slide_of

WHOLE = shapely.box(0, 0, 100, 10)


def example(number, patient="", objects=8, reviewed=True):
    pixels = np.random.default_rng(number).integers(0, 255, (10, 100, 3), np.uint8)
    shapes = tuple(
        Shape(shapely.box(10 * i, 1, 10 * i + 5, 6), "glomerulus") for i in range(objects)
    )
    drawn = tuple(shape.geometry for shape in shapes)
    truth = Truth(shapes, WHOLE, None, WHOLE if reviewed else shapely.Polygon(), drawn)
    return TrainingExample(slide_of(pixels, 1, f"{number}.tif"), (truth,), patient)


def names(examples):
    return {example.slide.name for example in examples}


@pytest.mark.parametrize("seed", range(20))
def test_as_slides_are_added_no_ancestors_patient_is_in_validation(seed):
    choose = random.Random(seed)
    slides = [example(n, f"p{choose.randrange(7)}", choose.randrange(2, 10)) for n in range(11)]
    record, trained, held = TrainingRecord(), set(), set()
    for count in (5, 8, 11):
        split = split_examples(slides[:count], record)
        whole = [
            m for m in split.validation if m.slide.fingerprint not in split.record.validation_strips
        ]
        assert held <= {m.patient for m in whole}
        held |= {m.patient for m in whole}
        trained |= {m.patient for m in split.training}
        assert split.validation
        assert not held & trained
        record = split.record


def test_a_validation_slide_stays_one_under_a_new_name_and_as_a_copy():
    slides = [example(number) for number in range(5)]
    first = split_examples(slides, TrainingRecord())
    (held,) = first.validation
    copy = replace(held, slide=replace(held.slide, name="renamed.tif"))
    second = split_examples([*slides, copy], first.record)
    assert names(second.validation) == {held.slide.name, "renamed.tif"}


def test_a_validation_slide_that_turns_out_to_be_a_trained_patients_is_used_for_neither():
    slides = [example(number) for number in range(5)]
    first = split_examples(slides, TrainingRecord())
    second = split_examples([replace(slide, patient="same") for slide in slides], first.record)
    assert not names(first.validation) & names(second.training + second.validation)


def test_the_slide_with_reviewed_regions_is_the_one_held_out():
    slides = [example(number, reviewed=number == 3) for number in range(5)]
    assert names(split_examples(slides, TrainingRecord()).validation) == {"3.tif"}


def test_a_single_slide_holds_out_a_strip_that_stays_held_out():
    first = split_examples([example(0)], TrainingRecord())
    (training,), (strip,) = first.training, first.validation
    assert not first.by_patient
    assert (training.size, strip.size) == (6, 2)
    assert (training.truths[0].known & strip.truths[0].known).area == 0
    second = split_examples([example(0, objects=10), example(1)], first.record)
    assert second.training[0].truths[0].known.equals(training.truths[0].known)


def test_no_strip_is_cut_from_a_slide_that_an_ancestor_trained_on_whole():
    first = split_examples([example(0), example(1)], TrainingRecord())
    assert split_examples(first.training, first.record).validation == []


def test_one_correction_on_a_second_slide_is_learned_and_does_not_displace_validation():
    split = split_examples([example(0), example(1, objects=1, reviewed=False)], TrainingRecord())
    assert (names(split.training), names(split.validation)) == ({"0.tif", "1.tif"}, {"0.tif"})


def test_one_patients_id_in_two_spellings_is_held_out_together():
    slides = [example(n, patient) for n, patient in enumerate(("007", "7", "P1", "p1"))]
    assert names(split_examples(slides, TrainingRecord()).validation) in (
        names(slides[:2]),
        names(slides[2:]),
    )
