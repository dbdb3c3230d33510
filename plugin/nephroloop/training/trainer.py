"""Make the next model of a line, from training examples or from label files."""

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
from nephroloop.saving import prepare_folder
from nephroloop.training.checkpoint import CheckpointStore, FileCheckpointStore
from nephroloop.training.example import TrainingExample, is_enough_to_validate
from nephroloop.training.layer_training import TrainedLayer, train_layer
from nephroloop.training.recipes import PRESETS

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingResult:
    parent: Model | None
    trained: Model
    """With the layers that passed the gate or, if none did, with all that were trained."""
    layers: tuple[TrainedLayer, ...]

    @property
    def passed(self) -> bool:
        return self.parent is None or any(layer.verdict.passed for layer in self.layers)

    @property
    def model(self) -> Model:
        """The one to use: the parent, if nothing better was found."""
        return self.trained if self.passed or self.parent is None else self.parent

    def clear_checkpoints(self, checkpoints: CheckpointStore) -> None:
        """Once the model is stored. A short run leaves a longer one's checkpoint alone."""
        for learned in self.layers:
            if learned.has_checkpoint:
                checkpoints.clear(learned.layer.card.name)

    @property
    def message(self) -> str:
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
    """Train each layer that has examples. They share the time, and have a network each."""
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
    learned = []
    for done, (layer, own) in enumerate(trainable.items()):
        seconds = max(deadline - time.monotonic(), 15 * settings.minutes) / (len(trainable) - done)
        own_progress = part_of(progress, done / len(trainable), (done + 1) / len(trainable))
        try:
            learned.append(
                train_layer(layer, parent, own, settings, seconds, checkpoints, own_progress)
            )
        except InputError as error:
            if len(trainable) == 1:
                raise
            logger.error("%s is left as it was. %s", layer, error)
    if not learned:
        raise InputError("No layer", "could be trained. See the lines above.")
    taken = [result for result in learned if result.verdict.passed] or learned
    return TrainingResult(parent, new_model(name, [m.layer for m in taken], parent), tuple(learned))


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
        out: The model file to write. If nothing better was found, it holds the parent.
        progress: Called with the share that is done, and a message.

    Returns:
        The new model, and whether each layer passed the gate.

    Example:
        >>> print(nephroloop.train("labelled/", "lab.nlmodel", minutes=5).message)
    """
    DatasetOptions.of(locals())
    settings, out = TrainOptions.of(locals()), Path(out)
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
