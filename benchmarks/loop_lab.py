"""A lab for the benchmarks of Retrain: its slides, its model, and how that does on others."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from benchmarks.corrector import Case
from benchmarks.data import OUT, labelled_slides, real_data
from nephroloop import Segmenter
from nephroloop.annotations.classes import GLOMERULI, GLOMERULUS, classes_of
from nephroloop.annotations.layer import Layer
from nephroloop.datasets.labelled_slides import LabelledSlide, find_labelled_slides
from nephroloop.evaluation.corrections import corrections_needed
from nephroloop.evaluation.metrics import ANY
from nephroloop.models.card import TrainingRecord
from nephroloop.models.model import Model
from nephroloop.options.training import RetrainOptions, TrainOptions
from nephroloop.training.checkpoint import FileCheckpointStore
from nephroloop.training.evidence import measure
from nephroloop.training.example import TrainingExample
from nephroloop.training.trainer import improve

_PROPOSALS: dict[tuple, Layer] = {}


def opened(slides: Sequence[LabelledSlide]) -> list[TrainingExample]:
    """Each with its real labels, as `nephroloop train` reads them."""
    examples = []
    for labelled in slides:
        slide = labelled.open()
        truth = labelled.truth(slide, GLOMERULI, labelled.layers(slide, ()))
        examples.append(TrainingExample(slide, (truth,) if truth else (), labelled.patient))
    return examples


@cache
def photos() -> list[TrainingExample]:
    return opened(find_labelled_slides(real_data() / "biopsy-photos/manifest.csv"))


@cache
def of_test_split(folder: str) -> list[TrainingExample]:
    return opened(labelled_slides("test", folder))


@cache
def structures(kind: str) -> list[TrainingExample]:
    """Small fields of another source, whose capsules or tufts stand for its glomeruli."""
    images = sorted((real_data() / "structures" / kind).glob("*.jpg"))
    classes = classes_of(GLOMERULI)[:2]
    return opened(
        [LabelledSlide(i, i.with_suffix(".mask.png"), "", "", 2, classes) for i in images]
    )


def proposals(model: Model, examples: Sequence[TrainingExample]) -> list[Layer]:
    """Each slide is segmented once by each network and calibration."""
    (layer,) = model.select([GLOMERULI])
    key = hash(layer.cpu_weights), repr(replace(layer.card, training=TrainingRecord()))
    if new := [example.slide for example in examples if (key, example.slide) not in _PROPOSALS]:
        segmenter = Segmenter(model=model, layers=[GLOMERULI])
        _PROPOSALS.update({(key, slide): segmenter.segment(slide)[0] for slide in new})
    return [_PROPOSALS[key, example.slide] for example in examples]


def dice(model: Model, examples: Sequence[TrainingExample], group: str = ANY) -> float:
    card = model.select([GLOMERULI])[0].card
    return round(measure(examples, proposals(model, examples), card).dice[group], 4)


def scores(model: Model, examples: Sequence[TrainingExample]) -> dict:
    card = model.select([GLOMERULI])[0].card
    corrections = sum(
        len(corrections_needed(found.objects, truth, card, example.slide.um_per_px))
        for example, found in zip(examples, proposals(model, examples), strict=True)
        for truth in example.truths
    )
    return {"corrections": corrections, "dice": dice(model, examples)}


@cache
def pas_dice(model: Model) -> float:
    return dice(model, of_test_split("sections"), GLOMERULUS)


def segment(model: Model, cases: Sequence[Case]) -> None:
    segmenter = Segmenter(model=model, layers=[GLOMERULI])
    for case in cases:
        case.segment(segmenter)


def retrain(
    model: Model, examples: Sequence[TrainingExample], seed: int, layer: str = GLOMERULI
) -> tuple[Model, dict]:
    """The task's own quick one. Returns the model that Segment then uses, and the run's facts."""
    settings = TrainOptions(minutes=RetrainOptions().duration, seed=seed)
    start, cpu_start = time.monotonic(), time.process_time()
    deadline, checkpoints = start + 60 * settings.minutes, FileCheckpointStore(OUT / "lab")
    outcome = improve(model, {layer: examples}, "lab", settings, deadline, checkpoints)
    (learned,) = outcome.layers
    return outcome.model, {
        "promoted": outcome.passed,
        "better": learned.verdict.is_better,
        "steps": learned.curve[-1][0] if learned.curve else 0,
        "seconds": round(time.monotonic() - start, 1),
        "cpu_seconds": round(time.process_time() - cpu_start, 1),
        "verdict": outcome.message,
    }
