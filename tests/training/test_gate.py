from dataclasses import replace

import numpy as np
import pytest
import shapely

from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.models.card import LayerCard, LayerKind
from nephroloop.training.evidence import Drift, Evidence, gather, without_accepted_edges
from nephroloop.training.example import TrainingExample
from nephroloop.training.gate import judge
from nephroloop.training.gate_tissue import GateTissue, Proposals
from nephroloop.training.trust import trusted_classes
from nephroloop.training.validation import Measurement
from tests.annotations.item import NORMAL, PITCH, SCLEROTIC, Item, cell, disc, found
from tests.helpers import filled, slide_of

SLIDE = slide_of(filled(12 * PITCH, PITCH), 1)
CARD = LayerCard("Glomeruli", (NORMAL, SCLEROTIC), 3, "", "", 1500, LayerKind.INSTANCES)
NO_DRIFT = Drift({NORMAL: 1e6}, {NORMAL: 0})


def measured(normal, sclerotic):
    """From the wrong µm² of each class, in a truth of 1 and 0.1 mm²."""
    wrong, truth = np.array([normal, sclerotic, normal + sclerotic]), np.array([1e6, 1e5, 1.1e6])
    return Measurement((NORMAL, SCLEROTIC, "any"), truth, wrong / 2, wrong / 2, 2e7)


PARENT = measured(200_000, 50_000)
SAME = Evidence(LayerKind.INSTANCES, True, 3, 50, PARENT, PARENT, 11, 11, NO_DRIFT)


def verdict_on(behind_best=None, false_shares=None, **changes):
    return judge(replace(SAME, **changes), behind_best or {}, false_shares or {})


@pytest.mark.parametrize(
    ("normal", "sclerotic", "passed", "words"),
    [
        (150_000, 40_000, True, "It is better"),
        (215_000, 50_000, True, "about as good"),
        (235_000, 50_000, False, "outlines objects of any class worse"),
        (245_000, 45_000, False, "outlines glomerulus worse"),
        (100_000, 70_000, False, "outlines sclerotic glomerulus worse"),
    ],
)
def test_on_reviewed_regions_every_class_must_hold(normal, sclerotic, passed, words):
    verdict = verdict_on(after=measured(normal, sclerotic))
    assert (verdict.passed, verdict.validated, bool(verdict.advice)) == (passed, True, not passed)
    assert words in verdict.reason


def test_the_verdict_counts_her_corrections():
    verdict = verdict_on(after=measured(100_000, 50_000), corrections_after=4)
    assert "on 3 held-out slides you would have made 4 corrections, not 11" in verdict.reason


def test_better_outlines_do_not_make_up_for_more_corrections():
    assert not verdict_on(after=measured(100_000, 50_000), corrections_after=12).passed


def test_small_losses_cannot_add_up_along_a_line():
    first = verdict_on(after=measured(215_000, 50_000))
    second = verdict_on(first.behind_best, after=measured(215_000, 50_000))
    assert (first.passed, second.passed) == (True, False)
    assert "worse than an earlier model" in second.reason
    assert verdict_on(first.behind_best, after=measured(150_000, 50_000)).behind_best == {}


@pytest.mark.parametrize(
    ("normal", "corrections", "passed"),
    [(185_000, 11, False), (185_000, 10, True), (1e5, 11, True)],
)
def test_with_few_held_out_objects_it_must_be_plainly_better(normal, corrections, passed):
    after = measured(normal, 50_000)
    assert verdict_on(objects=5, after=after, corrections_after=corrections).passed == passed


@pytest.mark.parametrize(
    ("after", "passed", "words"),
    [(measured(100_000, 50_000), True, "mends 40%"), (PARENT, False, "does not mend")],
)
def test_on_corrections_alone_it_must_mend_them(after, passed, words):
    verdict = verdict_on(after=after, validated=False)
    assert (verdict.passed, verdict.validated) == (passed, False)
    assert words in verdict.reason


@pytest.mark.parametrize("validated", [True, False])
@pytest.mark.parametrize(
    ("drift", "words"),
    [
        (Drift({NORMAL: 1e6}, {NORMAL: 1e6}), "drops 100% of what is now outlined as glomerulus"),
        (replace(NO_DRIFT, added_share=0.15), "a further 15%"),
    ],
)
def test_a_large_change_on_unreviewed_tissue_is_refused(drift, words, validated):
    verdict = verdict_on(after=measured(0, 0), drift=drift, validated=validated)
    assert not verdict.passed
    assert words in verdict.reason


def test_a_class_that_the_reviews_show_to_be_mostly_false_may_go():
    drift = Drift({SCLEROTIC: 1e6}, {SCLEROTIC: 9e5})
    assert verdict_on(false_shares={SCLEROTIC: 0.8}, after=measured(0, 0), drift=drift).passed


def tissue_of(item, seconds=60):
    example = TrainingExample(SLIDE, (truth_of(item.layer(), SLIDE),))
    return GateTissue.choose([example], [], CARD, CARD.classes, seconds)


def test_corrections_and_accepted_points_do_not_validate():
    item = Item()
    document = item.segment(found(0), found(1))
    item.draw(document, disc(2))
    for site in (0, 1):
        item.draw(document, disc(site).centroid, "reviewed")
    assert tissue_of(item).validated is False


def test_with_reviewed_regions_neither_loose_corrections_nor_accepted_edges_are_judged():
    item = Item()
    document = item.segment(found(0))
    for site in (1, 5):
        item.draw(document, disc(site))
    item.draw(document, (cell(0) | cell(1)).envelope, "reviewed")
    tissue = tissue_of(item)
    known = without_accepted_edges(tissue.held_out[0]).known
    assert tissue.validated
    assert known.contains(disc(0, 65) | disc(1, 90))
    assert not known.intersects(disc(0).boundary | disc(5))


def test_unsure_objects_and_likely_misses_that_she_reviewed_are_judged():
    item = Item()
    item.segment(found(0), found(1, confidence=0.8), misses=[found(2, confidence=0.3)])
    item.review_all()
    before, after = (
        Proposals([Layer("Glomeruli", tuple(map(found, sites)))], []) for sites in ((0, 1), (0, 2))
    )
    evidence = gather(tissue_of(item), before, after, CARD.classes)
    assert (evidence.corrections_before, evidence.corrections_after) == (0, 2)
    assert [change.is_mended for change in evidence.changes] == [False, False]


@pytest.mark.parametrize(("becomes", "is_lost"), [("artery", True), ("distal tubule", False)])
def test_a_class_that_no_review_vouches_for_is_checked_against_the_parent(becomes, is_lost):
    card = replace(CARD, name="Tubules", classes=("tubule", "artery", "distal tubule"))
    arteries = Layer("Tubules", (Shape(disc(0), "artery"), Shape(disc(1), "artery")))
    truth = replace(truth_of(arteries, SLIDE), complete_for=frozenset({"artery"}))
    tissue = GateTissue.choose([TrainingExample(SLIDE, (truth,))], [], card, ["tubule"], 60)
    old = [replace(found(site), group="tubule", confidence=0.95) for site in range(2, 12)]
    new = [replace(shape, group=becomes) for shape in old]
    before, after = ([Layer("Tubules", tuple(shapes))] for shapes in (old, new))
    drift = gather(tissue, Proposals(before, before), Proposals(after, after), ["tubule"]).drift
    assert drift.sure_um2["tubule"] == pytest.approx(10 * disc(0).area, rel=0.01)
    assert drift.lost_um2["tubule"] == pytest.approx(drift.sure_um2["tubule"] * is_lost, abs=1)


@pytest.mark.parametrize(("moved_um", "lost_share"), [(-20, 0), (0, 0.44)])
def test_outlines_that_an_offset_moved_in_are_not_taken_for_lost(moved_um, lost_share):
    tissue = GateTissue.choose([], [TrainingExample(SLIDE, ())], CARD, [NORMAL], 60)
    before, after = (
        Proposals([], [Layer("Glomeruli", (replace(found(1, confidence=1), geometry=disc(1, r)),))])
        for r in (80, 60)
    )
    drift = gather(tissue, before, after, [NORMAL], moved_um).drift
    assert drift.lost_um2[NORMAL] / drift.sure_um2[NORMAL] == pytest.approx(lost_share, abs=0.02)


def test_the_gate_looks_at_no_more_tissue_than_a_run_has_time_for():
    slide = slide_of(filled(1500, 1500), 6)
    truth = truth_of(Layer("Glomeruli", (Shape(disc(0), NORMAL), Shape(disc(1), NORMAL))), slide)
    examples = [TrainingExample(slide, (truth,))] * 6
    short, long = (GateTissue.choose(examples, [], CARD, (), seconds) for seconds in (60, 600))
    areas = [sum(example.known.area for example in tissue.held_out) for tissue in (short, long)]
    assert areas == [pytest.approx(2 * 1500**2, rel=0.15), 6 * 1500**2]


def trust(labelled, proposed, patients="123", card=CARD):
    truth = truth_of(Layer(card.name, tuple(labelled)), SLIDE)
    examples = [TrainingExample(SLIDE, (truth,), patient) for patient in patients]
    return trusted_classes(examples, [Layer(card.name, tuple(proposed))] * len(examples), card)


@pytest.mark.parametrize(("patients", "expected"), [("123", (NORMAL,)), (["", "", ""], ())])
def test_trust_takes_three_named_patients(patients, expected):
    assert trust([Shape(disc(0), NORMAL)], [Shape(disc(0), NORMAL)], patients) == expected


@pytest.mark.parametrize(("called", "expected"), [(5, (NORMAL, SCLEROTIC)), (4, (NORMAL,))])
def test_sclerotic_glomeruli_are_trusted_by_the_error_in_percent_sclerosis(called, expected):
    """One of five that is missed leaves a Dice of 0.89, and moves the figure by 8 points."""
    labelled, proposed = (
        [Shape(disc(site), SCLEROTIC if site < count else NORMAL) for site in range(12)]
        for count in (5, called)
    )
    assert trust(labelled, proposed) == expected


@pytest.mark.parametrize(("percent", "expected"), [(44, ("ifta",)), (48, ())])
def test_ifta_is_trusted_by_the_error_in_its_percentage(percent, expected):
    labelled, proposed = (
        [Shape(shapely.box(0, 0, SLIDE.width * share / 100, PITCH), "ifta")]
        for share in (40, percent)
    )
    assert trust(labelled, proposed, card=LayerCard("IFTA", ("ifta",), 3, "", "")) == expected
