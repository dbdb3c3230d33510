"""Make the next model of a line, from training examples or from label files."""

import contextlib
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nephroloop.annotations.classes import GLOMERULI, layer_name, mask_classes_of
from nephroloop.datasets.labelled_slides import (
    TEST,
    TRAIN,
    VALIDATION,
    LabelledSlide,
    find_labelled_slides,
    of_split,
)
from nephroloop.errors import InputError
from nephroloop.models.model import Model, load_model, new_model
from nephroloop.options.choices import STARTER
from nephroloop.options.parameter import documents_options
from nephroloop.options.training import DatasetOptions, TrainOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.saving import as_path, prepare_folder
from nephroloop.training.checkpoint import CheckpointStore, FileCheckpointStore
from nephroloop.training.example import TrainingExample, is_enough_to_validate
from nephroloop.training.layer_calibration import calibrate_layer
from nephroloop.training.layer_training import train_layer
from nephroloop.training.recipes import PRESETS
from nephroloop.training.trained_layer import TrainedLayer
from nephroloop.training.training_need import better_of, needs_training

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingResult:
    """The result of `train`."""

    parent: Model | None
    trained: Model
    """With the layers that passed the gate or, if none did, with all that were trained."""
    layers: tuple[TrainedLayer, ...]

    def __repr__(self) -> str:
        return f"<TrainingResult: {self.message}>"

    @property
    def passed(self) -> bool:
        """True if a layer passed the gate, or if the model has no parent to compare with."""
        return self.parent is None or any(layer.verdict.passed for layer in self.layers)

    @property
    def model(self) -> Model:
        """The model to use: the new one, or the parent if nothing passed the gate."""
        return self.trained if self.passed or self.parent is None else self.parent

    def clear_checkpoints(self, checkpoints: CheckpointStore) -> None:
        """Once the model is stored. A short run leaves a longer one's checkpoint alone."""
        for learned in self.layers:
            if learned.has_checkpoint:
                checkpoints.clear(learned.layer.card.name)

    @property
    def message(self) -> str:
        """The gate's verdict on each layer, in words."""
        return " ".join(layer.summary(self.parent is not None) for layer in self.layers)


def improve(
    parent: Model | None,
    examples: Mapping[str, Sequence[TrainingExample]],
    name: str,
    settings: TrainOptions,
    deadline: float,
    checkpoints: CheckpointStore,
    progress: Progress = silent,
) -> TrainingResult:
    """Calibrate each layer that has examples. Those that need training then share the time."""
    # A new layer that cannot pass the gate is not worth the other layers' time.
    trainable = {
        layer: own
        for layer, own in examples.items()
        if parent is None or parent.layer(layer) or is_enough_to_validate(own)
    }
    for layer in examples.keys() - trainable.keys():
        logger.warning(
            "%s is a new layer, and needs a reviewed region before it is trained.", layer
        )
    learned = _calibrate(parent, trainable, settings, progress) if parent else {}
    waiting = [n for n, own in trainable.items() if needs_training(learned.get(n), own, settings)]
    for done, layer in enumerate(waiting):
        seconds = max(deadline - time.monotonic(), 30 * settings.minutes) / (len(waiting) - done)
        own_progress = part_of(progress, done / len(waiting), (done + 1) / len(waiting))
        rival = first if (first := learned.pop(layer, None)) and first.verdict.passed else None
        start = rival.layer.card if rival else None
        try:
            trained = train_layer(
                layer, parent, start, trainable[layer], settings, seconds, checkpoints, own_progress
            )
            learned[layer] = better_of(rival, trained, parent, settings) if rival else trained
        except InputError as error:
            if rival:
                learned[layer] = rival
            elif len(trainable) == 1:
                raise
            logger.error("The network of %s is left as it was. %s", layer, error)
    if not (results := tuple(learned[layer] for layer in trainable if layer in learned)):
        raise InputError("No layer", "could be trained. See the lines above.")
    taken = [result for result in results if result.verdict.passed] or results
    return TrainingResult(parent, new_model(name, [m.layer for m in taken], parent), results)


def _calibrate(
    parent: Model,
    examples: Mapping[str, Sequence[TrainingExample]],
    settings: TrainOptions,
    progress: Progress,
) -> dict[str, TrainedLayer]:
    calibrated, seconds = {}, 60 * settings.minutes / max(1, len(examples))
    for layer, own in examples.items():
        progress(0, f"Checking {layer}")
        with contextlib.suppress(InputError):  # Training meets it again, and reports it.
            if result := calibrate_layer(layer, parent, own, settings, seconds):
                calibrated[layer] = result
    return calibrated


@documents_options(DatasetOptions, TrainOptions)
def train(
    source: str | Path,
    out: str | Path,
    *,
    split: str | None = None,
    um_per_px: float | None = None,
    progress: Progress = silent,
    parent: str | Path | None = None,
    minutes: float = TrainOptions.minutes,
    layer: str | None = None,
    preset: str | None = None,
    architecture: str | None = None,
    encoder: str | None = None,
    working_um_per_px: float | None = None,
    seed: int = TrainOptions.seed,
    device: str = TrainOptions.device,
    threads: int | None = None,
) -> TrainingResult:
    """Improve a model, or train a new one, on labelled slides.

    Args:
        source: A folder of slides with their label files, or a manifest.
        out: The model file to write. If nothing passes the gate, it gets a copy of the parent.
        progress: A function to call with the fraction that is done, and a message.

    Returns:
        The new model, and whether each layer passed the gate.

    Example:
        >>> print(nephroloop.train("labelled/", "lab.nlmodel", minutes=5).message)
    """
    DatasetOptions.of(locals())
    settings, out = TrainOptions.of(locals()), as_path(out, "out")
    deadline = time.monotonic() + 60 * settings.minutes
    if out.is_dir():
        raise InputError(out, "is a folder. Give --out a file name, such as lab.nlmodel.")
    prepare_folder(out.parent)
    given = None if settings.is_new_network and not settings.parent else settings.parent or STARTER
    others = load_model(given) if given else None
    start = None if settings.is_new_network else others
    usual = PRESETS[settings.preset].layer if settings.preset else GLOMERULI
    layer = layer_name(settings.layer or usual)
    inherited = start.layer(layer) if start else None
    classes = inherited.card.classes if inherited else ()
    labelled_slides = _training_slides(source, split, um_per_px)
    classes = mask_classes_of(layer, classes)
    examples = _read_examples(labelled_slides, layer, classes, progress)
    if not any(example.truths for example in examples):
        raise InputError(source, f"has nothing reviewed or corrected for {layer}.")
    checkpoints = FileCheckpointStore(out)
    outcome = improve(start, {layer: examples}, out.stem, settings, deadline, checkpoints, progress)
    if others and not start:
        outcome = replace(outcome, trained=new_model(out.stem, outcome.trained.layers, others))
    outcome.model.save(out)
    outcome.clear_checkpoints(checkpoints)
    return outcome


def _training_slides(
    source: str | Path, split: str | None, scale: float | None
) -> list[LabelledSlide]:
    labelled_slides = find_labelled_slides(source, scale)
    if split:
        chosen = of_split(source, labelled_slides, split)
        return [e for e in labelled_slides if e in chosen or e.split == VALIDATION]
    usable = ("", TRAIN, VALIDATION)
    if others := {labelled.split for labelled in labelled_slides} - {*usable, TEST}:
        logger.warning("Rows of the splits %s are left out. --split takes one.", sorted(others))
    return [labelled for labelled in labelled_slides if labelled.split in usable]


def _read_examples(
    labelled_slides: Sequence[LabelledSlide], layer: str, classes: Sequence[str], progress: Progress
) -> list[TrainingExample]:
    examples: dict[Path, TrainingExample] = {}
    for labelled in labelled_slides:
        progress(0, f"Reading {labelled.labels}")
        image = labelled.image.resolve()
        example = examples.get(image) or TrainingExample(
            slide=labelled.open(),
            truths=(),
            patient=labelled.patient,
            for_validation=labelled.split == VALIDATION,
            label_source=labelled.label_source or "label files given to train",
            credit=labelled.credit,
        )
        layers = labelled.layers(example.slide, classes)
        examples[image] = example = replace(example, layers=(*example.layers, *layers))
        if truth := labelled.truth(example.slide, layer, layers):
            examples[image] = replace(example, truths=(*example.truths, truth))
        else:
            logger.warning(
                "%s holds nothing reviewed or corrected for %s, so it is not learned from.",
                labelled.labels, layer,
            )  # fmt: skip
    return list(examples.values())
