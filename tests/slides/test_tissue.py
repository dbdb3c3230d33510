import cv2
import numpy as np
import pytest

from nephroloop import open_slide
from nephroloop.annotations.geometry import tissue_outline
from nephroloop.errors import SlideError
from nephroloop.synthetic.artefacts import PENS
from nephroloop.synthetic.biopsy import draw_biopsy
from tests.helpers import filled, found_mm2, slide_of


@pytest.fixture(scope="module")
def cores():
    return draw_biopsy(2, length_um=3000, um_per_px=2)


def area_mm2(biopsy):
    return sum(s.geometry.area for s in biopsy.layer("Cortex").shapes) * biopsy.um_per_px**2 / 1e6


@pytest.mark.parametrize("depth", [0.2, 1, 3])
@pytest.mark.parametrize("pen", PENS)
def test_three_cores_of_any_depth_and_a_pen_mark_are_three_cores(pen, depth, cores):
    pixels = (243 * (cores.pixels / 243).clip(max=1) ** depth).astype(np.uint8)
    pixels = np.pad(pixels, ((0, 0), (0, 500), (0, 0)), mode="edge")
    cv2.ellipse(pixels, (1950, 1100), (300, 800), 0, -80, 80, PENS[pen], 120)
    noisy = pixels + np.random.default_rng(0).normal(0, 3, pixels.shape)
    tissue = slide_of(noisy.clip(0, 255).astype(np.uint8), 2).tissue
    assert cv2.connectedComponents(tissue.mask.view(np.uint8))[0] == 1 + 3
    assert found_mm2(tissue) == pytest.approx(area_mm2(cores), rel=0.05)


def test_a_pen_mark_that_touches_a_core_is_not_added_to_it(cores):
    pixels = cores.pixels.copy()
    cv2.line(pixels, (150, 50), (150, 2200), PENS["green"], 200)
    cv2.line(pixels, (150, 450), (330, 450), PENS["green"], 100)
    assert found_mm2(slide_of(pixels, 2).tissue) == pytest.approx(area_mm2(cores), rel=0.05)


@pytest.mark.parametrize("tint", [(1, 1, 1), (0.95, 0.88, 0.95), (0.85, 0.85, 0.78)])
def test_black_borders_unscanned_tiles_and_tinted_glass_are_not_tissue(tint, cores):
    pixels = (cores.pixels * tint).astype(np.uint8)
    pixels[:90], pixels[:, :120], pixels[-100:] = 0, 0, 255
    tissue = slide_of(pixels, 2).tissue
    assert cv2.connectedComponents(tissue.mask.view(np.uint8))[0] == 1 + 3
    assert found_mm2(tissue) == pytest.approx(area_mm2(cores), rel=0.05)


@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 0, 0), (236, 228, 235)])
def test_a_blank_slide_has_no_tissue(colour):
    assert found_mm2(slide_of(filled(900, 700, colour), 2).tissue) == 0


def test_every_labelled_glomerulus_of_the_real_training_set_is_in_tissue(data):
    from nephroloop.datasets.labelled_slides import find_labelled_slides

    examples = [
        e for e in find_labelled_slides(data / "manifest.csv") if e.split == "train" and e.um_per_px
    ]
    inside = []
    for example in examples:
        slide = open_slide(example.image, example.um_per_px)
        step = slide.um_per_px / slide.tissue.um_per_px
        for shape in example.truth(slide, "Glomeruli", example.layers(slide, ())).objects:
            centre = shape.geometry.centroid
            inside.append(slide.tissue.mask[int(centre.y * step), int(centre.x * step)])
    assert len(inside) > 1500
    assert np.mean(inside) > 0.998


def field_with_glass(cores, glass_share):
    """A square of cortex 500 µm wide, whose upper left corner is cut away to bare glass."""
    inner = cores.layer("Cortex").shapes[0].geometry.buffer(-130).representative_point()
    x, y = round(inner.x) - 125, round(inner.y) - 125
    pixels = cores.pixels[y : y + 250, x : x + 250].copy()
    is_glass = np.indices((250, 250)).sum(0) < 250 * np.sqrt(2 * glass_share)
    pixels[is_glass] = 243
    return pixels, is_glass


def in_light(pixels, lamp, fall):
    """As a camera sees it under a lamp of that colour, which is `fall` dimmer in the corners."""
    y, x = np.indices(pixels.shape[:2]) / np.reshape(pixels.shape[:2], (2, 1, 1))
    light = 1 - 2 * fall * ((x - 0.45) ** 2 + (y - 0.5) ** 2)
    noise = np.random.default_rng(0).normal(0, 1, pixels.shape)
    return (pixels * light[..., None] * lamp + noise).clip(0, 255).astype(np.uint8)


LIGHTS = {
    "even": ((1, 1, 1), 0),
    "dim": ((0.45, 0.45, 0.45), 0),
    "halogen": ((1, 0.88, 0.62), 0.2),
    "blue and vignetted": ((0.7, 0.74, 0.82), 0.4),
}


@pytest.mark.parametrize("glass_share", [0, 0.08, 0.4])
@pytest.mark.parametrize("light", LIGHTS)
def test_glass_in_a_photo_is_not_tissue(light, glass_share, cores):
    pixels, is_glass = field_with_glass(cores, glass_share)
    tissue = slide_of(in_light(pixels, *LIGHTS[light]), 2).tissue
    assert tissue.mask.mean() == pytest.approx(1 - is_glass.mean(), abs=0.025)


@pytest.mark.parametrize("light", LIGHTS)
def test_whole_cores_keep_their_area_in_any_light(light, cores):
    tissue = slide_of(in_light(cores.pixels, *LIGHTS[light]), 2).tissue
    assert found_mm2(tissue) == pytest.approx(area_mm2(cores), rel=0.05)


def test_deep_blue_trichrome_is_not_taken_for_ink(cores):
    density = 1 - cores.pixels[..., 1:2] / 243
    pixels = (243 * (1 - density.clip(0) ** 0.6 * [1, 0.75, 0.2])).astype(np.uint8)
    assert found_mm2(slide_of(pixels, 2).tissue) == pytest.approx(area_mm2(cores), rel=0.05)


def test_the_outline_of_a_round_piece_has_no_steps():
    pixels = filled(2000, 2000, (243, 243, 243))
    cv2.circle(pixels, (1000, 1000), 600, (200, 130, 190), -1)
    outline = tissue_outline(slide_of(pixels, 2))
    assert outline.length / outline.convex_hull.length < 1.005


FLUORESCENCE = {
    "green": lambda signal: signal * [0, 1.5, 0],
    "green and blue": lambda signal: np.dstack([0 * signal, signal, signal**2 / 150]) + 12,
    "grey": lambda signal: signal * [1.5, 1.5, 1.5],
    "faint": lambda signal: signal * [0, 0.2, 0.05],
}


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("dye", FLUORESCENCE)
def test_fluorescence_is_refused_by_name(dye, whole, cores):
    pixels = cores.pixels if whole else field_with_glass(cores, 0.3)[0]
    signal = (243.0 - pixels[..., 1:2]).clip(0)
    slide = slide_of(FLUORESCENCE[dye](signal).clip(0, 255).astype(np.uint8), 2)
    with pytest.raises(SlideError, match="fluorescence"):
        assert slide.tissue


@pytest.mark.parametrize("glass_share", [0, 0.3])
def test_a_photo_through_an_eyepiece_is_not_fluorescence(glass_share, cores):
    pixels, is_glass = field_with_glass(cores, glass_share)
    is_seen = np.hypot(*(np.indices(is_glass.shape) - 125)) < 120
    tissue = slide_of(np.pad(pixels * is_seen[..., None], ((60, 60), (60, 60), (0, 0))), 2).tissue
    assert found_mm2(tissue) == pytest.approx((is_seen & ~is_glass).sum() * 4e-6, rel=0.2)
