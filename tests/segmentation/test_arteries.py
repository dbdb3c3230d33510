"""The starter's vessels, on synthetic tissue that it never trained on."""

import pytest

from nephroloop import Segmenter, score
from nephroloop.annotations.layer import Layer, Shape, union_of
from tests.helpers import dice, named

LAYERS = ["Arteries", "Arterial components"]


@pytest.mark.parametrize("layer", LAYERS)
def test_the_starter_finds_arteries_and_their_lumens(layer, biopsy, proposals):
    assert dice(named(proposals, layer).objects, biopsy.layer(layer).objects) > 0.8


def test_the_count_and_the_wall_are_those_of_the_drawing(biopsy, biopsy_slide, proposals):
    found, drawn = score(biopsy_slide, proposals), score(biopsy_slide, biopsy.layers)
    assert found.arteries == drawn.arteries
    assert found.artery_wall_um == pytest.approx(drawn.artery_wall_um, rel=0.15)


def test_a_vessel_and_its_lumen_give_way_to_a_glomerulus(biopsy, biopsy_slide):
    covered, touched = (shape.geometry for shape in biopsy.layer("Arteries").objects)
    edge = touched.exterior.interpolate(0).buffer(25)
    glomeruli = Layer("Glomeruli", (Shape(covered, "glomerulus"), Shape(edge, "glomerulus")))
    vessels, lumens = Segmenter(layers=LAYERS).segment(biopsy_slide, current=[glomeruli])
    assert (union_of(vessels.objects) & (covered | edge)).area < 5
    assert not union_of(lumens.objects).intersects(covered)
    assert union_of(vessels.objects).contains(touched.centroid)
