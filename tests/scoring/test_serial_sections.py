import numpy as np
import pytest

from benchmarks.serial import cores_of, serial_slide
from nephroloop import open_slide, score
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.errors import OptionError
from nephroloop.scoring.bands import wilson_interval
from nephroloop.scoring.section_matching import hamming_distances
from nephroloop.scoring.serial_sections import find_levels
from tests.helpers import slide_of


@pytest.fixture(scope="module")
def cores(data):
    return cores_of(open_slide(data / "sections/train/e79de561c.tif"))


def glomeruli(places, count):
    """On each piece. The first of the first piece's is sclerotic."""
    shapes = [
        Shape(
            point.buffer(3, 2)
            if not n
            else point.buffer(30).exterior.interpolate(25 * n).buffer(3),
            "glomerulus",
        )
        for point, _ in places
        for n in range(count)
    ]
    return [Layer("Glomeruli", (Shape(shapes[0].geometry, "sclerotic glomerulus"), *shapes[1:]))]


def test_three_copies_of_a_core_with_six_glomeruli_are_six_and_not_adequate(cores):
    slide, places = serial_slide(cores, np.random.default_rng(0), levels=3, count=1)
    scores = score(slide, glomeruli(places, 6))
    assert (scores.levels, scores.glomeruli, scores.adequacy) == (3, 6, "inadequate")
    assert scores.glomerulosclerosis_percent == 5.6
    assert scores.glomerulosclerosis_interval == wilson_interval(100 / 18, 6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("levels", [1, 2, 3])
def test_cores_of_one_shape_add_up_within_a_level_and_never_across(cores, levels, seed):
    slide, places = serial_slide(cores, np.random.default_rng(seed), levels, count=2)
    scores = score(slide, glomeruli(places, 4))
    assert (scores.levels, scores.glomeruli, scores.glomeruli_all_levels) == (levels, 8, 8 * levels)


def test_a_core_that_broke_on_one_level_and_a_loose_crumb_join_their_level(cores):
    pixels = np.full((400, 1700, 3), 240, np.uint8)
    pixels[50:160, 50:750] = cores[0]
    pixels[50:160, 900:1250], pixels[60:170, 1290:1640] = np.split(cores[0], 2, axis=1)
    pixels[250:280, 1000:1030] = cores[1][:30, :30]
    assert str(find_levels(slide_of(pixels, 8))) == "1; 2,3,4"


def test_a_person_overrules_the_grouping(cores):
    slide, places = serial_slide(cores, np.random.default_rng(0), levels=3, count=1)
    layers = glomeruli(places, 6)
    assert [score(slide, layers, levels=text).glomeruli for text in ("one", "1,3; 2")] == [18, 12]
    with pytest.raises(OptionError, match="numbered 1 to 3"):
        score(slide, layers, levels="1; 4")


@pytest.mark.parametrize("count", [1, 30, 31, 32])
def test_hamming_distances_count_the_bits_that_differ(count):
    random = np.random.default_rng(count)
    first, second = (random.random((n, 256)) < random.random((n, 1)) for n in (40, count))
    distances = hamming_distances(first.astype(np.float32), second.astype(np.float32))
    assert (distances == (first[:, None] != second).sum(2)).all()
