from dataclasses import replace

import numpy as np
import pytest
import shapely

from nephroloop import Segmenter, open_slide, score
from nephroloop.annotations.corrections.rerun import with_proposals
from nephroloop.annotations.corrections.review import as_reviewed
from nephroloop.annotations.geometry import rasterise, tissue_outline
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.segmentation.artefacts import find_artefacts
from nephroloop.slides.box import Box
from nephroloop.synthetic import artefacts
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import STAIN_COLOURS, Look
from nephroloop.workflows.folder_store import FolderStore
from nephroloop.workflows.retrain import training_examples
from nephroloop.workflows.segment import segment_slide
from tests.helpers import filled, named, slide_of

DRAW = {
    "fold": (25, lambda pixels, mask: artefacts.with_fold(pixels, mask, 2)),
    "blood": (100, lambda pixels, mask: artefacts.with_blood(pixels, mask, 2)),
    "blur": (160, lambda pixels, mask: artefacts.with_blur(pixels, mask, 3)),
}


@pytest.fixture(scope="module")
def core():
    return draw_biopsy(2, cores=1, length_um=3000, um_per_px=2, look=Look(STAIN_COLOURS["H&E"]))


@pytest.fixture(scope="module")
def default_segmenter():
    return Segmenter(device="cpu")


def across(core, half_width, on_glass=False):
    """A band across the middle of the core, and its mask."""
    tissue, (height, width) = tissue_outline(core.slide), core.pixels.shape[:2]
    band = shapely.box(width / 2 - half_width, 10, width / 2 + half_width, height - 10)
    band = band if on_glass else band & tissue
    return band & tissue, rasterise([band], Box(0, 0, width, height))


@pytest.fixture(scope="module")
def blurred(core):
    half_width, draw = DRAW["blur"]
    return slide_of(draw(core.pixels, across(core, half_width)[1]), 2)


@pytest.mark.parametrize("kind", DRAW)
def test_a_drawn_artefact_is_found_and_named(kind, core):
    half_width, draw = DRAW[kind]
    band, mask = across(core, half_width)
    shapes = find_artefacts(slide_of(draw(core.pixels, mask), 2))
    assert {shape.group for shape in shapes} == {kind}
    assert (union_of(shapes) & band).area / (union_of(shapes) | band).area > 0.7


@pytest.mark.parametrize("pen", artefacts.PENS)
def test_a_stroke_across_a_core_is_shown_and_neither_adds_nor_hides_other_tissue(pen, core):
    band, mask = across(core, 90, on_glass=True)
    slide = slide_of(artefacts.with_pen(core.pixels, mask, artefacts.PENS[pen]), 2)
    shapes, clean = find_artefacts(slide), tissue_outline(core.slide) - band
    assert {shape.group for shape in shapes} == {"pen"}
    assert ((tissue_outline(slide) - union_of(shapes)) ^ clean).area < 0.05 * clean.area


@pytest.mark.parametrize("stain", STAIN_COLOURS)
def test_clean_scarred_tissue_with_casts_has_none(stain):
    look = Look(STAIN_COLOURS[stain], cast_share=0.1)
    biopsy = draw_biopsy(5, cores=1, length_um=2500, scar_share=0.5, um_per_px=2, look=look)
    assert find_artefacts(biopsy.slide) == ()


def test_a_slide_that_is_soft_all_over_loses_no_tissue(core):
    everywhere = np.ones(core.pixels.shape[:2], bool)
    assert find_artefacts(slide_of(artefacts.with_blur(core.pixels, everywhere, 3), 2)) == ()


def test_a_photos_dark_margin_is_no_fold(core):
    field = core.pixels[350:650, 500:900]
    light = np.interp(np.arange(400), [0, 330, 400], [1, 1, 0.4])
    assert find_artefacts(slide_of((field * light[:, None]).astype(np.uint8), 2)) == ()


def test_a_dark_stripe_in_silver_is_taken_for_scar_and_no_fold(core):
    slide = slide_of(artefacts.with_fold(core.pixels, across(core, 25)[1], 2), 2)
    assert find_artefacts(slide.with_stain("silver")) == ()


def test_a_black_border_is_no_pen_mark(core):
    assert find_artefacts(slide_of(np.pad(core.pixels, ((150, 0), (0, 0), (0, 0))), 2)) == ()


@pytest.mark.parametrize("colour", [(200, 120, 190), (255, 255, 255), (0, 0, 0)])
@pytest.mark.parametrize("side", [8, 600])
def test_a_picture_of_one_colour_has_none(side, colour):
    assert find_artefacts(slide_of(filled(side, side, colour), 2)) == ()


def test_real_needle_biopsies_in_every_stain_lose_no_tissue(data):
    paths = sorted(data.glob("biopsy-stains/case??-*.jpg"))
    assert len(paths) == 28
    assert [path.name for path in paths if find_artefacts(open_slide(path, 0.59))] == []


def test_an_artefact_leaves_both_the_cortex_and_its_ifta():
    square = Shape(shapely.box(0, 0, 500, 500), "cortex")
    glomeruli = (Shape(shapely.Point(x, 250).buffer(30), "glomerulus") for x in (50, 400))
    layers = [
        Layer("Cortex", (square,)),
        Layer("IFTA", (Shape(shapely.box(0, 0, 200, 500), "ifta"),)),
        Layer("Glomeruli", tuple(glomeruli)),
        Layer("Artefacts", (Shape(shapely.box(0, 0, 100, 500), "fold"),)),
    ]
    scores = score(slide_of(filled(500, 500), 2), layers)
    assert (scores.cortex_mm2, scores.ifta_percent) == (0.8, 25)
    assert (scores.glomeruli, scores.glomeruli_per_mm2) == (2, 1.25)
    assert (scores.artefact_percent, scores.artefact_mm2) == (20, {"fold": 0.2})
    assert any("Artefacts cover 20%" in flag for flag in scores.flags)


def test_a_clean_slide_gets_no_layer(core, default_segmenter):
    layers = default_segmenter.segment(core.slide)
    assert "Artefacts" not in [layer.name for layer in layers]
    assert score(core.slide, layers).artefact_percent == 0


def test_asking_for_one_layer_gives_that_one_alone(blurred):
    assert len(Segmenter(device="cpu", layers=["Cortex"]).segment(blurred)) == 1


def test_corrections_outlast_another_segment(blurred, default_segmenter):
    first = default_segmenter.segment(blurred)
    proposed, drawn = named(first, "Artefacts"), Shape(shapely.box(200, 200, 400, 600), "fold")
    assert score(blurred, first).is_provisional("artefact_percent")
    history = replace(proposed.history, rejected=proposed.shapes)
    current = [replace(proposed, shapes=(drawn,), history=history)]
    again = with_proposals(current, default_segmenter.segment(blurred, current=current))
    assert named(again, "Artefacts").shapes == (drawn,)


def test_nothing_new_is_taken_out_of_a_reviewed_cortex(blurred, default_segmenter):
    current = as_reviewed("", [named(default_segmenter.segment(blurred), "Cortex")], ["Cortex"])
    layers = default_segmenter.segment(blurred, current=current)
    assert "Artefacts" not in [layer.name for layer in layers]


def test_they_are_stored_and_reported_but_never_learned(blurred, default_segmenter, tmp_path):
    store = FolderStore(blurred, tmp_path)
    segment_slide(store, default_segmenter, ScoreOptions())
    assert b"Found by rule" in store.read_file("report.html")
    assert b"artefact_mm2_blur" in store.read_file("scores.csv")
    store.mark_reviewed(["Artefacts", "Cortex"])
    assert list(training_examples([FolderStore(blurred, tmp_path)])) == ["Cortex"]
