"""Crescents that a glomerulus's class records, and the lesions of tubules."""

from dataclasses import replace

import pytest
import shapely

from nephroloop import read_layers, score, write_layers
from nephroloop.annotations.classes import mask_classes_of
from nephroloop.annotations.layer import History, Layer, Provenance, Shape
from tests.scoring.test_scores import CLASSES, SLIDE, scarred, strip, tubules

ACTIVE, FIBROUS = "glomerulus with active crescent", "glomerulus with fibrous crescent"
BOTH = "segmentally sclerotic glomerulus with active crescent"
REVIEW = Shape(shapely.box(0, 0, 1000, 1000), "reviewed")
SWEEP = replace(REVIEW, element={"user": {"panel": True}})
KINDS = "tubule", "proximal tubule", "atrophic tubule"
CASTS = "tubule with cast", "atrophic tubule with cast"


def glomeruli(*recorded, marks=(SWEEP,)):
    """Eight from a model, of which she reclassified the first."""
    groups = [*recorded, *["glomerulus"] * (8 - len(recorded))]
    shapes = [
        replace(strip(50 * i, 50 * i + 40, group), by_model=group == "glomerulus")
        for i, group in enumerate(groups)
    ]
    return Layer("Glomeruli", (*shapes, *marks), Provenance("1", "m", CLASSES), History(1))


def components(*shapes, classes=("tuft",)):
    tufts = [replace(strip(50 * i, 50 * i + 30, "tuft"), by_model=True) for i in range(8)]
    origin = Provenance("1", "m", classes)
    return Layer("Glomerular components", (*tufts, *shapes), origin, History(1))


@pytest.mark.parametrize(
    ("recorded", "share", "oxford_s", "oxford_c"),
    [
        ((), 0, 0, 0),
        ((ACTIVE,), 12.5, 0, 1),
        ((ACTIVE, FIBROUS), 25, 0, 1),
        ((ACTIVE, BOTH), 25, 1, 2),
        ((FIBROUS, FIBROUS), 25, 0, 0),
        ((ACTIVE, "glomerulus with crescent"), 25, 0, None),
    ],
)
@pytest.mark.parametrize("others", [[], [components()]])
def test_oxford_s_and_c_follow_from_the_classes_of_a_swept_slide(
    recorded, share, oxford_s, oxford_c, others
):
    scores = score(SLIDE, [glomeruli(*recorded), *others])
    assert (scores.glomeruli, scores.crescents_percent) == (8, share)
    assert (scores.oxford_s, scores.oxford_c) == (oxford_s, oxford_c)


def test_a_recorded_crescent_is_provisional_until_the_rest_is_reviewed():
    scores = score(SLIDE, [glomeruli(ACTIVE, marks=())])
    assert (scores.with_crescents, scores.oxford_c) == (1, None)
    assert scores.is_provisional("crescents_percent")


@pytest.mark.parametrize("layer", [glomeruli(marks=[REVIEW]), glomeruli("glomerulus > extracap")])
def test_a_review_that_need_not_have_looked_for_crescents_is_never_c0(layer):
    scores = score(SLIDE, [layer])
    assert (scores.crescents_percent, scores.oxford_c, scores.oxford_s) == (None, None, 0)


def test_a_crescent_that_is_both_recorded_and_drawn_counts_once_with_its_recorded_type():
    scores = score(SLIDE, [glomeruli(ACTIVE), components(strip(30, 40, "crescent"))])
    assert (scores.with_crescents, scores.oxford_c) == (1, 1)


def test_a_sweep_of_glomeruli_does_not_vouch_for_a_models_crescents():
    crescent = replace(strip(30, 40, "cellular crescent"), by_model=True)
    scores = score(SLIDE, [glomeruli(), components(crescent, classes=("tuft", crescent.group))])
    assert (scores.with_crescents, scores.oxford_c) == (1, None)


def test_an_atrophic_tubule_with_a_cast_counts_as_both():
    scores = score(SLIDE, [*scarred(0), tubules("proximal tubule", "atrophic tubule", *CASTS * 2)])
    assert (scores.atrophic_tubules_percent, scores.tubules_with_casts_percent) == (50, 66.7)


def test_outlines_with_no_cast_do_not_say_that_there_is_none():
    scores = score(SLIDE, [*scarred(0), tubules("tubule", "atrophic tubule")])
    assert (scores.atrophic_tubules_percent, scores.tubules_with_casts_percent) == (50, None)


def test_a_model_that_gives_most_tubules_no_kind_gives_no_atrophy():
    layer = tubules("tubule", "tubule", "proximal tubule")
    layer = replace(layer, origin=Provenance("1", "m", KINDS), history=History(1))
    status = score(SLIDE, [*scarred(0), layer]).status["atrophic_tubules_percent"]
    assert status == "not assessable: the model gives most tubules no kind"


def proposed_tubules(atrophic):
    """Ten from a model, which she marked as reviewed."""
    layer = tubules(*["atrophic tubule"] * atrophic, *["proximal tubule"] * (10 - atrophic))
    shapes = tuple(replace(shape, by_model=True) for shape in layer.shapes)
    return Layer("Tubules", shapes, Provenance("1", "m", KINDS), History(1, reviewed="someone"))


@pytest.mark.parametrize(
    ("ifta", "atrophic", "ct", "source"),
    [(60, 0, 3, "IFTA"), (30, 1, 2, "IFTA"), (10, 3, 2, "atrophic tubules"), (0, 0, 0, "IFTA")],
)
def test_a_models_atrophic_share_never_grades_atrophy_below_ifta(ifta, atrophic, ct, source):
    scores = score(SLIDE, [*scarred(ifta, 25), proposed_tubules(atrophic)])
    assert (scores.atrophic_tubules_percent, scores.banff_ct) == (10 * atrophic, ct)
    assert scores.atrophy_from == source
    if source == "IFTA":
        alone = score(SLIDE, scarred(ifta, 25))
        assert scores.chronicity_range == alone.chronicity_range
        assert scores.donor_range == alone.donor_range


@pytest.mark.parametrize("name", ["x.geojson", "x.xml"])
def test_a_models_atrophic_share_is_still_a_lower_bound_after_an_export(name, tmp_path):
    write_layers(tmp_path / name, [replace(proposed_tubules(1), history=History(1))])
    scores = score(SLIDE, [*scarred(60), *read_layers(tmp_path / name)], reviewed="Tubules")
    assert (scores.atrophic_tubules_percent, scores.banff_ct) == (10, 3)


def test_a_models_atrophic_share_gives_no_grade_without_ifta():
    layers = [layer for layer in scarred(60) if layer.name != "IFTA"]
    scores = score(SLIDE, [*layers, proposed_tubules(1)])
    assert (scores.atrophic_tubules_percent, scores.banff_ct) == (10, None)


def test_crescents_and_casts_take_no_value_of_a_plain_mask():
    assert len(mask_classes_of("Glomeruli")) == 3
    starter = "tubule", "proximal tubule", "distal tubule", "atrophic tubule", *CASTS
    assert mask_classes_of("Tubules", starter)[4:6] == ("tubulitis", "degenerated tubule")
