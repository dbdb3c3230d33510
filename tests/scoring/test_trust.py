"""No route by which outlines arrive may turn what nobody checked into a grade."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import Image

from nephroloop import Segmenter, read_layers, score, write_layers, write_results
from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.corrections.importing import with_imported
from nephroloop.annotations.corrections.rerun import carry_forward
from nephroloop.annotations.corrections.review import as_reviewed
from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.formats.dsa import from_dsa, to_dsa
from nephroloop.annotations.formats.dsa_elements import to_element
from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import History, Layer, Provenance, Shape, union_of
from nephroloop.datasets.pairing import pair_by_name
from nephroloop.slides.scale import Scale
from tests.helpers import filled, named, slide_of

SLIDE = slide_of(filled(1000, 1000), 2)
CORTEX = Layer("Cortex", (Shape(shapely.box(0, 0, 1000, 1000), "cortex"),))
UPPER = [0, 0, 4000, 1570]


def band(top, bottom, group, **more):
    return Shape(shapely.box(0, top, 1000, bottom), group, **more)


@pytest.mark.parametrize("suffix", [".json", ".geojson", ".xml", ".mask.png"])
def test_a_proposal_is_still_one_after_an_export(suffix, biopsy_slide, proposals, tmp_path):
    files = write_layers(tmp_path / f"a{suffix}", proposals[:3], slide=biopsy_slide)
    assert not pair_by_name(["a.tif"], [file.name for file in files]).unpaired
    layers = [layer for file in files for layer in read_layers(file, slide=biopsy_slide)]
    assert score(biopsy_slide, layers).is_provisional("ifta_percent")
    assert score(biopsy_slide, as_reviewed("a", layers, ["all"])).banff_ci in (1, 2)


@pytest.mark.parametrize("suffix", [".json", ".geojson", ".xml", ".mask.png"])
def test_a_kidney_with_no_scar_keeps_its_empty_layer(suffix, tmp_path):
    write_layers(path := tmp_path / f"a{suffix}", [Layer("IFTA", ())], slide=SLIDE)
    assert score(SLIDE, [CORTEX, *read_layers(path)]).banff_ci == 0


def test_scar_drawn_over_most_of_a_models_patch_adds_to_it():
    origin = Provenance("1", "m", ("ifta",), countable=False)
    (posted,) = to_dsa([Layer("IFTA", (band(0, 300, "ifta", by_model=True),), origin, History(1))])
    posted["elements"].append(to_element(band(100, 400, "ifta")))
    layers = current_layers("", from_dsa("", posted))
    assert score(SLIDE, [CORTEX, *layers]).ifta_percent == 40


def test_one_mask_may_hold_the_cortex_and_its_scar(tmp_path):
    values = np.ones((1000, 1000), np.uint8) + rasterise(
        [band(0, 300, "").geometry], SLIDE.extent(2)
    )
    Image.fromarray(values).save(tmp_path / "a.mask.png")
    layers = read_layers(tmp_path / "a.mask.png", ["cortex", "ifta"], SLIDE)
    assert score(SLIDE, layers).ifta_percent == pytest.approx(30, abs=0.1)


def test_glomeruli_under_a_name_that_we_do_not_know_are_not_dropped_in_silence():
    known = Layer("Glomeruli", (band(0, 50, "glomerulus"),))
    scores = score(SLIDE, [known, Layer("", (band(100, 150, "obsolete glom"),))])
    assert "obsolete glom" in scores.status["glomeruli"]
    assert scores.glomerulosclerosis_band is None


def test_untyped_tubules_say_nothing_of_atrophy_or_arteries(biopsy, biopsy_slide):
    plain = tuple(replace(s, group="tubule") for s in biopsy.layer("Tubules").shapes)
    layers = [
        *(m for m in biopsy.layers if m.name not in ("Tubules", "Arteries")),
        Layer("Tubules", plain),
    ]
    scores = score(biopsy_slide, layers)
    assert (scores.atrophy_from, scores.arteries) == ("IFTA", None)


def test_arteries_count_with_no_tubule_outlined():
    assert score(SLIDE, [Layer("Tubules", (band(0, 50, "artery"),))]).arteries == 1


def test_a_review_of_a_region_never_grows_to_the_slide(segmenter, biopsy_slide, biopsy):
    upper = as_reviewed("a", segmenter.segment(biopsy_slide, UPPER), ["all"])
    assert not score(biopsy_slide, upper).is_provisional("glomeruli")
    assert truth_of(upper[0], biopsy_slide).reviewed.bounds[3] == 1570
    whole = score(biopsy_slide, carry_forward(upper, segmenter.segment(biopsy_slide)))
    assert whole.is_provisional("glomeruli")
    assert whole.glomeruli > len(upper[0].objects)
    complete = with_imported(upper, biopsy.layer("Glomeruli"), is_complete=True)
    assert score(biopsy_slide, [complete]).whole_slide


def test_a_review_does_not_extend_to_the_classes_of_a_later_model(biopsy_slide, proposals):
    reviewed, tubules = as_reviewed("a", proposals, ["all"]), named(proposals, "Tubules")
    wiser = replace(tubules, origin=replace(tubules.origin, classes=("tubule", "tubulitis")))
    scores = score(biopsy_slide, carry_forward(reviewed, [wiser]))
    assert scores.tubule_classes["tubulitis"] == "not trained"


def test_tubules_of_a_region_are_not_taken_for_the_slides(biopsy_slide, proposals):
    tubules = Segmenter(layers=["Tubules"]).segment(biopsy_slide, UPPER, current=proposals[:3])
    scores = score(biopsy_slide, as_reviewed("a", [*proposals[:3], *tubules], ["all"]))
    assert "only a region was segmented" in scores.status["tubules"]


def test_labels_that_were_reported_survive_a_later_segment(
    biopsy, biopsy_slide, proposals, tmp_path
):
    labels = Layer("IFTA", biopsy.layer("IFTA").shapes[:1])
    for layers in ([labels], [labels], proposals[:3]):
        write_results(biopsy_slide, layers, tmp_path)
        if len(layers) == 1:
            assert not list(tmp_path.glob("*/annotations.before*"))
    kept = named(read_layers(tmp_path / "biopsy.tif/annotations.json"), "IFTA")
    assert union_of(kept.objects).area == pytest.approx(union_of(labels.objects).area, rel=1e-3)


@pytest.mark.parametrize("suffix", [".json", ".geojson", ".xml", ".mask.png"])
def test_an_exported_proposal_is_nothing_to_learn_from(suffix, biopsy_slide, proposals, tmp_path):
    (file,) = write_layers(tmp_path / f"a{suffix}", proposals[:1], slide=biopsy_slide)
    (layer,) = read_layers(file, slide=biopsy_slide)
    assert layer.objects
    assert truth_of(layer, biopsy_slide) is None


def test_a_mask_keeps_its_reviewed_region(tmp_path):
    layer = Layer("IFTA", (band(0, 100, "ifta"), band(0, 400, "reviewed")))
    write_layers(path := tmp_path / "a.mask.png", [layer], slide=SLIDE)
    assert truth_of(read_layers(path, slide=SLIDE)[0], SLIDE).reviewed.bounds == (0, 0, 1000, 400)


def test_a_plain_mask_that_is_named_for_a_layer_has_its_classes(tmp_path):
    mask = rasterise([band(0, 300, "").geometry], SLIDE.extent(2))
    Image.fromarray(mask).save(path := tmp_path / "a.IFTA.mask.png")
    assert score(SLIDE, [CORTEX, *read_layers(path, slide=SLIDE)]).banff_ci == 2


@pytest.mark.parametrize(
    ("figure", "layers", "caveat"),
    [
        ("glomeruli", [("Glomeruli", "glomerulus"), ("", "sclerosed")], "sclerosed"),
        ("ifta_percent", [("Cortex", "cortex"), ("IFTA", "ifta"), ("", "avascular scar")], "scar"),
        ("tubules", [("Tubules", "tubule")], "the medulla counts too"),
    ],
)
def test_what_could_make_a_figure_wrong_makes_it_provisional(figure, layers, caveat):
    scores = score(SLIDE, [Layer(name, (band(0, 100, group),)) for name, group in layers])
    assert scores.is_provisional(figure)
    assert caveat in scores.status[figure]


def test_a_trusted_model_that_cannot_decide_on_a_glomerulus_gives_no_band():
    classes = "glomerulus", "sclerotic glomerulus"
    origin = Provenance("1", "m", classes, trusted=classes)
    for undecided, expected in ((False, "minimal"), (True, None)):
        shape = band(0, 50, "glomerulus", by_model=True, undecided=undecided)
        layer = Layer("Glomeruli", (shape,), origin, History(1))
        assert score(SLIDE, [layer]).glomerulosclerosis_band == expected


def test_a_region_is_never_called_inadequate(segmenter, biopsy_slide):
    upper = as_reviewed("a", segmenter.segment(biopsy_slide, [0, 0, 1200, 1570]), ["all"])
    assert score(biopsy_slide, upper).adequacy is None


def test_a_scale_from_the_objective_is_flagged():
    slide = replace(SLIDE, scale=Scale(2, "estimated from the objective"))
    assert any("estimates" in flag for flag in score(slide, [CORTEX]).flags)


def test_a_scarred_vessel_leaves_glomeruli_and_ifta_graded():
    own = [Layer("Glomeruli", (band(0, 50, "glomerulus"),)), Layer("IFTA", ()), CORTEX]
    vessels = Layer("", (band(100, 150, "arteriosclerosis"), band(200, 250, "intimal fibrosis")))
    scores = score(SLIDE, [*own, vessels])
    assert (scores.glomerulosclerosis_band, scores.banff_ci) == ("minimal", 0)
