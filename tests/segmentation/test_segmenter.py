"""The starter model, on synthetic tissue that it never trained on and on real tissue."""

import numpy as np
import pytest
import shapely

import nephroloop
from nephroloop import Segmenter, open_slide
from nephroloop.annotations.geometry import rasterise
from nephroloop.errors import OptionError, SlideError
from nephroloop.slides.box import Box
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import Slide
from nephroloop.synthetic.biopsy import draw_biopsy
from tests.helpers import dice, filled, slide_of


@pytest.fixture(scope="module")
def section(data):
    return open_slide(data / "sections/train/aaa6a05cc.tif")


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
def test_window_threads_and_precision_barely_change_the_result(options, segmenter, section):
    (usual,), (other,) = segmenter.segment(section), Segmenter(**options).segment(section)
    assert len(usual.shapes) > 80
    assert dice(usual.shapes, other.shapes) >= 0.99


@pytest.mark.gpu
def test_the_gpu_is_chosen_and_agrees_with_the_cpu(segmenter, biopsy_slide):
    on_gpu = Segmenter()
    assert on_gpu.device.startswith("GPU")
    (first,), (second,) = on_gpu.segment(biopsy_slide), segmenter.segment(biopsy_slide)
    assert dice(first.shapes, second.shapes) >= 0.99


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
