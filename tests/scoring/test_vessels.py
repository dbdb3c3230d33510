"""Counts of vessels, their walls, and the vascular grades."""

from dataclasses import replace

import pytest
import shapely
from shapely import affinity

from nephroloop import measure, score
from nephroloop.annotations.corrections.rerun import with_proposals
from nephroloop.annotations.corrections.review import as_reviewed
from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.layer import History, Layer, Provenance, Shape
from nephroloop.scoring.score_labels import value_text
from nephroloop.scoring.vessel_walls import measure_walls
from tests.helpers import named
from tests.scoring.test_scores import SLIDE, scarred

LUMEN, SCLEROTIC = "arterial lumen", "arteriosclerotic artery"
CLASSES = {"Arteries": ("artery", "arteriole"), "Arterial components": (LUMEN,)}


def disc(site, width_um):
    return shapely.Point(150 + 200 * site, 800).buffer(width_um / 2 / SLIDE.um_per_px)


def found(site, width_um, group="artery"):
    return Shape(disc(site, width_um), group, 1.0, 0.9, by_model=True)


def proposed(name, *shapes, classes=None):
    origin = Provenance("1", "m", classes or CLASSES[name], None, 2, countable="comp" not in name)
    return Layer(name, shapes, origin, History(round=1))


def vessels(*lumens_um):
    """Arteries of 120 µm, and one arteriole."""
    arteries = [found(site, 120) for site in range(len(lumens_um))]
    lumens = [found(site, um, LUMEN) for site, um in enumerate(lumens_um) if um]
    return [
        proposed("Arteries", *arteries, found(4, 30, "arteriole")),
        proposed("Arterial components", *lumens, found(4, 2, LUMEN)),
    ]


def with_shape(layer, shape):
    return replace(layer, shapes=(*layer.shapes, shape))


def reviewed(layers):
    return score(SLIDE, [*scarred(30, 25), *as_reviewed("", layers, ["all"])])


@pytest.mark.parametrize(("stretch", "angle"), [(1, 0), (3, 0), (3, 40)])
def test_a_slanted_cut_has_the_wall_of_a_square_one(stretch, angle):
    outer, inner, lumen = (
        affinity.rotate(affinity.scale(disc(0, um), stretch, 1), angle) for um in (120, 100, 40)
    )
    parts = Shape(inner, "intima"), Shape(lumen, LUMEN)
    (own,) = measure_walls([Shape(outer, "artery")], parts, SLIDE.um_per_px)
    figures = own.wall_um, own.lumen_to_wall, own.intima_to_media
    assert figures == pytest.approx((40, 1, 3), rel=0.03)


def test_a_hole_in_a_drawn_artery_is_its_lumen():
    scores = score(SLIDE, [Layer("Arteries", (Shape(disc(0, 120) - disc(0, 80), "artery"),))])
    assert scores.artery_wall_um == pytest.approx(20, abs=0.2)


def test_proposed_vessels_give_provisional_figures_and_no_grade():
    scores = score(SLIDE, [*scarred(30, 25), *vessels(80, 80)])
    assert (scores.arteries, scores.arterioles, scores.adequacy) == (2, 1, "arteries not counted")
    assert all(map(scores.is_provisional, ("arteries", "artery_wall_um", "lumen_to_wall")))
    assert (scores.arteriosclerosis, scores.donor_vessels, scores.donor_range) == (
        None,
        None,
        (4, 7),
    )
    assert value_text(scores.to_json(), "intima_to_media") == "not trained"


def test_a_review_gives_adequacy_and_whole_totals_with_nothing_drawn():
    scores = reviewed(vessels(80, 80))
    assert scores.adequacy == "adequate"
    assert (scores.chronicity_range, scores.donor_range) == ((4, 4), (4, 4))
    assert value_text(scores.to_json(), "donor_range") == "4 of 12"


def test_unreviewed_lumens_give_no_narrowing():
    layers = as_reviewed("", vessels(30), ["Arteries"])
    assert score(SLIDE, layers).donor_vessels is None


@pytest.mark.parametrize(
    ("lumen_um", "points"), [(61, 0), (59, 1), (41, 1), (39, 2), (25, 2), (23, 3), (0, 0)]
)
def test_the_narrowest_artery_gives_remuzzis_points(lumen_um, points):
    scores = reviewed(vessels(80, lumen_um, 80))
    assert (scores.donor_vessels, scores.donor_range) == (points, (4 + points,) * 2)


def test_an_arteriosclerotic_artery_with_no_lumen_is_occluded():
    arteries, lumens = vessels(80)
    scores = reviewed([with_shape(arteries, Shape(disc(2, 120), SCLEROTIC)), lumens])
    assert (scores.arteries, scores.donor_vessels, scores.chronicity_range) == (2, 3, (5, 5))


@pytest.mark.parametrize(("inner_um", "point"), [(78, 0), (82, 1)])
def test_an_intima_as_thick_as_the_media_gives_sethis_point(inner_um, point):
    arteries, lumens = vessels(40)
    scores = reviewed([arteries, with_shape(lumens, Shape(disc(0, inner_um), "intima"))])
    assert scores.arteriosclerosis == point


def test_imported_arteries_say_nothing_of_arteriosclerosis_or_arterioles():
    scores = score(SLIDE, [Layer("Arteries", (Shape(disc(0, 120), "artery"),))])
    assert (scores.arteries, scores.arterioles, scores.arteriosclerosis) == (1, None, None)


def test_a_lumen_under_an_intima_drawn_as_a_disc_stays_a_lumen():
    _, lumens = vessels(40)
    drawn = with_shape(lumens, Shape(disc(0, 90), "intima"))
    (again,) = as_reviewed("", with_proposals([drawn], [lumens]), ["all"])
    under = [s.group for s in truth_of(again, SLIDE).objects if s.geometry.contains(disc(0, 30))]
    assert under == [LUMEN]


@pytest.mark.parametrize(("others", "count"), [([], 2), (vessels(80), 1)])
def test_an_older_models_arteries_in_tubules_count_until_arteries_has_a_model(others, count):
    tubules = proposed("Tubules", found(0, 110), found(1, 110), classes=("tubule", "artery"))
    assert score(SLIDE, [tubules, *others]).arteries == count


def test_a_glomerulus_is_not_proposed_on_a_drawn_artery():
    drawn = Layer("Arteries", (Shape(disc(0, 120), "artery"),))
    shapes = [found(site, 100, "glomerulus") for site in (0, 1)]
    layers = with_proposals([drawn], [proposed("Glomeruli", *shapes, classes=("glomerulus",))])
    assert named(layers, "Glomeruli").shapes == (shapes[1],)


def test_a_proposed_artery_under_a_drawn_glomerulus_is_not_counted():
    drawn = Layer("Glomeruli", (Shape(disc(0, 130), "sclerotic glomerulus"),))
    assert score(SLIDE, [drawn, *vessels(80, 80)]).arteries == 1


def test_each_vessels_row_has_its_wall():
    rows = [row for row in measure(SLIDE, vessels(80, 0)) if row["layer"] == "Arteries"]
    assert [row["wall_um"] and round(row["wall_um"]) for row in rows] == [20, None, 14]
