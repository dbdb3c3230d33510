import pytest

from nephroloop.errors import OptionError
from nephroloop.segmentation.region import find_region
from tests.helpers import filled, slide_of

SLIDE = slide_of(filled(100, 100), 1)
SQUARE = [10, 10, 30, 10, 30, 30, 10, 30]


@pytest.mark.parametrize(
    ("numbers", "area"),
    [
        ([10, 10, 20, 30], 600),
        ([90, 90, 50, 50], 100),
        (SQUARE, 400),
        ([0, 0, 10, 0, 0, 10, 0, 0], 50),
        ([*SQUARE, -1, -1, 50, 50, 60, 50, 60, 60, 50, 60], 500),
        ([-1, -1, -2, -1, -2, -2, -1, -2, -1, -1, *SQUARE], 400),
        ([0, 0, 20, 20, 20, 0, 0, 20], 200),
        ([50, 50, 0, 10, 5, 0], 200),
    ],
    ids=["box", "past the edge", "polygon", "triangle", "two", "placeholder", "bow tie", "centred"],
)
def test_each_form_of_region_has_its_area(numbers, area):
    assert find_region(numbers, SLIDE).area == pytest.approx(area)


@pytest.mark.parametrize("numbers", [None, [-1, -1, -1, -1]])
def test_no_region_is_the_whole_slide(numbers):
    assert find_region(numbers, SLIDE) is None


@pytest.mark.parametrize(
    "numbers", [[5, 5], [1, 2, 3], [200, 200, 10, 10], [5, 5, 0, 0], [0, 0, float("nan"), 5]]
)
def test_a_region_with_no_area_on_the_slide_is_refused(numbers):
    with pytest.raises(OptionError, match="--region"):
        find_region(numbers, SLIDE)
