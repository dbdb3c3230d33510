from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import shapely

from nephroloop import Segmenter, open_slide, read_layers, score, write_layers
from nephroloop.annotations.classes import NUCLEI_BANDS
from nephroloop.annotations.geometry import rasterise, tissue_outline
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.scoring.collagen import disagreement
from nephroloop.segmentation.heat_map import heat_map
from nephroloop.segmentation.interstitium import Tubulointerstitium
from nephroloop.slides.box import Box
from nephroloop.slides.nuclei import NucleusFinder
from nephroloop.synthetic.artefacts import PENS, with_pen
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import STAIN_COLOURS, Look
from nephroloop.workflows.folder_store import FolderStore
from nephroloop.workflows.report import rescore
from nephroloop.workflows.segment import segment_slide
from tests.helpers import filled, named, slide_of

ASKED = Layer("Inflammation", ())
RED, BLUE, GREEN = (190, 70, 100), (90, 130, 200), (90, 160, 150)


@cache
def core(stain="PAS", scar_share=0.35):
    look = Look(STAIN_COLOURS[stain])
    return draw_biopsy(7, cores=1, length_um=1500, um_per_px=1, scar_share=scar_share, look=look)


def exact_per_mm2(biopsy, area):
    others = [s for m in biopsy.layers if m.name in ("Glomeruli", "Arteries") for s in m.objects]
    area -= union_of(others)
    return shapely.contains_xy(area, biopsy.interstitial_nuclei).sum() / area.area * 1e6


@pytest.mark.parametrize("stain", ["PAS", "H&E", "trichrome"])
def test_interstitial_nuclei_are_within_a_tenth_of_the_exact_count(stain):
    biopsy = core(stain)
    scores = score(biopsy.slide, [*biopsy.layers, ASKED], stain=stain)
    exact = exact_per_mm2(biopsy, union_of(biopsy.layer("Cortex").of("cortex")))
    assert scores.interstitial_nuclei_per_mm2 == pytest.approx(exact, rel=0.1)


def test_scarred_and_unscarred_cortex_each_have_their_figure():
    biopsy = core()
    scores = score(biopsy.slide, [*biopsy.layers, ASKED])
    cortex, scar = union_of(biopsy.layer("Cortex").of("cortex")), union_of(biopsy.layer("IFTA"))
    exact = exact_per_mm2(biopsy, cortex & scar)
    assert scores.scarred_nuclei_per_mm2 == pytest.approx(exact, rel=0.1)
    # Between healthy tubules most drawn nuclei are half covered, so they have no exact count.
    assert 0 < scores.unscarred_nuclei_per_mm2 < exact / 5


def test_no_nucleus_is_found_twice_or_lost_at_a_blocks_edge():
    finder, whole = NucleusFinder.of(core().slide), Box(500, 500, 800, 800)
    parts = [finder.find(block) + block[:2] for block in whole.blocks(100)]
    at_once = (finder.find(whole) + whole[:2]).tolist()
    assert sorted(np.vstack(parts).tolist()) == sorted(at_once) != []


def test_a_pen_mark_elsewhere_does_not_change_what_counts_as_a_nucleus():
    biopsy, field = core(), Box(900, 500, 1300, 900)
    mask = rasterise([shapely.box(500, 0, 700, 2000)], biopsy.slide.extent(1))
    marked = slide_of(with_pen(biopsy.pixels, mask, (120, 170, 230)), 1).with_stain("PAS")
    clean, beside = (len(NucleusFinder.of(slide).find(field)) for slide in (biopsy.slide, marked))
    assert beside == pytest.approx(clean, rel=0.03)
    assert clean > 200


@pytest.mark.parametrize(
    ("stain", "um_per_px", "without", "reason"),
    [
        ("PAS", 1, "Inflammation", "not asked"),
        ("PAS", 1, "Tubules", "no Tubules layer"),
        ("silver", 1, "", "this stain is silver"),
        ("PAS", 2, "", "1.5 µm or finer"),
    ],
)
def test_nuclei_that_cannot_be_counted_have_a_reason(stain, um_per_px, without, reason):
    layers = [layer for layer in (*core().layers, ASKED) if layer.name != without]
    scores = score(slide_of(core().pixels, um_per_px), layers, stain=stain)
    assert scores.interstitial_nuclei_per_mm2 is None
    assert reason in scores.status["interstitial_nuclei_per_mm2"]


@pytest.mark.parametrize("per_mm2", [1000, 3000, 7000, 20_000])
def test_the_heat_map_gives_an_even_density_its_band_up_to_the_edge(per_mm2):
    square, steps = shapely.box(0, 0, 1000, 1000), np.arange(0, 1000, 1000 / per_mm2**0.5)
    tissue = Tubulointerstitium(slide_of(filled(500, 500), 1), square, [])
    shapes = heat_map(tissue, [np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)])
    bands = [name for name, least in NUCLEI_BANDS.items() if least < per_mm2][-1:]
    right = union_of(shape for shape in shapes if shape.group in bands)
    assert right.area / square.area == pytest.approx(len(bands), abs=0.05)
    assert (union_of(shapes) - right).area < 0.05 * square.area


@pytest.fixture(scope="module")
def segmented(tmp_path_factory):
    store = FolderStore(core().slide, tmp_path_factory.mktemp("out"))
    segment_slide(store, Segmenter(device="cpu", layers=["inflammation"]), ScoreOptions())
    return store


def reopened(store):
    return FolderStore(slide_of(core().pixels, 1, store.name), store.path.parent)


def test_asking_for_inflammation_gives_its_figures_and_a_heat_map_over_the_scar(segmented):
    heat, scar = union_of(named(segmented.layers(), "Inflammation")), union_of(core().layer("IFTA"))
    assert (heat & scar).area > 0.7 * max(heat.area, scar.area)
    assert segmented.scores()["status"]["interstitial_nuclei_per_mm2"].startswith("provisional")
    assert b"interstitial_nuclei_per_mm2" in segmented.read_file("scores.csv")
    assert b'class="band"' in segmented.read_file("report.html")


def test_scoring_again_takes_the_stored_nuclei(segmented, monkeypatch):
    before = segmented.scores()["interstitial_nuclei_per_mm2"]
    monkeypatch.delattr(NucleusFinder, "of")
    assert rescore(reopened(segmented)).scores.interstitial_nuclei_per_mm2 == before


@pytest.mark.parametrize("kept", [0, 3, 500])
def test_damaged_stored_nuclei_are_found_anew(kept, segmented):
    before, stored = segmented.scores(), segmented.read_file("nuclei.npz")
    segmented.save_file("nuclei.npz", stored[:kept])
    scores = rescore(reopened(segmented)).scores
    assert scores.interstitial_nuclei_per_mm2 == before["interstitial_nuclei_per_mm2"]
    assert len(segmented.read_file("nuclei.npz")) == len(stored)


def test_an_exported_heat_map_holds_back_no_figure(segmented, tmp_path):
    write_layers(tmp_path / "heat.geojson", [named(segmented.layers(), "Inflammation")])
    scores = score(core().slide, [*core().layers, *read_layers(tmp_path / "heat.geojson")])
    assert not scores.is_provisional("ifta_percent")
    assert not any("Unmapped" in flag for flag in scores.flags)


def stripes(collagen, depth=1):
    """A square of cortex, of which 30% is collagen and 20% lumen."""
    row = np.repeat([collagen, RED, (245, 245, 245)], [12, 20, 8], axis=0)
    pixels = 245 * (np.tile(row, (600, 15, 1)) / 245) ** depth
    return pixels.astype(np.uint8)


def collagen_of(pixels, *shapes):
    layers = [Layer("Cortex", (Shape(shapely.box(0, 0, 600, 600), "cortex"),))]
    layers += [Layer(name, (shape,)) for name, shape in shapes]
    layers += [Layer("Glomeruli", ())] * ("Glomeruli" not in dict(shapes))
    return score(slide_of(pixels, 2), layers, stain="trichrome")


@pytest.mark.parametrize("depth", [0.5, 1, 2])
@pytest.mark.parametrize("dye", [BLUE, GREEN])
def test_collagen_is_the_stained_share_in_either_dye_at_any_depth(dye, depth):
    assert collagen_of(stripes(dye, depth)).collagen_percent == pytest.approx(30, abs=1)


@pytest.mark.parametrize(
    ("layer", "group", "colour"),
    [
        ("Glomeruli", "glomerulus", BLUE),
        ("Arteries", "artery", BLUE),
        ("Artefacts", "pen", PENS["blue"]),
    ],
)
def test_collagen_leaves_out_glomeruli_vessels_and_artefacts(layer, group, colour):
    pixels, shape = stripes(BLUE), Shape(shapely.box(200, 200, 400, 400), group)
    pixels[200:400, 200:400] = colour
    assert collagen_of(pixels, (layer, shape)).collagen_percent == pytest.approx(30, abs=1)


def test_a_trichrome_with_no_blue_gives_no_collagen():
    assert "both dyes" in collagen_of(stripes(RED)).status["collagen_percent"]


def test_other_stains_give_no_collagen():
    assert "not trichrome" in score(core().slide, core().layers).status["collagen_percent"]


@pytest.mark.parametrize("scar_share", [0, 0.9])
def test_collagen_flags_an_ifta_that_is_far_off_and_no_other(scar_share):
    biopsy = core("trichrome", scar_share)
    wrong = () if scar_share else (Shape(tissue_outline(biopsy.slide), "ifta"),)
    others = [layer for layer in biopsy.layers if layer.name != "IFTA"]
    right = [layer for layer in biopsy.layers if layer.name == "IFTA"] or [Layer("IFTA", ())]
    flags = [
        any("disagree" in flag for flag in score(biopsy.slide, others + ifta).flags)
        for ifta in (right, [replace(right[0], shapes=wrong)])
    ]
    assert flags == [False, True]


def test_nothing_disagrees_with_a_missing_figure():
    assert disagreement(None, 80) == disagreement(80, None) == ""


def test_the_least_and_most_scarred_real_biopsies_have_the_least_and_most_collagen(data):
    def share(path):
        slide = open_slide(path, 0.59)
        return Tubulointerstitium(slide, tissue_outline(slide), []).collagen_share()

    least, *_, most = sorted(data.glob("biopsy-stains/case??-trichrome.jpg"), key=share)
    assert (least.name[:6], most.name[:6]) == ("case04", "case02")
