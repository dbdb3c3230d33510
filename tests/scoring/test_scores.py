from dataclasses import replace

import pytest
import shapely

from nephroloop import score
from nephroloop.annotations.classes import layer_of
from nephroloop.annotations.corrections.review import as_reviewed
from nephroloop.annotations.layer import History, Layer, Provenance, Shape
from tests.helpers import filled, slide_of

SLIDE = slide_of(filled(1000, 1000), 2)
CLASSES = ("glomerulus", "sclerotic glomerulus")


def proposal(*groups, classes=CLASSES, region=None, reviewed=""):
    shapes = tuple(
        Shape(shapely.box(20 * i, 0, 20 * i + 9, 9), group) for i, group in enumerate(groups)
    )
    return [
        Layer(
            "Glomeruli", shapes, Provenance("1", "m", classes, region), History(reviewed=reviewed)
        )
    ]


def test_segmental_sclerosis_counts_in_the_total_only_and_marks_not_at_all():
    scores = score(SLIDE, proposal(*CLASSES, "segmentally sclerotic glomerulus", "reviewed"))
    assert (scores.glomeruli, scores.globally_sclerotic) == (3, 1)
    assert scores.glomerulosclerosis_percent == 33.3
    assert scores.status["glomerulosclerosis_percent"].startswith("provisional")


def test_a_segmentally_sclerotic_glomerulus_counts_when_it_has_a_crescent_too():
    layers = proposal("glomerulus", "segmentally sclerotic glomerulus with active crescent")
    assert score(SLIDE, layers).segmentally_sclerotic == 1


def test_no_glomeruli_is_not_assessable_and_not_zero_percent():
    scores = score(SLIDE, proposal())
    assert (scores.glomeruli, scores.glomerulosclerosis_percent) == (0, None)
    assert scores.status["glomerulosclerosis_percent"] == "not assessable: no glomeruli"


def test_a_model_that_never_learned_sclerosis_gives_no_figure_for_it():
    scores = score(SLIDE, proposal("glomerulus", classes=CLASSES[:1]))
    assert (scores.globally_sclerotic, scores.glomerulosclerosis_percent) == (None, None)


def test_a_regions_scores_are_for_its_tissue():
    scores = score(SLIDE, proposal(region=shapely.box(0, 0, 500, 500)))
    assert not scores.whole_slide
    assert scores.tissue_mm2 == pytest.approx(1, rel=0.01)


def test_a_reviewed_layer_is_no_longer_provisional():
    assert "glomeruli" not in score(SLIDE, proposal(*CLASSES, reviewed="someone")).status


def test_a_labs_own_kind_of_glomerulus_counts_and_any_other_shape_is_named():
    groups = *CLASSES, "glomerulus > crescentic", "not a glomerulus", "", "vessel"
    scores = score(SLIDE, proposal(*groups, reviewed="someone"))
    assert scores.glomeruli == 3
    assert (
        scores.status["glomeruli"]
        == "provisional: it leaves out 2 shapes (no class, vessel), the first at 84, 4"
    )


@pytest.mark.parametrize(("side", "sclerotic"), [(9, 1), (3, 0)])
def test_an_outline_painted_over_another_is_counted_once(side, sclerotic):
    (layer,) = proposal("glomerulus")
    class_areas = Shape(shapely.box(0, 0, side, side), CLASSES[1])
    scores = score(SLIDE, [replace(layer, shapes=(*layer.shapes, class_areas))])
    assert (scores.glomeruli, scores.globally_sclerotic) == (1, sclerotic)
    assert "1 outline inside others" in scores.status["glomeruli"]


def test_what_is_ignored_is_not_counted():
    (layer,) = proposal(*CLASSES)
    ignored = Shape(shapely.box(0, 0, 15, 15), "ignore")
    assert score(SLIDE, [replace(layer, shapes=(*layer.shapes, ignored))]).glomeruli == 1


def strip(left, right, group):
    return Shape(shapely.box(left, 0, right, 1000), group)


def scarred(percent, glomeruli=10, **origin):
    """The left four fifths are cortex. With an `origin`, the layers are unreviewed proposals."""
    layers = [
        Layer("Glomeruli", proposal(*["glomerulus"] * glomeruli)[0].shapes),
        Layer("Cortex", (strip(-50, 1000, "cortex"), strip(800, 1000, "medulla"))),
        Layer("IFTA", (strip(800 - 8 * percent, 900, "ifta"),)),
    ]
    if origin:
        own = Provenance("1", "m", (*CLASSES, "cortex", "ifta"), **origin)
        return [replace(layer, origin=own, history=History()) for layer in layers]
    return layers


def test_medulla_and_glass_are_left_out_of_the_cortex():
    scores = score(SLIDE, scarred(30))
    assert scores.cortex_mm2 == pytest.approx(3.2, rel=0.001)
    assert (scores.ifta_percent, scores.banff_ci, scores.oxford_t) == (30, 2, 1)


def test_a_provisional_percentage_is_a_number_and_gives_no_grade():
    scores = score(SLIDE, scarred(30, trusted=()))
    assert (scores.ifta_percent, scores.is_provisional("ifta_percent")) == (30, True)
    assert {scores.banff_ci, scores.banff_ct, scores.oxford_t, scores.adequacy} == {None}


@pytest.mark.parametrize(
    ("origin", "grade"),
    [
        ({"trusted": ("cortex", "ifta")}, 2),
        ({"trusted": ("ifta",)}, None),
        ({"trusted": ("cortex", "ifta"), "unfamiliar": ("it is out of focus",)}, None),
        ({"trusted": ("cortex", "ifta"), "scope": shapely.box(0, 0, 400, 1000)}, None),
    ],
)
def test_a_proven_model_unlocks_the_grade_on_a_slide_like_its_own(origin, grade):
    assert score(SLIDE, scarred(30, **origin)).banff_ci == grade


def test_review_unlocks_the_grade_even_on_an_unfamiliar_slide():
    layers = as_reviewed("", scarred(30, unfamiliar=("it is out of focus",)), ["Cortex", "IFTA"])
    scores = score(SLIDE, layers)
    assert (scores.banff_ci, scores.oxford_t) == (2, None)


def test_a_review_of_part_of_the_cortex_unlocks_nothing():
    *others, ifta = scarred(30)
    partly = replace(ifta, shapes=(*ifta.shapes, strip(0, 700, "reviewed")))
    assert score(SLIDE, [*others, partly]).banff_ci is None


@pytest.mark.parametrize(("count", "oxford", "flags"), [(6, None, 1), (7, None, 0), (8, 1, 0)])
def test_an_inadequate_biopsy_is_flagged_and_keeps_its_ci(count, oxford, flags):
    scores = score(SLIDE, scarred(30, count))
    assert (scores.banff_ci, scores.oxford_t, len(scores.flags)) == (2, oxford, flags)


def test_what_was_not_measured_makes_a_range():
    scores = score(SLIDE, scarred(30, 25))
    assert (scores.chronicity_range, scores.chronicity_grade) == ((4, 5), "mild to moderate")
    assert scores.donor_range == (4, 7)
    assert score(SLIDE, scarred(30, 24)).donor_range is None


def tubules(*groups):
    return Layer("Tubules", tuple(strip(20 * i, 20 * i + 10, g) for i, g in enumerate(groups)))


@pytest.mark.parametrize(("atrophic", "ct"), [(0, 0), (1, 1), (2, 2), (3, 3)])
def test_ct_comes_from_atrophic_tubules_where_they_are_trusted(atrophic, ct):
    layer = tubules(*["atrophic tubule"] * atrophic, *["tubulitis"] * (4 - atrophic), "artery")
    scores = score(SLIDE, [*scarred(60), layer])
    assert (scores.banff_ct, scores.banff_ci, scores.adequacy) == (ct, 3, "marginal")
    assert scores.tubule_diameter_um == pytest.approx(20, rel=0.15)


def test_a_class_that_the_model_never_learned_is_not_trained_and_never_zero():
    origin, history = Provenance("1", "m", ("tubule",)), History(reviewed="someone")
    scores = score(
        SLIDE, [*scarred(60), replace(tubules("tubule"), origin=origin, history=history)]
    )
    assert scores.tubule_classes["atrophic tubule"] == "not trained"
    assert (scores.arteries, scores.atrophy_from, scores.banff_ct) == (None, "IFTA", 3)


@pytest.mark.parametrize(
    ("kind", "count", "grade"),
    [
        ("crescent", 1, None),
        ("cellular crescent", 1, 1),
        ("fibrocellular crescent", 2, 2),
        ("fibrous crescent", 2, 0),
    ],
)
def test_components_give_oxford_s_and_only_typed_crescents_give_c(kind, count, grade):
    glomeruli = [strip(50 * i, 50 * i + 40, "glomerulus") for i in range(8)]
    parts = [strip(50 * i, 50 * i + 30, "tuft") for i in range(8)] + [strip(0, 12, "sclerosis")]
    parts += [strip(50 * i + 30, 50 * i + 40, kind) for i in range(count)]
    layers = Layer("Glomeruli", tuple(glomeruli)), Layer("Glomerular components", tuple(parts))
    scores = score(SLIDE, layers)
    assert (scores.crescents_percent, scores.oxford_c, scores.oxford_s) == (12.5 * count, grade, 1)
    assert scores.sclerotic_proportion_percent == 100 * 0.4 / 8


def trusted_layers(*extra):
    """Eight glomeruli with their tufts, from a model that is trusted for all that it knows."""
    layers = []
    for name, classes, width in (
        ("Glomeruli", CLASSES, 40),
        ("Glomerular components", ("tuft", "sclerosis", "crescent"), 30),
    ):
        shapes = [
            replace(strip(50 * i, 50 * i + width, classes[0]), by_model=True) for i in range(8)
        ]
        shapes += [shape for shape in extra if layer_of(shape.group) == name]
        origin = Provenance("1", "m", classes, trusted=classes)
        layers.append(Layer(name, tuple(shapes), origin, History(1)))
    return layers


SEGMENTAL = strip(500, 540, "segmentally sclerotic glomerulus")
TUFT = replace(strip(500, 530, "tuft"), by_model=True)
SPECK = Shape(shapely.box(5, 5, 9, 9), "sclerosis")


@pytest.mark.parametrize(
    ("shapes", "grade"),
    [
        ((), 0),
        ((SEGMENTAL, TUFT), 1),
        ((replace(SEGMENTAL, by_model=True), TUFT), None),
        ((SPECK,), 1),
        ((replace(SPECK, by_model=True),), 0),
    ],
)
def test_a_segmental_lesion_that_a_person_drew_is_never_s0(shapes, grade):
    assert score(SLIDE, trusted_layers(*shapes)).oxford_s == grade


def test_an_arteriole_is_neither_an_artery_nor_a_tubule():
    scores = score(SLIDE, [*scarred(0), tubules("tubule", "artery", "arteriole")])
    assert (scores.tubules, scores.arteries) == (1, 1)


def test_a_layer_that_is_unassessable_gives_no_figure_until_it_is_reviewed():
    glomeruli, cortex, _ = scarred(30)
    ifta = scarred(30, unassessable_stains=("silver",))[2]
    assert score(SLIDE, [glomeruli, cortex, ifta], stain="PAS").ifta_percent == 30
    scores = score(SLIDE, [glomeruli, cortex, ifta], stain="silver")
    assert (scores.ifta_percent, scores.status["banff_ci"]) == (
        None,
        "not assessable: the model's IFTA is not reliable in this stain (silver)",
    )
    assert (
        score(SLIDE, as_reviewed("", [glomeruli, cortex, ifta], ["IFTA"]), stain="silver").banff_ci
        == 2
    )
