from dataclasses import replace

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from nephroloop.annotations.layer import Shape, union_of
from nephroloop.models.card import LayerCard
from nephroloop.segmentation.outline_offset import offset_instances, offset_regions
from tests.helpers import filled, slide_of

SLIDE = slide_of(filled(600, 200), 2)
WHOLE = shapely.box(0, 0, 600, 200)
CARD = LayerCard("IFTA", ("ifta",), 3, "", "", 4000, smoothing_um=16)


@given(st.lists(st.integers(5, 40), min_size=1, max_size=6), st.integers(-60, 60))
def test_no_instance_is_lost_overlaps_another_or_leaves_the_slide(radii, offset_um):
    discs = [shapely.Point(40 + 82 * site, 45).buffer(r) for site, r in enumerate(radii)]
    card = replace(CARD, outline_offset_um=offset_um)
    shapes = offset_instances([Shape(disc, "glomerulus") for disc in discs], card, SLIDE)
    assert all(s.geometry.contains(d.centroid) for s, d in zip(shapes, discs, strict=True))
    assert sum(s.geometry.area for s in shapes) < 1.002 * (union_of(shapes) & WHOLE).area


@pytest.mark.parametrize("offset_um", [-20, 20])
def test_a_regions_border_moves_but_not_along_the_tissues_edge(offset_um):
    scar = Shape(shapely.box(0, 0.2, 300, 199.8), "ifta")
    (moved,) = offset_regions([scar], replace(CARD, outline_offset_um=offset_um), SLIDE, WHOLE)
    assert moved.area_um2 == pytest.approx((600 + offset_um) * 400, rel=0.005)
