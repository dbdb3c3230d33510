"""Train one layer, and keep the result only if it beats its parent on held-out tissue."""

import copy
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nephroloop.annotations.dataset import TEST, VALIDATION, Example, find_examples, of_split
from nephroloop.annotations.vocabulary import classes_of, layer_name
from nephroloop.errors import InputError
from nephroloop.models.card import LayerCard, TrainingRecord
from nephroloop.models.compiler import compile_layer
from nephroloop.models.model import LayerModel, Model, load_model, new_model
from nephroloop.models.runtime import choose_device
from nephroloop.options import STARTER, DatasetOptions, TrainOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.saving import prepare_folder
from nephroloop.training.augmentation import augment
from nephroloop.training.device import to_device
from nephroloop.training.loop import FINE_TUNING, NEW_NETWORK, optimise
from nephroloop.training.patches import PatchSampler
from nephroloop.training.sheets import make_sheet
from nephroloop.training.split import Lesson, split_lessons
from nephroloop.training.start import starting_card, starting_network
from nephroloop.training.validation import Dice, Validation

logger = logging.getLogger(__name__)

_COMPILE_SECONDS = 6
_CHECKS = 5
# A later network is taken unless an earlier one beats it by more than chance would.
_NOISE = 0.01


@dataclass(frozen=True)
class Outcome:
    model: Model
    improved: bool
    """False when `model` is the parent, because nothing better was found."""
    message: str


def train(
    source: str | Path,
    out: str | Path,
    *,
    split: str | None = None,
    um_per_px: float | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Outcome:
    """Train on a folder of labelled slides or a manifest, and always write a usable model to `out`.

    The other options are those of `nephroloop train`: see `TrainOptions`.
    """
    DatasetOptions(split=split, um_per_px=um_per_px)
    settings, out = TrainOptions(**options), Path(out)
    deadline = time.monotonic() + 60 * settings.minutes
    if out.is_dir():
        raise InputError(out, "is a folder. Give --out a file name, such as lab.nlmodel.")
    prepare_folder(out.parent)
    parent = None if settings.is_new_network else load_model(settings.parent or STARTER)
    layer = layer_name(settings.layer)
    inherited = parent.layer(layer) if parent else None
    examples = _training_examples(source, split, um_per_px)
    lessons = _read_lessons(examples, layer, inherited.card.classes if inherited else ())
    if not lessons:
        raise InputError(source, f"has no reviewed labels for {layer}. See the lines above.")

    card = starting_card(settings, layer, inherited, lessons)
    past = _with_sources(card.training, examples)
    learned, message = learn(
        replace(card, training=past), parent, lessons, settings, deadline, progress
    )
    model = new_model(out.stem, learned, parent) if learned else parent
    assert model is not None
    model.save(out)
    return Outcome(model, learned is not None, message)


def learn(
    card: LayerCard,
    parent: Model | None,
    lessons: Sequence[Lesson],
    settings: TrainOptions,
    deadline: float,
    progress: Progress,
) -> tuple[LayerModel | None, str]:
    """The trained layer, or None if the parent's is as good, and a sentence that says why."""
    device = "cuda" if choose_device(settings.device) == "cuda" else "cpu"
    torch.set_num_threads(settings.thread_count)
    torch.manual_seed(settings.seed)
    inherited = parent.layer(card.name) if parent else None
    network = starting_network(card, parent).to(device)
    training, held_out = split_lessons(lessons, card.training)
    logger.info(
        "Training %s on the %s, from %d slides. Validating on: %s.",
        card.name, "GPU" if device == "cuda" else "CPU", len(training),
        ", ".join(lesson.slide.name for lesson in held_out),
    )  # fmt: skip
    sheets = []
    for done, lesson in enumerate((*training, *held_out)):
        progress(0.05 * done / (len(training) + len(held_out)), f"Reading {lesson.slide.name}")
        sheets.append(make_sheet(lesson.slide, lesson.truths, card))
    if not any(len(sheet.anchors) for sheet in sheets[: len(training)]):
        raise InputError("The training slides", "have no tissue where their labels are reviewed.")
    sampler = PatchSampler(sheets[: len(training)], [m.patient for m in training], settings.seed)
    validation = Validation(sheets[len(training) :], card.classes, 32 + int(16 * settings.minutes))

    before = validation.dice(network, device) if inherited else Dice({}, -1)
    best, best_network, best_step = before, None, 0
    seconds = max(deadline - time.monotonic() - _COMPILE_SECONDS, 15 * settings.minutes)
    recipe = FINE_TUNING if inherited else NEW_NETWORK
    run = optimise(network, sampler, recipe, seconds, _CHECKS, part_of(progress, 0.05, 0.95))
    for step, averaged in run:
        dice = validation.dice(averaged, device)
        logger.info("Step %d: validation Dice %s.", step, dice)
        if dice.overall > max(before.overall, best.overall - _NOISE):
            best, best_network, best_step = dice, copy.deepcopy(averaged), step
    if best_network is None:
        return None, f"Nothing better was found, so this is the parent (validation Dice {before})."

    progress(0.95, "Compiling for the CPU")
    record = replace(
        card.training,
        training_slides=_joined(card.training.training_slides, [m.slide.name for m in training]),
        training_patients=_joined(card.training.training_patients, [m.patient for m in training]),
        validation_slides=_joined(
            card.training.validation_slides,
            [m.slide.name for m in held_out if m.patient not in {t.patient for t in training}],
        ),
        validation_dice=best.by_class,
        parent_validation_dice=before.by_class,
        steps=best_step,
        minutes=settings.minutes,
        device=device,
    )
    layer = compile_layer(replace(card, training=record), best_network, _calibration(sampler))
    return layer, f"Validation Dice {best}" + (f", from {before}." if inherited else ".")


def _training_examples(source: str | Path, split: str | None, scale: float | None) -> list[Example]:
    examples = find_examples(source, scale)
    if split:
        chosen = of_split(source, examples, split)
        return [e for e in examples if e in chosen or e.split == VALIDATION]
    return [example for example in examples if example.split != TEST]


def _read_lessons(examples: Sequence[Example], layer: str, known: Sequence[str]) -> list[Lesson]:
    lessons: dict[Path, Lesson] = {}
    for example in examples:
        image = example.image.resolve()
        lesson = lessons.get(image) or Lesson(example.open(), (), example.patient)
        if truth := example.truth(lesson.slide, layer, known or classes_of(layer)):
            held_out = lesson.for_validation or example.split == VALIDATION
            lessons[image] = replace(
                lesson, truths=(*lesson.truths, truth), for_validation=held_out
            )
    return list(lessons.values())


def _with_sources(record: TrainingRecord, examples: Sequence[Example]) -> TrainingRecord:
    sources = [example.label_source or "label files given to train" for example in examples]
    return replace(
        record,
        label_sources=_joined(record.label_sources, sources),
        credits=_joined(record.credits, [example.credit for example in examples if example.credit]),
    )


def _joined(before: Sequence[str], added: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*before, *added)))


def _calibration(sampler: PatchSampler) -> list[np.ndarray]:
    """Patches as they are and restained, so that int8 has the range for other labs' slides."""
    batch = sampler.draw(48)
    rgb = augment(*to_device(batch.pixels[24:], batch.ruled_out[24:], "cpu"))
    restained = (rgb * 255).byte().permute(0, 2, 3, 1).contiguous().numpy()
    return [*batch.pixels[:24], *restained]
