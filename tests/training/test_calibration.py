"""Fitting thresholds and the outline offset, on drawn shapes."""

from dataclasses import replace

import pytest
import shapely

from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.models.card import LayerCard, LayerKind, TrainingRecord
from nephroloop.training.calibration import Candidates, calibrated, describe_changes
from nephroloop.training.example import TrainingExample
from nephroloop.training.split import unseen_by_network
from tests.annotations.item import NORMAL, PITCH, SCLEROTIC, disc
from tests.helpers import filled, slide_of

SLIDE = slide_of(filled(12 * PITCH, PITCH), 1)
CARD = LayerCard("Glomeruli", (NORMAL, SCLEROTIC), 3, "", "", 1500, LayerKind.INSTANCES)
IFTA = LayerCard("IFTA", ("ifta",), 3, "", "", 4000, smoothing_um=16)


def candidates(found, labels, name="Glomeruli"):
    truth = truth_of(Layer(name, tuple(labels)), SLIDE)
    return [Candidates(TrainingExample(SLIDE, (truth,)), Layer(name, tuple(found)))]


def candidate(site, presence=0.99):
    return Shape(disc(site, 80), NORMAL, 20_000, presence=presence, by_model=True)


@pytest.mark.parametrize(
    ("true", "false", "fine_tuned_classes", "expected"),
    [
        ([0.97], [0.78] * 4, 0, 0.8),
        ([0.97], [0.78] * 3, 0, 0.75),
        ([0.97, 0.77], [0.78] * 5, 0, 0.75),
        ([0.67] * 4, [0.57], 0, 0.65),
        ([0.97], [], 2, 0.85),
        ([0.97], [0.87], 2, 0.9),
        ([0.97, 0.77], [], 2, 0.75),
        ([0.67] * 4, [], 2, 0.85),
    ],
)
def test_a_threshold_moves_on_clear_evidence_and_only_up_after_fine_tuning(
    true, false, fine_tuned_classes, expected
):
    found = [candidate(site, presence) for site, presence in enumerate(true + false)]
    card = calibrated(CARD, candidates(found, found[: len(true)]), fine_tuned_classes)
    assert (card.thresholds.to_propose(0), card.thresholds.to_propose(1)) == (expected, 0.9)


@pytest.mark.parametrize(
    ("radii", "accepted", "expected"),
    [
        ([70, 69, 71, 70, 55], 0, -10),
        ([86] * 5, 0, 6),
        ([70] * 3, 0, 0),
        ([70, 90] * 3, 0, 0),
        ([60] * 5, 7, 0),
    ],
)
def test_the_offset_moves_only_if_she_draws_most_outlines_another_way(radii, accepted, expected):
    found = [candidate(site) for site in range(len(radii) + accepted)]
    drawn = [Shape(disc(site, radius), NORMAL) for site, radius in enumerate(radii)]
    card = calibrated(CARD, candidates(found, drawn + found[len(radii) :]))
    assert card.outline_offset_um == expected


def scar(left, right):
    return Shape(shapely.box(left, 0, right, PITCH), "ifta")


@pytest.mark.parametrize(
    ("painted", "expected"),
    [([scar(460, 1540)], 40), ([scar(530, 1470)], -30), ([scar(500, 1500), scar(2000, 2100)], 0)],
)
def test_a_regions_offset_follows_a_standard_and_not_a_missed_patch(painted, expected):
    card = calibrated(IFTA, candidates([scar(500, 1500)], painted, "IFTA"))
    assert card.outline_offset_um == expected


def test_the_changes_are_said_in_words():
    thresholds = replace(CARD.thresholds, proposed=(0.75, 0.95))
    assert describe_changes(CARD, replace(CARD, thresholds=thresholds, outline_offset_um=-4)) == (
        "Its outlines are moved 4 µm in, to where you draw them. "
        "It proposes sclerotic glomerulus when it is 95% sure, not 90%."
    )


@pytest.mark.parametrize("only_calibrated", [True, False])
def test_a_patient_that_the_network_learned_from_is_never_held_out_in_turn(only_calibrated):
    record = TrainingRecord(
        training_fingerprints=(SLIDE.fingerprint,),
        calibration_fingerprints=(SLIDE.fingerprint,) * only_calibrated,
    )
    assert bool(unseen_by_network([TrainingExample(SLIDE, ())], record)) == only_calibrated
