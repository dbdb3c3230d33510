"""The task Retrain."""

import logging
import time
from typing import TYPE_CHECKING

from nephroloop.options.segmenting import DeviceOptions, ReviewOptions
from nephroloop.options.training import FolderOptions, RetrainOptions, TrainOptions
from nephroloop.progress import Progress, part_of
from nephroloop.tasks.job import Job, finishing
from nephroloop.tasks.models import fetch_model, store_model
from nephroloop.tasks.spec import Task

if TYPE_CHECKING:
    from nephroloop.archive.client import Archive, Document
    from nephroloop.archive.model_registry import ModelRegistry
    from nephroloop.training.example import TrainingExample
    from nephroloop.training.trainer import TrainingResult

logger = logging.getLogger(__name__)


def run(job: Job) -> None:
    started, progress, archive, folder = time.monotonic(), job.progress, job.archive, job.folder
    from nephroloop.archive.annotations import SlideAnnotations
    from nephroloop.archive.model_registry import ArchiveCheckpointStore, ModelRegistry

    minutes = job.options(RetrainOptions).duration
    settings = TrainOptions(minutes=minutes, **vars(job.options(DeviceOptions)))
    registry = ModelRegistry(archive, folder["_id"])
    replaces, parent = registry.current_id(), fetch_model(registry)
    SlideAnnotations(archive, job.item).mark_reviewed(job.options(ReviewOptions).layer_names)
    examples = _gather(archive, folder, part_of(progress, 0, 0.02))
    if not examples:
        print(
            f"Nothing in {folder['name']} is corrected or reviewed, so there is nothing to learn "
            "and nothing was changed. Correct some outlines, or mark a region reviewed."
        )
        return

    from nephroloop.training.trainer import improve

    checkpoints = ArchiveCheckpointStore(archive, folder["_id"])
    name, deadline = f"Model {len(registry.items()) + 1}", started + 60 * settings.minutes
    learning = part_of(progress, 0.02, 0.98)
    outcome = improve(parent, examples, name, settings, deadline, checkpoints, learning)
    with finishing():
        headline = _publish(registry, outcome, replaces)
        outcome.clear_checkpoints(checkpoints)
    progress(1, headline)


def _gather(
    archive: "Archive", folder: "Document", progress: Progress
) -> dict[str, list["TrainingExample"]]:
    """Each layer's lessons. A slide with no truth is never opened."""
    from nephroloop.annotations.corrections.truth import has_truth, truth_of
    from nephroloop.archive.folder import annotated_items
    from nephroloop.archive.metadata import patient_of
    from nephroloop.training.example import TrainingExample

    examples: dict[str, list[TrainingExample]] = {}
    for found in annotated_items(archive, folder, progress):
        layers = [layer for layer in found.layers if has_truth(layer)]
        if not layers or (slide := found.open()) is None:
            continue
        for layer in layers:
            if truth := truth_of(layer, slide):
                source = "corrections and reviews in Digital Slide Archive"
                example = TrainingExample(
                    slide, (truth,), patient_of(found.item), label_source=source
                )
                examples.setdefault(layer.name, []).append(example)
                logger.info("%s, %s: %s.", slide.name, layer.name, example.summary())
    return examples


def _publish(registry: "ModelRegistry", outcome: "TrainingResult", replaces: str | None) -> str:
    """Keep the model whatever the verdict, and make it current only if it earned that."""
    from nephroloop.report.training import render_training

    title = outcome.trained.card.title
    item = store_model(registry, outcome.trained, outcome.message)
    if not outcome.passed:
        headline = f"{title} is kept, but Segment will go on using the model before it."
    elif registry.current_id() != replaces:
        headline = (
            f"{title} is kept, but the folder's model changed while it trained. "
            "Run Retrain again to build on that one."
        )
    else:
        registry.make_current(item)
        headline = f"{title} is now this folder's model. Run Segment to use it."
    report = registry.archive.attach(item, "report.html", render_training(outcome, headline))
    print(f"{outcome.message}\n{headline}\nReport: {registry.archive.page_address(report)}")
    return headline


RETRAIN = Task(
    name="Retrain",
    description="Teach the model what was corrected and reviewed in this slide's folder. It "
    "replaces the folder's model only if it is no worse on tissue that it did not learn from.",
    options=(RetrainOptions, ReviewOptions, FolderOptions, DeviceOptions),
    visible=("how_long", "reviewed"),
    run=run,
)
