"""Train a folder's next model on its corrections, and use it only if it passes the gate."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from nephroloop.annotations.classes import UNLEARNED_LAYERS
from nephroloop.annotations.corrections.truth import has_truth, truth_of
from nephroloop.archive.model_registry import KEY, ArchiveCheckpointStore, ModelRegistry
from nephroloop.cancelling import finishing
from nephroloop.errors import InputError
from nephroloop.models.model import Model
from nephroloop.options.training import TrainOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.training.example import TrainingExample
from nephroloop.workflows.annotated_slides import slide_or_none, with_layers
from nephroloop.workflows.models import fetch_model, store_model
from nephroloop.workflows.store import Store

if TYPE_CHECKING:
    from nephroloop.training.trained_layer import TrainedLayer
    from nephroloop.training.trainer import TrainingResult

logger = logging.getLogger(__name__)

_LABEL_SOURCE = "corrections and reviews in Digital Slide Archive"
_UNREVIEWED_SLIDES = 4


@dataclass(frozen=True)
class Retrained:
    headline: str
    """What became of the new model."""
    details: str
    report: str

    def __str__(self) -> str:
        return f"{self.details}\n{self.headline}\nReport: {self.report}"


def retrain(
    registry: ModelRegistry,
    stores: Sequence[Store],
    options: TrainOptions,
    deadline: float,
    progress: Progress = silent,
) -> Retrained:
    """The new model is kept whatever the verdict. `deadline` is in `time.monotonic` seconds."""
    parent_id, parent = registry.current_id(), fetch_model(registry)
    if not (examples := training_examples(stores, part_of(progress, 0, 0.02))):
        raise InputError(
            "Nothing in this folder",
            "is corrected or reviewed, so there is nothing to learn and nothing was changed. "
            "Correct some outlines, or sign off a slide.",
        )
    from nephroloop.report.training import render_training
    from nephroloop.training.trainer import improve  # Only now is torch worth loading.

    archive = registry.archive
    checkpoints = ArchiveCheckpointStore(archive, registry.folder_id)
    training = part_of(progress, 0.02, 0.98)
    result = improve(parent, examples, "", options, deadline, checkpoints, training)
    with finishing():
        # It is named only now, since another Retrain may have ended meanwhile.
        result = replace(result, trained=result.trained.named(_next_name(registry, parent)))
        is_promoted = result.passed and registry.current_id() == parent_id
        headline = _headline(result, is_promoted, registry.current_name())
        layers = list(map(_layer_verdict, result.layers))
        verdict = {"promoted": is_promoted, "headline": headline, "layers": layers}
        item = store_model(registry, result.trained, result.message, verdict)
        if is_promoted:
            registry.make_current(item)
        report = archive.attach(item, "report.html", render_training(result, headline))
        result.clear_checkpoints(checkpoints)
    return Retrained(headline, result.message, archive.page_address(report))


def training_examples(
    stores: Sequence[Store], progress: Progress = silent
) -> dict[str, list[TrainingExample]]:
    """By layer. Of the slides with no truth, only a few are opened, for the gate to look at."""
    examples: dict[str, list[TrainingExample]] = {}
    outlined = list(with_layers(stores, progress))
    for store, layers in outlined:
        with_truth = [m for m in layers if has_truth(m) and m.name not in UNLEARNED_LAYERS]
        if not with_truth or (slide := slide_or_none(store)) is None:
            continue
        for layer in with_truth:
            if truth := truth_of(layer, slide):
                example = TrainingExample(
                    slide, (truth,), store.patient, label_source=_LABEL_SOURCE, layers=layers
                )
                examples.setdefault(layer.name, []).append(example)
                logger.info("%s, %s: %s.", slide.name, layer.name, example.summary())
    for name, own in examples.items():
        others = [(s, m) for s, m in outlined if not any(has_truth(x) for x in m if x.name == name)]
        for store, layers in others[:: math.ceil(len(others) / _UNREVIEWED_SLIDES) or 1]:
            if slide := slide_or_none(store):
                own.append(TrainingExample(slide, (), layers=layers))
    return examples


def _next_name(registry: ModelRegistry, parent: Model) -> str:
    """Numbered past the folder's models and their ancestors, which may be from other folders."""
    listed = [item["meta"][KEY] for item in registry.items()]
    names = [parent.card.name, *(n for m in listed for n in (m["name"], *m["descends_from"]))]
    numbers = [int(found[1]) for name in names if (found := re.match(r"Model (\d+)", name))]
    return f"Model {max([len(listed), *numbers]) + 1}"


def _headline(result: "TrainingResult", is_promoted: bool, current: str) -> str:
    name = result.trained.card.name
    if is_promoted:
        return f"{name} is now this folder's model. Run Segment to use it."
    if result.passed:
        return (
            f"{name} is kept, but the folder's model changed to {current} while it trained. "
            "Run Retrain again to build on that one."
        )
    advice = result.layers[0].verdict.advice
    return f"{name} was not better, so Segment still uses the model {current}. {advice}"


def _layer_verdict(trained: "TrainedLayer") -> dict[str, Any]:
    """For the panel. Classes are listed, since the archive takes no dots in a metadata key."""
    card, verdict, evidence = trained.layer.card, trained.verdict, trained.evidence
    return {
        "layer": card.name,
        "passed": verdict.passed,
        "validated": verdict.validated,
        "summary": trained.summary(has_parent=True),
        "reason": verdict.reason,
        "advice": verdict.advice,
        "held_out_slides": evidence.slides,
        "corrections": {"new": evidence.corrections_after, "parent": evidence.corrections_before},
        "trusted": list(card.training.trusted) if verdict.passed else [],
        "dice": [
            {"class": name, "new": dice, "parent": card.training.parent_validation_dice.get(name)}
            for name, dice in card.training.validation_dice.items()
        ],
    }
