"""Calibrate one layer, which takes seconds, and put it through the gate.

So few values are fitted that they can be cross-validated: each patient is held out in turn. The
gate then has all of the reviewed tissue to judge by, and not a fifth of it.
"""

from collections.abc import Sequence
from dataclasses import replace

from nephroloop.annotations.layer import Layer
from nephroloop.models.card import LayerCard
from nephroloop.models.model import LayerModel, Model
from nephroloop.options.training import TrainOptions
from nephroloop.tables.ids import id_key
from nephroloop.training.calibration import (
    Candidates,
    calibrated,
    can_calibrate,
    describe_changes,
    uncalibrated,
)
from nephroloop.training.evidence import gather
from nephroloop.training.example import TrainingExample
from nephroloop.training.gate import judge, judge_unchanged
from nephroloop.training.gate_tissue import GateTissue, Proposals
from nephroloop.training.split import Split, split_examples, unseen_by_network
from nephroloop.training.trained_layer import TrainedLayer
from nephroloop.training.trust import TRUSTED_PATIENTS

_FOLDS = 5
_TISSUE_SHARE = 0.5  # Of what the gate would look at, since it is segmented three times.


def calibrate_layer(
    name: str,
    parent: Model,
    examples: Sequence[TrainingExample],
    settings: TrainOptions,
    seconds: float,
) -> TrainedLayer | None:
    """None for a new layer or class, and where too little is reviewed to check it.

    A layer with nothing to calibrate is only checked, which may earn it trust.
    """
    groups = {s.group for example in examples for truth in example.truths for s in truth.objects}
    if (layer := parent.layer(name)) is None or not groups <= set((card := layer.card).classes):
        return None
    labelled = [example for example in examples if example.truths]
    patients = unseen_by_network(labelled, card.training)
    split = _calibration_split(labelled, patients, card)
    others = [*(example for example in examples if not example.truths), *split.training]
    classes, own_seconds = card.classes, seconds * _TISSUE_SHARE
    tissue = GateTissue.choose(split.validation, others, card, classes, own_seconds)
    folds = {e.slide: index % _FOLDS for index, own in enumerate(patients) for e in own}
    to_fit = [example for example in split.training or split.validation if example.slide in folds]
    if not (tissue.validated and to_fit):
        return None

    found = find_candidates(layer, parent, to_fit, settings, seconds)
    fitted, before = calibrated(card, found), tissue.proposals(parent, settings)
    held_whole = split.held_whole if split.training else split.validation
    if fitted != card:
        cards = [
            fitted
            if split.training
            else calibrated(card, [c for c in found if folds[c.example.slide] != folds[e.slide]])
            for e in tissue.held_out
        ]
        after = _proposals(tissue, layer, cards, fitted, parent, settings)
        moved_um = fitted.outline_offset_um - card.outline_offset_um
        evidence = gather(tissue, before, after, classes, moved_um)
        if (verdict := judge(evidence, card.training.behind_best, {})).is_better:
            verdict = replace(verdict, reason=f"{verdict.reason} {describe_changes(card, fitted)}")
            result = TrainedLayer(replace(layer, card=fitted), verdict, evidence, tissue, split)
            return result.with_findings(after.held_out, held_whole, True)
    evidence = gather(tissue, before, before, ())
    result = TrainedLayer(layer, judge_unchanged(evidence, card.training), evidence, tissue, split)
    result = result.with_findings(before.held_out, held_whole, True)
    if len({id_key(e.patient) for e in held_whole if e.patient}) < TRUSTED_PATIENTS:
        return result
    trusted = result.layer.card.training.trusted
    return replace(result, verdict=judge_unchanged(evidence, card.training, trusted))


def find_candidates(
    layer: LayerModel,
    parent: Model | None,
    examples: Sequence[TrainingExample],
    settings: TrainOptions,
    seconds: float,
) -> list[Candidates]:
    """In the reviewed regions. Corrections alone would show only where the model is wrong."""
    if not can_calibrate(layer.card):
        return []
    tissue = GateTissue.choose(examples, (), layer.card, (), seconds * _TISSUE_SHARE)
    if not tissue.validated:
        return []
    proposals = tissue.proposals_by(replace(layer, card=uncalibrated(layer.card)), parent, settings)
    return list(map(Candidates, tissue.held_out, proposals.held_out))


def _calibration_split(
    examples: Sequence[TrainingExample], patients: list[list[TrainingExample]], card: LayerCard
) -> Split:
    """With nothing for training, the validation examples are to be held out in turn."""
    split, unseen = split_examples(examples, card.training), [e for own in patients for e in own]
    fingerprints = (*card.training.calibration_fingerprints, *(e.slide.fingerprint for e in unseen))
    record = replace(split.record, calibration_fingerprints=tuple(dict.fromkeys(fingerprints)))
    reviewed = [own for own in patients if any(example.reviewed_objects for example in own)]
    if len(reviewed) < 2 or any(example.for_validation for example in examples):
        return replace(split, record=record)
    return Split([], unseen, True, record)


def _proposals(
    tissue: GateTissue,
    layer: LayerModel,
    cards: Sequence[LayerCard],
    final: LayerCard,
    parent: Model,
    settings: TrainOptions,
) -> Proposals:
    """Each held-out example by its own one of `cards`, and the unreviewed tissue by `final`."""
    held_out: dict[TrainingExample, Layer] = {}
    unreviewed: list[Layer] = []
    for card in {repr(card): card for card in (*cards, final)}.values():
        own = [e for e, other in zip(tissue.held_out, cards, strict=True) if other == card]
        part = replace(tissue, held_out=own, unreviewed=tissue.unreviewed * (card == final))
        proposals = part.proposals_by(replace(layer, card=card), parent, settings)
        held_out |= dict(zip(own, proposals.held_out, strict=True))
        unreviewed += proposals.unreviewed
    return Proposals([held_out[example] for example in tissue.held_out], unreviewed)
