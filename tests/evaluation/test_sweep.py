"""The sweep shows all of the tissue, in few views."""

import numpy as np
import pytest
import shapely

from nephroloop.evaluation.sweep import VIEW_UM, plan_sweep


def cores(seed, um_per_px):
    random = np.random.default_rng(seed)
    lines = [np.cumsum(random.normal(0, 2500, (4, 2)), 0) + 12_000 for _ in range(3)]
    crumbs = shapely.buffer(shapely.points(random.uniform(0, 20_000, (5, 2))), 80)
    tissue = shapely.union_all([*shapely.buffer(shapely.linestrings(lines), 450), *crumbs])
    return shapely.transform(tissue, lambda points: points / um_per_px)


@pytest.mark.parametrize("seed", range(12))
def test_the_views_leave_no_tissue_out(seed):
    um_per_px = (0.25, 0.5, 2.0)[seed % 3]
    tissue = cores(seed, um_per_px)
    views = plan_sweep(tissue, um_per_px)
    assert shapely.union_all([shapely.box(*view) for view in views]).covers(tissue)
    assert {(view.width, view.height) for view in views} == {(VIEW_UM / um_per_px,) * 2}


@pytest.mark.parametrize("size", [(12_000, 900), (900, 12_000)])
def test_a_straight_core_is_one_row_of_views_from_end_to_end(size):
    views = plan_sweep(shapely.box(0, 0, *size), 1)
    assert len(views) == 10
    assert views == sorted(views)


def test_glass_has_no_views():
    assert plan_sweep(shapely.MultiPolygon(), 0.5) == []
