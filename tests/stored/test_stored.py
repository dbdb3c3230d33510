"""What released versions wrote. These files are never rewritten; a new format adds its own."""

import json

import pytest

from nephroloop import classify, evaluate, open_slide, read_layers, score
from nephroloop.annotations.corrections.rerun import next_round
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.synthetic.biopsy import draw_biopsy
from tests.annotations.item import NORMAL, PITCH, SCLEROTIC, Item, disc, found
from tests.helpers import STORED, filled, named, slide_of
from tests.study.patients import draw_patient


def each(pattern):
    return pytest.mark.parametrize("path", sorted(STORED.glob(pattern)), ids=lambda path: path.stem)


@each("*.nlmodel")
@pytest.mark.parametrize("device", ["cpu", "cpu-float"])
def test_a_model_segments_and_still_knows_the_slides_that_it_learned_from(path, device, tmp_path):
    """A tiny network, which trained on the drawn biopsies 12 and 13."""
    for seed in (11, 12):
        draw_biopsy(seed, cores=2, length_um=2500, um_per_px=2).save(tmp_path / f"{seed}.tif")
    figures = evaluate(tmp_path, model=path, device=device)["layers"]["Glomeruli"]
    assert [slide["trained_on"] for slide in figures["slides"]] == [False, True]
    assert figures["pooled"]["classes"] == figures["slides"][0]["classes"]
    assert figures["pooled"]["classes"]["any"]["dice"] > 0.85


@each("*.nlclassifier")
@pytest.mark.parametrize("diagnosis", ["membranous", "minimal change"])
def test_a_classifier_calls_a_new_patient(path, diagnosis, tmp_path):
    slide = draw_patient(tmp_path / "new.tif", 9, diagnosis)
    call = classify(open_slide(slide), read_layers(slide.with_suffix(".json")), path)
    assert call.to_json()["diagnosis"] == diagnosis


@each("review-format-*.json")
def test_a_review_state_opens_whole_and_stands_through_a_rerun(path):
    """Two rounds, with a deletion made in the older one after the newer, and a review of all."""
    item = Item()
    item.documents = json.loads(path.read_bytes())
    for _ in range(2):
        groups = [[shape.group for shape in item.at(site)] for site in range(6)]
        assert groups == [[], [SCLEROTIC], [NORMAL], [], [], [NORMAL]]
        layer = item.layer()
        assert (len(layer.history.rejected), len(layer.of("reviewed"))) == (3, 1)
        assert layer.history.reviewed.startswith("user ann")
        item.segment(*map(found, range(6)))


def test_arteries_that_were_drawn_for_tubules_count_once_and_stay_reviewed():
    """One is left of those drawn in each of Glomeruli, Tubules and her own annotation. The others
    were deleted where they were drawn, or in the next round of Tubules. Then Tubules was reviewed.
    """
    item = Item(clock=100)
    item.documents = json.loads((STORED / "arteries-format-2.json").read_bytes())
    for _ in range(3):
        layers = item.layers()
        outlines = {shape.geometry for shape in named(layers, "Arteries").objects}
        assert outlines == {disc(0), disc(3), disc(6)}
        scores = score(slide_of(filled(12 * PITCH, PITCH), 1), layers)
        assert (scores.arteries, scores.is_provisional("arteries")) == (3, False)
        for body in to_dsa(map(next_round, layers)):
            item.post(body)
