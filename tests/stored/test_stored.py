"""What released versions wrote. These files are never rewritten; a new format adds its own."""

import json
import shutil

import pytest

from nephroloop import classify, evaluate, open_slide, read_layers, score
from nephroloop.annotations.corrections.rerun import next_round
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.cli.main import main
from nephroloop.models.card import ModelCard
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


def test_the_card_of_the_old_starter_keeps_each_layers_kind_and_rules():
    """Every model that a lab retrained with 0.2.0 or 0.3.0 has these layers."""
    stored = json.loads((STORED / "starter-card-0.3.0.json").read_bytes())
    layers = ModelCard.from_json(stored).layers
    kinds = ["instances", *["semantic regions"] * 3, "touching instances"]
    assert [layer.kind for layer in layers] == kinds
    for layer, old in zip(layers, stored["layers"], strict=True):
        assert (layer.smoothing_um, layer.gap_um) == (old["grain_um"], old["gap_um"])
        assert (list(layer.within), layer.by_default) == (old["within"], old["by_default"])
        assert (
            list(layer.training.training_fingerprints) == old["training"]["training_fingerprints"]
        )


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0", "0.3.0"])
def test_a_result_folder_keeps_its_corrections_and_reviews_through_a_new_segment(version, tmp_path):
    """That version's commands wrote it. Of three glomeruli, she deleted one and reclassified one.
    From 0.2.0 she then marked every layer as reviewed.
    """
    folder = shutil.copytree(STORED / "results" / version, tmp_path / "biopsy.tif")
    old = json.loads((folder / "scores.json").read_bytes())
    assert main(["segment", str(STORED / "results/biopsy.tif"), "--out", str(tmp_path)]) == 0
    new = json.loads((folder / "scores.json").read_bytes())
    assert (new["glomeruli"], new["globally_sclerotic"]) == (2, 2)
    if version != "0.1.0":
        assert old["review"].items() <= new["review"].items()
        assert (new["banff_ci"], new["banff_ct"]) == (old["banff_ci"], old["banff_ct"]) == (2, 2)
        assert new["ifta_percent"] == pytest.approx(old["ifta_percent"], abs=0.5)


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
