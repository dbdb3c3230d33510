"""The starter's vessels, on synthetic tissue that it never trained on."""

from dataclasses import replace

import pytest

from nephroloop import Segmenter, load_model, score
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.models.model import new_model
from tests.helpers import dice, named, slide_of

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


def vessels_beside(other, slide):
    """The starter's Arteries, with `other` as their look-alike."""
    layer = load_model().layer("Arteries")
    layer = replace(layer, card=replace(layer.card, look_alike="Tubules", apart_from=()))
    model = new_model("paired", [layer, *filter(None, [other])], None)
    return Segmenter(model=model, layers=["Arteries"], device="cpu").segment(slide)[0]


def posing_as_tubules(name, **changes):
    layer = load_model().layer(name)
    return replace(layer, card=replace(layer.card, name="Tubules", **changes))


@pytest.fixture(scope="module")
def unchecked(biopsy_slide):
    """The model lacks the look-alike's layer."""
    vessels = vessels_beside(None, biopsy_slide)
    assert len(vessels.objects) >= 2
    return vessels


def test_what_the_look_alikes_network_claims_is_only_a_likely_miss(biopsy_slide, unchecked):
    vessels = vessels_beside(posing_as_tubules("Arteries"), biopsy_slide)
    assert not vessels.objects
    outlines = {shape.geometry for shape in (*unchecked.objects, *unchecked.likely_misses)}
    assert {shape.geometry for shape in vessels.likely_misses} == outlines


def test_what_the_look_alikes_network_does_not_claim_stays(biopsy_slide, unchecked):
    vessels = vessels_beside(posing_as_tubules("Glomeruli"), biopsy_slide)
    assert vessels.objects == unchecked.objects


def test_a_look_alike_that_needs_finer_pixels_is_not_asked(biopsy_slide):
    other = posing_as_tubules("Cortex", um_per_px=1, odds={"cortex": 1000})
    fine, coarse = (slide_of(biopsy_slide.to_array(um), um) for um in (2, 2.5))
    assert not vessels_beside(other, fine).objects
    assert vessels_beside(other, coarse).objects
