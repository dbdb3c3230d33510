"""The path from probabilities to shapes, with a network that reads them off the picture."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from nephroloop.annotations.geometry import ellipse, rasterise, tissue_outline
from nephroloop.models.card import LayerCard, LayerKind, Thresholds
from nephroloop.segmentation.tiled_inference import TiledInference
from nephroloop.segmentation.windows import plan_windows
from nephroloop.segmentation.worker_pool import WorkerPool
from nephroloop.slides.box import Box
from nephroloop.slides.tissue import Tissue
from tests.helpers import filled, slide_of

CARD = LayerCard(
    "Glomeruli", ("glomerulus", "sclerotic glomerulus"), 3, "", "", 1500, LayerKind.INSTANCES
)
REGIONS = replace(CARD, kind=LayerKind.SEMANTIC_REGIONS, smoothing_um=6)
TOUCHING = replace(CARD, kind=LayerKind.TOUCHING_INSTANCES, gap_um=4.5, min_area_um2=100)
TISSUE, NORMAL, SCLEROTIC = (200, 120, 200), (100, 120, 200), (200, 20, 200)


class ColourReader:
    def predict(self, pixels):
        shortfall = (np.array(TISSUE[:2]) - pixels[..., :2]).clip(0, 100)
        return np.moveaxis(shortfall * 2.55, 2, 0).astype(np.uint8)


def disc(x, y, diameter):
    return ellipse(x, y, diameter, diameter)


def find(*args, **options):
    return find_both(*args, **options)[0]


def find_both(normal, sclerotic=(), size=(900, 900), window_um=2700, colour=NORMAL, card=CARD):
    pixels = filled(*size, TISSUE)
    pixels[rasterise(normal, Box(0, 0, *size))] = colour
    pixels[rasterise(sclerotic, Box(0, 0, *size))] = SCLEROTIC
    slide = slide_of(pixels, 1)
    # The colours that stand for classes could be taken for ink.
    slide.tissue.mask[:] = True
    with WorkerPool(1, 2) as pool:
        return TiledInference(slide, card, ColourReader(), window_um, pool).find()


@pytest.mark.parametrize("window_um", [100, 200, 480, 2700])
def test_an_object_on_the_corner_of_four_windows_is_one_polygon(window_um):
    (shape,) = find([disc(480, 480, 200)], size=(960, 960), window_um=window_um)
    assert (shape.geometry ^ disc(480, 480, 200)).area < 0.02 * shape.geometry.area


def test_a_200_um_disc_has_tens_of_vertices_and_its_area():
    (shape,) = find([disc(400.3, 390.6, 200)])
    assert 12 <= len(shape.geometry.exterior.coords) <= 50
    assert shape.area_um2 == pytest.approx(math.pi * 100**2, rel=0.01)
    assert shape.confidence > 0.95


@pytest.mark.parametrize("size", [(1001, 777), (130, 150)])
def test_an_object_in_the_far_corner_is_found_in_place(size):
    corner = shapely.box(size[0] - 90, size[1] - 90, *size)
    (shape,) = find([corner], size=size)
    assert shape.geometry.bounds == pytest.approx(corner.bounds, abs=2)
    assert shapely.box(0, 0, *size).covers(shape.geometry)


@pytest.mark.parametrize("diameters", [(200, 200), (220, 120), (160, 160, 160)])
def test_touching_objects_are_split(diameters):
    edges = np.cumsum([100, *(0.92 * d for d in diameters)])
    discs = [disc(edge + d * 0.46, 400, d) for edge, d in zip(edges, diameters, strict=False)]
    shapes = sorted(find(discs, window_um=400), key=lambda shape: shape.geometry.bounds)
    assert [s.area_um2 for s in shapes] == pytest.approx([d.area for d in discs], rel=0.06)
    assert shapely.union_all([s.geometry for s in shapes]).area == pytest.approx(
        sum(s.geometry.area for s in shapes), abs=5
    )


@pytest.mark.parametrize("percent", [30, 65])
def test_a_faint_object_is_a_likely_miss_and_not_a_proposal(percent):
    objects, (miss,) = find_both(
        [disc(400, 400, 150)], colour=(200 - percent, 120, 200), window_um=400
    )
    assert objects == ()
    assert miss.confidence == pytest.approx(percent / 100, abs=0.03)
    assert miss.geometry.contains(disc(400, 400, 140))


def test_a_rare_class_needs_more_certainty_than_the_first():
    counts = [len(find([disc(400, 400, 200)], colour=c)) for c in ((115, 120, 200), (200, 35, 200))]
    assert counts == [1, 0]


def test_the_card_sets_how_sure_each_class_must_be():
    card = replace(CARD, thresholds=Thresholds(proposed=(0.9, 0.8)))
    colours = (115, 120, 200), (200, 35, 200)
    assert [len(find([disc(400, 400, 200)], colour=c, card=card)) for c in colours] == [0, 1]


@pytest.mark.parametrize("percent", [30, 85])
def test_an_unsure_object_that_touches_a_sure_one_is_a_likely_miss(percent):
    unsure = disc(560, 400, 140)
    (sure,), (miss,) = find_both([unsure], [disc(400, 400, 200)], colour=(200, 120 - percent, 200))
    assert miss.group == "sclerotic glomerulus"
    assert (miss.geometry ^ unsure).area < 0.15 * unsure.area
    assert (miss.geometry & sure.geometry).area < 5


def test_a_sure_objects_faint_rim_is_no_likely_miss():
    objects, misses = find_both(
        [disc(400, 400, 230)], [disc(400, 400, 200)], colour=(170, 120, 200)
    )
    assert (len(objects), misses) == (1, ())


def test_a_long_oval_is_not_split():
    assert len(find([ellipse(400, 400, 330, 120, 0.5)])) == 1


@pytest.mark.parametrize(("area_um2", "count"), [(1400, 0), (1620, 1)])
def test_the_size_floor(area_um2, count):
    assert len(find([disc(400, 400, 2 * math.sqrt(area_um2 / math.pi))])) == count


@pytest.mark.parametrize(
    ("share", "group", "undecided"),
    [
        (0.36, "glomerulus", False),
        (0.44, "glomerulus", True),
        (0.56, "glomerulus", True),
        (0.64, "sclerotic glomerulus", False),
    ],
)
def test_the_60_percent_vote(share, group, undecided):
    (shape,) = find(
        [shapely.box(300, 300, 600, 600)], [shapely.box(300, 300, 300 + 300 * share, 600)]
    )
    assert (shape.group, shape.undecided) == (group, undecided)


def test_a_hole_is_kept_and_does_not_split_its_ring():
    ring = disc(400, 400, 300) - disc(400, 400, 120)
    (shape,) = find([ring], window_um=300)
    assert len(shape.geometry.interiors) == 1
    assert shape.area_um2 == pytest.approx(ring.area, rel=0.01)


@given(
    arrays(bool, (14, 14)),
    st.sampled_from([0.2527, 1, 5]),
    st.sampled_from([CARD, REGIONS, TOUCHING]),
)
def test_any_mask_gives_valid_rounded_polygons_inside_the_slide(mask, um_per_px, card):
    class Fixed:
        def predict(self, pixels):
            return np.pad([mask * np.uint8(255)], ((0, 1), (0, 18), (0, 18)))

    side = int(14 * 3 / um_per_px)
    slide = slide_of(filled(side, side), um_per_px)
    vars(slide)["tissue"] = Tissue(np.ones((3, 3), bool), None, 16, 255, None)
    card = replace(card, min_area_um2=0, smoothing_um=0)
    with WorkerPool(1, 1) as pool:
        shapes = sum(TiledInference(slide, card, Fixed(), 2700, pool).find(), ())
    assert shapes or mask.sum() < 30
    for shape in shapes:
        assert shapely.transform(shape.geometry, lambda points: points.round(1)).is_valid
        assert shapely.box(0, 0, side, side).covers(shape.geometry)


@given(arrays(bool, (9, 12)), st.sampled_from([100, 400, 2700]))
def test_windows_hold_all_tissue_exactly_once(coarse, window_um):
    mask = cv2.resize(coarse.view(np.uint8), (600, 450), interpolation=cv2.INTER_NEAREST) > 0
    slide = slide_of(np.where(mask[..., None], np.uint8(TISSUE), np.uint8(255)), 3)
    held = np.zeros((480, 608), int)
    for window in plan_windows(slide, 3, window_um, None):
        held[window.core.slices] += window.cells.repeat(32, 0).repeat(32, 1)
        assert max(window.core.width, window.core.height) * 3 <= window_um + 48
    assert held.max() <= 1
    assert held[:450, :600][mask].all()


@pytest.mark.parametrize("window_um", [100, 480, 2700])
def test_regions_keep_each_pixels_class_and_have_no_seam(window_um):
    ring, bar = disc(450, 450, 600) - disc(450, 450, 200), shapely.box(0, 700, 900, 900)
    first, second = find([ring], [bar], window_um=window_um, card=REGIONS)
    assert (first.group, second.group) == CARD.classes
    assert (first.geometry ^ (ring - bar)).area < 0.03 * ring.area
    assert (first.geometry & second.geometry).area < 10
    assert first.confidence > 0.9


@pytest.mark.parametrize("window_um", [100, 480, 2700])
def test_touching_instances_are_grown_back_with_one_class_each_across_windows(window_um):
    cells = [shapely.box(x, y, x + 90, y + 60) for x in range(60, 780, 90) for y in (420, 480)]
    cores = [cell.buffer(-4.5) for cell in cells]
    speck = disc(*cells[0].centroid.coords[0], 25)
    shapes = find(cores[:-1], [cores[-1], speck], window_um=window_um, card=TOUCHING)
    assert sorted(shape.group for shape in shapes) == [CARD.classes[0]] * 15 + [CARD.classes[1]]
    for cell in cells:
        assert max((cell & s.geometry).area / (cell | s.geometry).area for s in shapes) > 0.85


class HesitantAtGlass:
    """Like a real network, it grows unsure within about 30 µm of the glass, and unevenly so."""

    def predict(self, pixels):
        tissue = cv2.blur((pixels[..., 1] < 200).astype(np.float32), (21, 21))
        ripple = 1 + np.sin(np.arange(tissue.shape[1]) / 7) / 2
        return np.stack([tissue ** (2 * ripple) * 250, 0 * tissue]).astype(np.uint8)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("window_um", [480, 2700])
def test_a_region_follows_the_tissues_edge_however_the_picture_is_turned(turns, window_um):
    pixels, card = filled(1010, 830, (255,) * 3), replace(REGIONS, smoothing_um=32)
    pixels[rasterise([ellipse(300, 300, 1200, 700, 0.4)], Box(0, 0, 1010, 830))] = TISSUE
    slide = slide_of(np.rot90(pixels, turns).copy(), 1)
    with WorkerPool(1, 2) as pool:
        (shape,), _ = TiledInference(slide, card, HesitantAtGlass(), window_um, pool).find()
    assert shape.geometry.hausdorff_distance(tissue_outline(slide)) < 2


class LopsidedReader(ColourReader):
    """It sees everything 8 pixels to the right of where it is."""

    def predict(self, pixels):
        return np.roll(super().predict(pixels), 8, 2)


@pytest.mark.parametrize(("averaging_mm2", "shift"), [(40, 0), (4, 0), (2, 0), (1, 24)])
def test_on_little_tissue_turned_views_are_averaged(averaging_mm2, shift):
    pixels = filled(960, 864, TISSUE)
    pixels[rasterise([disc(400, 300, 300)], Box(0, 0, 960, 864))] = NORMAL
    slide, card = slide_of(pixels, 1), replace(REGIONS, averaging_mm2=averaging_mm2)
    slide.tissue.mask[:] = True
    with WorkerPool(1, 2) as pool:
        (shape,), _ = TiledInference(slide, card, LopsidedReader(), 2700, pool).find()
    assert shape.geometry.centroid.coords[0] == pytest.approx((400 + shift, 300), abs=2)


UPPER_PART = shapely.box(0, 0, 900, 600)


def zones(medulla, region=None, cortex=UPPER_PART):
    pixels, whole = filled(900, 900, TISSUE), Box(0, 0, 900, 900)
    pixels[rasterise([cortex], whole)], pixels[rasterise([medulla], whole)] = NORMAL, SCLEROTIC
    slide, card = slide_of(pixels, 1), replace(REGIONS, min_enclave_um2=100_000)
    slide.tissue.mask[:] = True
    with WorkerPool(1, 2) as pool:
        shapes, _ = TiledInference(slide, card, ColourReader(), 2700, pool).find(region)
    return [sum(s.area_um2 for s in shapes if s.group == group) for group in card.classes]


@pytest.mark.parametrize(
    ("medulla", "region", "areas_um2"),
    [
        (shapely.box(300, 0, 500, 400), None, [540_000, 0]),
        (shapely.box(300, 0, 600, 400), None, [420_000, 120_000]),
        (shapely.box(300, 700, 500, 900), None, [540_000, 40_000]),
        (shapely.box(300, 600, 500, 800), None, [540_000, 40_000]),
        (shapely.box(300, 0, 900, 600), shapely.box(0, 0, 400, 600), [180_000, 60_000]),
    ],
    ids=["small", "large", "apart", "a tip", "cut small by the region"],
)
def test_only_a_small_enclave_in_the_first_class_joins_it(medulla, region, areas_um2):
    assert zones(medulla, region) == pytest.approx(areas_um2, rel=0.03)


def test_an_unclassed_patch_is_no_enclave():
    cortex = UPPER_PART - shapely.box(300, 200, 500, 400)
    assert zones(shapely.box(0, 800, 900, 900), cortex=cortex)[0] == pytest.approx(5e5, rel=0.01)


class FooledByWideThings(ColourReader):
    """It takes faint things for objects only if they are wider than tall."""

    def predict(self, pixels):
        found = super().predict(pixels)
        _, _, width, height = cv2.boundingRect(found[0])
        return found * (width > height or found.max() > 250)


@pytest.mark.parametrize(
    ("certain", "colour", "count"),
    [(0.9, (115, 120, 200), 0), (0, (115, 120, 200), 1), (0.9, NORMAL, 1)],
    ids=["doubtful", "no second look", "certain"],
)
def test_a_doubtful_instance_is_proposed_only_if_it_is_seen_at_every_turn(certain, colour, count):
    pixels = filled(900, 900, TISSUE)
    pixels[rasterise([ellipse(400, 400, 220, 140)], Box(0, 0, 900, 900))] = colour
    slide, card = slide_of(pixels, 1), replace(CARD, thresholds=Thresholds(certain=certain))
    slide.tissue.mask[:] = True
    with WorkerPool(1, 2) as pool:
        objects, misses = TiledInference(slide, card, FooledByWideThings(), 2700, pool).find()
    assert (len(objects), len(misses)) == (count, 1 - count)


def test_a_second_look_leaves_an_outline_in_place():
    card = replace(CARD, thresholds=Thresholds(certain=0.9))
    (shape,) = find([own := ellipse(400, 300, 220, 140, 0.4)], colour=(115, 120, 200), card=card)
    assert (shape.geometry ^ own).area < 0.03 * own.area
