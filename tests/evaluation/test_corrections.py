import pytest
import shapely

from nephroloop.annotations.corrections.truth import Truth
from nephroloop.annotations.layer import Shape
from nephroloop.evaluation.corrections import corrections_needed
from nephroloop.models.card import LayerCard, LayerKind
from tests.annotations.item import NORMAL, SCLEROTIC, cell, disc

INSTANCES = LayerCard("Glomeruli", (NORMAL, SCLEROTIC), 3, "", "", kind=LayerKind.INSTANCES)
REGIONS = LayerCard("IFTA", ("ifta",), 3, "", "", smoothing_um=16)


@pytest.mark.parametrize(
    ("found", "count"),
    [
        ([Shape(disc(0).buffer(3), NORMAL)], 0),
        ([], 1),
        ([Shape(disc(0), SCLEROTIC)], 1),
        ([Shape(disc(0).buffer(40), NORMAL)], 1),
        ([Shape(disc(1), NORMAL)], 2),
        ([Shape(disc(0), NORMAL), Shape(disc(5), NORMAL)], 0),
    ],
    ids=["right", "missed", "wrong class", "loose", "elsewhere", "unknown tissue"],
)
def test_an_instance_takes_one_correction_at_most(found, count):
    truth = Truth((Shape(disc(0), NORMAL),), cell(0) | cell(1))
    assert len(corrections_needed(found, truth, INSTANCES, 1)) == count


@pytest.mark.parametrize(("left", "right", "count"), [(510, 980, 0), (500, 1200, 1), (300, 800, 2)])
def test_a_region_takes_a_correction_for_each_wide_patch_that_is_wrong(left, right, count):
    truth = Truth((Shape(shapely.box(500, 0, 1000, 500), "ifta"),), shapely.box(0, 0, 2000, 500))
    found = [Shape(shapely.box(left, 0, right, 500), "ifta")]
    assert len(corrections_needed(found, truth, REGIONS, 1)) == count
