"""The starter model, on synthetic tissue that it never trained on and on real tissue."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

import nephroloop
from nephroloop import Segmenter, open_slide
from nephroloop.annotations.classes import is_a
from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.errors import OptionError, SlideError
from nephroloop.models.model import load_model, new_model
from nephroloop.slides.box import Box
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import Slide
from nephroloop.synthetic.biopsy import draw_biopsy
from tests.helpers import DEFAULT_LAYERS, dice, filled, named, slide_of


@pytest.fixture(scope="module")
def section(data):
    return open_slide(data / "sections/train/aaa6a05cc.tif")


@pytest.fixture(scope="module")
def usual(section):
    return Segmenter(device="cpu", layers=DEFAULT_LAYERS[:3]).segment(section)


def test_the_front_door_scores_a_biopsy(biopsy, biopsy_path):
    slide = nephroloop.open_slide(biopsy_path)
    layers = nephroloop.segment(slide)
    scores, drawn = nephroloop.score(slide, layers), biopsy.layer("Glomeruli")
    assert scores.glomeruli == len(drawn.shapes)
    assert scores.globally_sclerotic == len(drawn.of("sclerotic glomerulus")) > 0
    assert dice(layers[0].shapes, drawn.shapes) > 0.88


def test_the_same_tissue_at_40x_and_20x_gives_the_same_glomeruli(segmenter, tmp_path):
    areas = []
    for um_per_px in (0.2527, 0.499):
        biopsy = draw_biopsy(3, cores=1, length_um=2500, um_per_px=um_per_px)
        (layer,) = segmenter.segment(open_slide(biopsy.save(tmp_path / f"{um_per_px}.tif")))
        areas.append(
            [s.area_um2 for s in sorted(layer.shapes, key=lambda s: s.geometry.centroid.x)]
        )
    assert len(areas[0]) == len(biopsy.layer("Glomeruli").shapes)
    assert sum(areas[0]) == pytest.approx(sum(areas[1]), rel=0.02)
    assert areas[0] == pytest.approx(areas[1], rel=0.03)


@pytest.mark.parametrize(
    "options", [{"window_um": 400}, {"window_um": 6000}, {"threads": 1}, {"device": "cpu-float"}]
)
def test_window_threads_and_precision_barely_change_the_result(options, usual, section):
    glomeruli, cortex, ifta = Segmenter(layers=DEFAULT_LAYERS[:3], **options).segment(section)[:3]
    assert len(usual[0].shapes) > 80
    assert dice(usual[0].shapes, glomeruli.shapes) >= 0.99
    assert dice(usual[1].of("cortex"), cortex.of("cortex")) >= 0.99
    # IFTA fades out, so its outline moves with the least change. Its share of the cortex holds.
    shares = [
        union_of(scar.shapes).area / union_of(own.of("cortex")).area
        for own, scar in ((cortex, ifta), usual[1:3])
    ]
    assert shares[0] == pytest.approx(shares[1], abs=0.005)


def test_a_fragment_of_a_third_of_a_millimetre_is_counted(segmenter, biopsy):
    centre = biopsy.layer("Glomeruli").of("glomerulus")[0].geometry.centroid
    fragment = rasterise([centre.buffer(150)], Box(0, 0, *biopsy.pixels.shape[1::-1]))
    pixels = np.where(fragment[..., None], biopsy.pixels, np.uint8(243))
    ((shape,),) = [layer.shapes for layer in segmenter.segment(slide_of(pixels, 1))]
    assert shape.geometry.contains(centre)


def test_a_region_keeps_whole_the_objects_centred_in_it(segmenter, biopsy_slide):
    (everything,) = segmenter.segment(biopsy_slide)
    x, y = everything.shapes[2].geometry.centroid.coords[0]
    corners = [0, 0, x + 20, 0, x + 20, y + 20, 0, 3000]
    region = shapely.Polygon(np.reshape(corners, (-1, 2)))
    (layer,) = segmenter.segment(biopsy_slide, corners)
    expected = [shape for shape in everything.shapes if region.contains(shape.geometry.centroid)]
    assert 0 < len(layer.shapes) == len(expected) < len(everything.shapes)
    assert dice(layer.shapes, expected) > 0.995


def test_a_huge_empty_slide_is_read_in_small_pieces_and_only_at_its_tissue(segmenter, biopsy):
    core, reads = slide_of(biopsy.pixels, 1), []

    class Huge:
        width = height = 100_000
        downsamples = (1, 4, 16, 64)

        def read(self, downsample, box):
            reads.append((downsample, box.width * box.height))
            shift = -80_000 // downsample
            return core.read(box.moved(shift, shift), downsample / 2)

    (layer,) = segmenter.segment(Slide("huge.svs", Huge(), Scale(0.5, "file")))
    assert len(layer.shapes) == len(biopsy.layer("Glomeruli").shapes)
    assert max(pixels for _, pixels in reads) < 2100**2
    assert sum(pixels for downsample, pixels in reads if downsample == 4) < 0.01 * 25_000**2


def test_a_thumbnail_is_not_taken_for_the_slide(segmenter):
    with pytest.raises(SlideError, match="thumbnail"):
        segmenter.segment(slide_of(filled(300, 300), 8))


def test_layers_match_whatever_their_case_and_an_unknown_one_is_named(biopsy_slide):
    assert [m.name for m in nephroloop.segment(biopsy_slide, layers=["GLOMERULI"])] == ["Glomeruli"]
    with pytest.raises(OptionError, match=r"'nerves'.*It has: Glomeruli"):
        Segmenter(layers=["nerves"])


def test_one_call_gives_the_default_layers_and_the_others_are_asked_for(biopsy_slide, proposals):
    assert [m.name for m in nephroloop.segment(biopsy_slide)] == DEFAULT_LAYERS
    assert [m.name for m in proposals[3:5]] == ["Glomerular components", "Tubules"]


@pytest.mark.parametrize(
    ("layer", "group", "least"),
    [("Cortex", "cortex", 0.95), ("IFTA", "ifta", 0.85), ("Glomerular components", "tuft", 0.8)],
)
def test_the_starter_finds_each_kind_of_area(layer, group, least, biopsy, proposals):
    assert dice(named(proposals, layer).of(group), biopsy.layer(layer).of(group)) > least


def test_each_tubule_is_one_object(biopsy, proposals):
    found, drawn = named(proposals, "Tubules").objects, biopsy.layer("Tubules").objects
    assert len(found) == pytest.approx(len(drawn), rel=0.1)
    areas = sum(shape.geometry.area for shape in found)
    assert union_of(found).area == pytest.approx(areas, rel=0.001)


@pytest.mark.parametrize("kind", ["proximal tubule", "distal tubule", "atrophic tubule"])
def test_the_starter_tells_the_kinds_of_tubule_apart(kind, biopsy, proposals):
    def area_of(layer):
        return [shape for shape in layer.objects if is_a(shape.group, kind)]

    assert dice(area_of(named(proposals, "Tubules")), area_of(biopsy.layer("Tubules"))) > 0.8


def test_a_layer_stays_inside_the_one_that_it_belongs_to(proposals):
    glomeruli, cortex, ifta, parts, *_ = proposals
    for inner, outer in ((ifta.objects, cortex.of("cortex")), (parts.objects, glomeruli.objects)):
        assert union_of(outer).buffer(0.2).contains(union_of(inner))


def test_components_and_ifta_follow_the_corrected_glomeruli_and_cortex(biopsy, biopsy_slide):
    kept = biopsy.layer("Glomeruli").of("glomerulus")[0]
    upper = Shape(shapely.box(0, 0, 4000, 1570), "cortex")
    current = [Layer("Glomeruli", (kept,)), Layer("Cortex", (upper,))]
    ifta, parts = Segmenter(layers=["IFTA", "components"]).segment(biopsy_slide, current=current)
    assert kept.geometry.buffer(0.2).contains(union_of(parts.objects))
    assert parts.of("tuft")
    assert upper.geometry.contains(union_of(ifta.objects))


def test_a_coarse_model_picks_the_windows_and_loses_nothing(segmenter, biopsy_slide, monkeypatch):
    whole, pixels, read = segmenter.segment(biopsy_slide), [], Slide.read

    def counted(slide, box, um_per_px):
        pixels.append(box.width * box.height * (um_per_px == layer.card.um_per_px))
        return read(slide, box, um_per_px)

    layer = load_model().layers[0]
    coarse = new_model("c", [replace(layer, card=replace(layer.card, um_per_px=4))], None)
    monkeypatch.setattr(Slide, "read", counted)
    options = {"layers": ["Glomeruli"], "coarse_model": coarse, "window_um": 1000}
    assert dice(nephroloop.segment(biopsy_slide, **options)[0].shapes, whole[0].shapes) > 0.98
    picked, pixels[:] = sum(pixels), []
    nephroloop.segment(biopsy_slide, **options | {"coarse_model": None})
    assert picked < sum(pixels)


def test_real_pas_is_familiar_and_blur_silver_and_skin_are_flagged(data, section):
    def flags(slide):
        return " ".join(nephroloop.score(slide, nephroloop.segment(slide)).flags)

    pixels = section.read(Box(500, 2600, 1300, 3400), section.um_per_px)
    assert "Check" not in flags(slide_of(pixels, 2.6))
    assert "out of focus" in flags(slide_of(cv2.GaussianBlur(pixels, (0, 0), 2.5), 2.6))
    assert "its stain" in flags(open_slide(data / "structures/capsule/silver_90_0.jpg", 2))
    assert "Check" in flags(open_slide(data / "formats/slides/CMU-1-Small-Region.svs"))


def test_a_default_layer_that_needs_finer_pixels_is_left_out_unless_it_is_alone(caplog):
    glomeruli, parts = load_model().select(["Glomeruli", "components"])
    model = new_model(
        "m", [glomeruli, replace(parts, card=replace(parts.card, by_default=True))], None
    )
    slide = draw_biopsy(1, cores=1, length_um=1000, um_per_px=4).slide
    assert [layer.name for layer in Segmenter(model=model).segment(slide)] == ["Glomeruli"]
    assert "too large for Glomerular components" in caplog.text
    with pytest.raises(SlideError, match="needs 3 µm"):
        Segmenter(model=model, layers=["components"]).segment(slide)


def test_a_card_may_accept_coarser_pixels_than_twice_its_own(biopsy_slide):
    tubules = Segmenter(layers=["Tubules"])
    assert 2 * tubules.cards[0].um_per_px < 2.9
    assert tubules.segment(slide_of(biopsy_slide.to_array(2.9), 2.9))[0].objects
    with pytest.raises(SlideError, match="needs 3 µm or finer"):
        tubules.segment(slide_of(biopsy_slide.to_array(3.2), 3.2))
