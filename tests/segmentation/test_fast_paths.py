"""Work that is skipped or done another way, for speed, gives what the plain way gives."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from nephroloop.models.card import LayerCard, LayerKind, Thresholds
from nephroloop.segmentation.blobs import Blob, bounds_by_label
from nephroloop.segmentation.second_look import look_again
from nephroloop.segmentation.voting import vote
from nephroloop.segmentation.windows import plan_windows
from nephroloop.slides.box import Box
from nephroloop.slides.tissue import Tissue
from tests.helpers import filled, slide_of

SHAPES = st.tuples(st.integers(1, 7), st.integers(1, 7))


def with_tissue(mask):
    """A slide at 1 µm/px, whose tissue is `mask` at 16 µm/px."""
    slide = slide_of(np.broadcast_to(np.uint8(255), (*np.multiply(mask.shape, 16), 3)), 1)
    vars(slide)["tissue"] = Tissue(mask, np.dstack([mask] * 3), 16, (255,) * 3, mask & False)
    return slide


@given(arrays(np.int32, SHAPES, elements=st.integers(0, 4)))
def test_the_ends_of_runs_give_each_labels_box(labels):
    for label in np.unique(labels):
        rows, columns = np.nonzero(labels == label)
        box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert bounds_by_label(labels)[label].tolist() == box


@given(arrays(np.uint8, SHAPES))
def test_a_pixel_votes_for_the_first_of_its_likeliest_classes(probabilities):
    count = probabilities.shape[1]
    votes = vote(probabilities, np.arange(count), count, 0.5)
    assert votes.classes.tolist() == probabilities.argmax(0).tolist()
    assert votes.confidences == pytest.approx(probabilities.max(0) / 255, abs=1e-3)


@settings(max_examples=20)
@given(arrays(bool, (6, 8)), st.sampled_from([32, 64]))
def test_a_view_stays_on_the_slide_and_has_the_tissue_around_its_core(coarse, context_px):
    mask = coarse.repeat(10, 0).repeat(10, 1)
    slide, whole = with_tissue(mask), Box(0, 0, 1280, 960)
    for window in plan_windows(slide, 1, 300, None, context_px):
        assert window.view.clipped(whole) == window.view
        unseen = np.zeros_like(mask)
        unseen[window.core.grown(context_px).clipped(whole).reduced(16, 16).slices] = True
        unseen[window.view.reduced(16, 16).slices] = False
        assert not (unseen & mask).any()


def test_the_windows_along_a_slanted_core_are_of_few_sizes():
    core = cv2.line(np.zeros((200, 1000), np.uint8), (30, 30), (970, 170), 1, 24) > 0
    views = [window.view for window in plan_windows(with_tissue(core), 1, 1000, None)]
    assert len(views) > 14
    assert len({(view.width, view.height) for view in views}) <= 4


@given(arrays(bool, (8, 8), elements=st.sampled_from([False] * 9 + [True])), st.integers(-20, 100))
def test_a_box_that_is_shrunk_onto_the_tissue_keeps_all_of_it(mask, corner):
    box = Box(0, 0, 50, 40).moved(corner, corner)
    part = with_tissue(mask).tissue.part_of(box, 1)
    rows, columns = np.nonzero(mask.repeat(16, 0).repeat(16, 1))
    held = (shapely.contains_xy(shapely.box(*b), columns + 0.5, rows + 0.5) for b in (box, part))
    assert np.array_equal(*held)


@pytest.mark.parametrize(("presence", "looks"), [(0.9, 3), (0.83, 3), (0.78, 0)])
def test_only_an_instance_that_is_nearly_proposed_gets_a_second_look(presence, looks):
    """Its peak is certain in each case."""
    card = LayerCard("Arteries", ("artery",), 2, "", "", 300, LayerKind.INSTANCES)
    card = replace(card, thresholds=Thresholds(proposed=(0.87,), certain=1))
    plane = cv2.circle(np.zeros((40, 40), np.uint8), (20, 20), 15, round(255 * presence), -1)
    plane[20, 20], seen = 255, []

    def predict(pixels):
        seen.append(pixels)
        return np.zeros((1, *pixels.shape[:2]), np.uint8)

    slide = slide_of(filled(200, 200, (200, 120, 200)), 2)
    look_again(Blob(Box(80, 80, 120, 120), plane[None]), card, slide, predict)
    assert len(seen) == looks
