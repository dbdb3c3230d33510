from dataclasses import replace

import numpy as np
import pytest

from nephroloop import measure, open_slide, score, write_results
from nephroloop.archive.metadata import with_metadata
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.slides.scale import Scale
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import STAIN_COLOURS, Look
from tests.helpers import filled, slide_of


def misstated(slide, factor):
    return replace(slide, scale=Scale(slide.um_per_px * factor, "given"))


@pytest.fixture(params=["synthetic", "real"])
def slide(request):
    if request.param == "synthetic":
        return request.getfixturevalue("biopsy_slide")
    return open_slide(min(request.getfixturevalue("data").glob("sections/test/*.tif")))


def test_a_right_scale_is_not_flagged(slide):
    assert slide.scale_mismatch == ""


@pytest.mark.parametrize("factor", [0.25, 0.5, 2, 4])
def test_a_scale_that_is_twice_off_or_more_is_flagged(factor, slide):
    wrong = misstated(slide, factor)
    assert f"scale of {wrong.um_per_px:.3g} µm/px" in wrong.scale_mismatch
    assert wrong.texture.size_ratio == pytest.approx(factor, rel=0.3)


@pytest.mark.parametrize("side", [20, 900])
def test_tissue_with_no_structure_has_no_stain_and_no_doubt(side):
    slide = slide_of(filled(side, side), 2)
    assert (slide.stain, slide.scale_mismatch) == ("other", "")


@pytest.mark.parametrize(
    ("name", "stain"), [("he", "H&E"), ("pas", "PAS"), ("silver", "silver"), ("trichrome",) * 2]
)
def test_each_stain_is_recognised_in_four_real_biopsies(name, stain, data):
    found = [open_slide(path, 0.59).stain for path in data.glob(f"biopsy-stains/case??-{name}.jpg")]
    assert found == [stain] * 4


def core_in(stain, scar_share):
    look = Look(STAIN_COLOURS[stain])
    return draw_biopsy(3, cores=1, length_um=1200, um_per_px=1, scar_share=scar_share, look=look)


@pytest.mark.parametrize("scar_share", [0, 0.95])
@pytest.mark.parametrize("stain", ["PAS", "H&E", "trichrome"])
def test_scar_does_not_change_the_stain(stain, scar_share):
    assert core_in(stain, scar_share).slide.stain == stain


@pytest.mark.parametrize(("name", "blue_depth", "stain"), [("he", 0.6, "H&E"), ("pas", 1.4, "PAS")])
def test_pas_and_he_are_told_apart_in_each_others_colours(name, blue_depth, stain, data):
    slide = open_slide(data / f"biopsy-stains/case04-{name}.jpg", 0.59)
    pixels = 255 * (slide.read(slide.extent(1), 1) / 255) ** [1, 1, blue_depth]
    assert slide_of(pixels.astype(np.uint8), 1).stain == stain


def test_pas_is_recognised_in_a_coarse_jpeg(tmp_path):
    path = draw_biopsy(2, cores=1, length_um=1500, um_per_px=2).save(tmp_path / "coarse.tif")
    assert open_slide(path).stain == "PAS"


def test_membranes_that_are_not_pink_are_neither_pas_nor_he():
    assert core_in("silver", 0.3).slide.stain in ("silver", "other")


def test_a_grey_picture_is_of_no_known_stain(biopsy):
    assert slide_of(np.repeat(biopsy.pixels[..., 1:2], 3, axis=2), 1).stain == "other"


def test_a_given_stain_overrules_and_leaves_the_slide_as_it_was(biopsy_slide):
    assert biopsy_slide.with_stain("silver").stain == "silver"
    assert biopsy_slide.with_stain("unset").stain == biopsy_slide.stain == "PAS"


@pytest.mark.parametrize(
    ("text", "stain"),
    [
        ("h & e", "H&E"),
        ("Haematoxylin and eosin", "H&E"),
        ("Periodic acid-Schiff", "PAS"),
        ("PAS-methenamine", "silver"),
        ("Masson's", "trichrome"),
        ("Congo red, passed", "other"),
    ],
)
def test_stain_metadata_in_a_labs_own_words_overrules(text, stain):
    folder = {"meta": {"stain": "PAS"}}
    assert with_metadata(ScoreOptions(), {"meta": {"Stain": text}}, folder).stain == stain


def test_a_given_stain_is_remembered_until_auto_is_given(biopsy, biopsy_slide, tmp_path):
    def stain_after(**options):
        results = write_results(biopsy_slide, [biopsy.layer("Glomeruli")], tmp_path, **options)
        stain, source = results.scores.stain, results.scores.stain_source
        assert f"Stain: {stain} ({source})" in results.report.read_text()
        return stain, source

    assert stain_after(stain="silver") == stain_after() == ("silver", "given")
    assert stain_after(stain="auto") == ("PAS", "recognised")


def test_a_wrong_scale_flags_the_scores_and_each_measured_row_even_if_reviewed(
    biopsy, biopsy_slide
):
    slide = misstated(biopsy_slide, 0.25)
    layers = [replace(layer := biopsy.layer("Glomeruli"), shapes=layer.shapes[:2])]
    (flag,) = (flag for flag in score(slide, layers).flags if "scale" in flag)
    assert [flag in row["flags"] for row in measure(slide, layers)] == [True, True]
