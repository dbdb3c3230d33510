"""Whether to train a layer's network after calibrating it, and which of the two to keep."""

from collections.abc import Sequence
from dataclasses import replace

from nephroloop.evaluation.metrics import ANY
from nephroloop.models.model import Model
from nephroloop.options.training import TrainOptions
from nephroloop.training.evidence import gather
from nephroloop.training.example import TrainingExample
from nephroloop.training.gate import QUICK_MINUTES
from nephroloop.training.trained_layer import TrainedLayer

# A network that is nearly right learns only noise from a handful of corrections, and the few
# objects that can be held out cannot show that harm. See docs/explanation/accuracy.md.
_FEWEST_CORRECTIONS, _NEARLY_RIGHT_DICE = 20, 0.85


def needs_training(
    calibrated: TrainedLayer | None, examples: Sequence[TrainingExample], settings: TrainOptions
) -> bool:
    if calibrated is None or settings.minutes > QUICK_MINUTES:
        return True
    evidence, truths = calibrated.evidence, [t for example in examples for t in example.truths]
    if evidence.after.dice.get(ANY, 1) < _NEARLY_RIGHT_DICE:
        return True
    if not calibrated.layer.card.is_countable:
        return bool(evidence.corrections_after) or any(truth.corrections for truth in truths)
    reviewed = sum(len(example.reviewed_objects) for example in examples)
    left = evidence.corrections_after * reviewed / max(1, evidence.objects)
    loose = sum(not t.reviewed.intersects(place) for t in truths for place in t.corrections)
    return left + loose >= _FEWEST_CORRECTIONS


def better_of(
    calibrated: TrainedLayer, trained: TrainedLayer, parent: Model | None, settings: TrainOptions
) -> TrainedLayer:
    """`calibrated` has passed the gate, so the new network must beat that and not just `parent`."""
    if trained.verdict.is_better and _beats(trained, calibrated, parent, settings):
        return trained
    why = "It is no better." if trained.verdict.passed else trained.verdict.reason
    reason = f"{calibrated.verdict.reason} A newly trained network is not used. {why}"
    verdict = replace(calibrated.verdict, reason=reason)
    return replace(calibrated, verdict=verdict, has_checkpoint=trained.has_checkpoint)


def _beats(
    trained: TrainedLayer, calibrated: TrainedLayer, parent: Model | None, settings: TrainOptions
) -> bool:
    if not calibrated.verdict.is_better:
        return True
    tissue, own = replace(trained.tissue, unreviewed=[]), trained.evidence
    proposals = tissue.proposals_by(calibrated.layer, parent, settings)
    other = gather(tissue, proposals, proposals, ())
    needs_more = trained.layer.card.is_countable and own.corrections_after > other.corrections_after
    return own.after.wrong_um2.sum() < other.after.wrong_um2.sum() and not needs_more
