"""Train a folder's next model on its corrections, and use it only if it passes the gate."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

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
    from nephroloop.training.trainer import TrainingResult

logger = logging.getLogger(__name__)

_LABEL_SOURCE = "corrections and reviews in Digital Slide Archive"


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
    name, training = _next_name(registry, parent), part_of(progress, 0.02, 0.98)
    result = improve(parent, examples, name, options, deadline, checkpoints, training)
    with finishing():
        is_promoted = result.passed and registry.current_id() == parent_id
        headline = _headline(result, is_promoted, registry.current_name())
        verdict = _verdict(result, is_promoted, headline)
        item = store_model(registry, result.trained, result.message, verdict)
        if is_promoted:
            registry.make_current(item)
        report = archive.attach(item, "report.html", render_training(result, headline))
        result.clear_checkpoints(checkpoints)
    return Retrained(headline, result.message, archive.page_address(report))


def training_examples(
    stores: Sequence[Store], progress: Progress = silent
) -> dict[str, list[TrainingExample]]:
    """By layer. A slide with no truth is never opened."""
    examples: dict[str, list[TrainingExample]] = {}
    for store, layers in with_layers(stores, progress):
        layers = [layer for layer in layers if has_truth(layer)]
        if not layers or (slide := slide_or_none(store)) is None:
            continue
        for layer in layers:
            if truth := truth_of(layer, slide):
                example = TrainingExample(
                    slide, (truth,), store.patient, label_source=_LABEL_SOURCE
                )
                examples.setdefault(layer.name, []).append(example)
                logger.info("%s, %s: %s.", slide.name, layer.name, example.summary())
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
    return (
        f"{name} was not better, so Segment still uses the model {current}. "
        "Review more slides and try again."
    )


def _verdict(result: "TrainingResult", is_promoted: bool, headline: str) -> dict[str, Any]:
    """For the panel. Classes are listed, since the archive takes no dots in a metadata key."""
    layers = [
        {
            "layer": trained.layer.card.name,
            "passed": trained.verdict.passed,
            "summary": trained.summary(has_parent=True),
            "dice": [
                {"class": name, "new": dice, "parent": record.parent_validation_dice.get(name)}
                for name, dice in record.validation_dice.items()
            ],
        }
        for trained in result.layers
        for record in [trained.layer.card.training]
    ]
    return {"promoted": is_promoted, "headline": headline, "layers": layers}
