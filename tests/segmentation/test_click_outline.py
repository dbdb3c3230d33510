"""One click outlines a glomerulus."""

import numpy as np
import pytest
import shapely
from shapely import Point

from nephroloop import load_model
from nephroloop.models.runtime import open_runtime
from nephroloop.segmentation.click_outline import outline_at
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import ArrayPyramid, Slide


class Blind:
    def predict(self, pixels):
        return np.zeros((1, *pixels.shape[:2]), np.uint8)


@pytest.fixture(scope="module")
def network():
    layer = load_model().layer("Glomeruli")
    return layer.card, open_runtime(layer, "cpu", 1)


def iou(first, second):
    return (first & second).area / (first | second).area


def slide_with(disc):
    y, x = np.indices((600, 600))
    pixels = np.random.default_rng(0).normal((220, 170, 200), 8, (600, 600, 3))
    pixels[shapely.contains_xy(disc, x, y)] -= 60
    return Slide("disc", ArrayPyramid(pixels.clip(0, 255).astype(np.uint8)), Scale(1, "given"))


def test_a_click_off_the_centre_finds_the_whole_glomerulus(biopsy, network):
    for label in biopsy.layer("Glomeruli").of("glomerulus")[:3]:
        centre, radius = label.geometry.centroid, np.sqrt(label.geometry.area / np.pi)
        click = Point(centre.x + radius / 2, centre.y)
        assert iou(outline_at(biopsy.slide, *network, click), label.geometry) > 0.75


@pytest.mark.parametrize("radius", [55, 110])
def test_where_the_network_sees_nothing_the_outline_follows_the_edges(network, radius):
    disc = Point(300, 300).buffer(radius)
    assert iou(outline_at(slide_with(disc), network[0], Blind(), Point(320, 285)), disc) > 0.85


def test_the_outline_keeps_to_the_slide(network):
    found = outline_at(slide_with(Point(40, 300).buffer(80)), network[0], Blind(), Point(40, 300))
    assert found.bounds[0] == 0
    assert found.contains(Point(40, 300))
