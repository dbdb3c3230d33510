"""The options of training models and classifiers."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from nephroloop.options.choices import (
    ARCHITECTURES,
    CLASSIFIER_METHODS,
    FEATURES,
)
from nephroloop.options.parameter import Options, option, same_as
from nephroloop.options.segmenting import PIXEL_SIZES_UM, DeviceOptions
from nephroloop.options.studies import FlagOptions


@dataclass(frozen=True, kw_only=True)
class FallbackScale(Options):
    um_per_px: float | None = option(
        None,
        "Pixel size (µm)",
        "The width of a full-resolution pixel in micrometres, for the slides that state none. A "
        "manifest's column um_per_px overrules a slide's own.",
        "number",
        limits=PIXEL_SIZES_UM,
    )


@dataclass(frozen=True, kw_only=True)
class DatasetOptions(FallbackScale):
    split: str | None = option(
        None,
        "Split",
        "Use only the manifest's rows of this split. By default, training uses 'train' and "
        "'validation', and evaluation uses 'test' if there is one.",
    )


@dataclass(frozen=True, kw_only=True)
class TrainOptions(DeviceOptions):
    parent: str | Path | None = option(
        None,
        "Start from",
        "The model file to improve, or 'starter'. By default, the starter, unless a new network "
        "is asked for. With a new network, only this model's other layers are kept.",
        "file",
    )
    minutes: float = option(
        5.0, "Minutes", "How long to train for.", "number", limits=(0.01, math.inf)
    )
    layer: str | None = option(
        None,
        "Layer",
        "The layer to train. By default, Glomeruli, or the preset's. Other layers stay as they "
        "are.",
    )
    preset: str | None = option(
        None,
        "Preset",
        "Train a new network by a published recipe.",
        choices=("ginley-10x", "ginley-40x", "hara", "kawazoe"),
    )
    architecture: str | None = option(
        None, "Architecture", "Train a new network of this kind.", choices=ARCHITECTURES
    )
    encoder: str | None = option(
        None,
        "Encoder",
        "Train a new network on this timm encoder, such as resnet18.a1_in1k. A name with a weights "
        "tag after the dot is downloaded from huggingface.co; one without starts from nothing.",
    )
    working_um_per_px: float | None = option(
        None,
        "Working scale (µm)",
        "Train a new network that sees pixels of this size.",
        "number",
        limits=(0.1, 32),
    )
    seed: int = option(0, "Seed", "Seeds the random choices.", "integer", limits=(0, 2**31))

    @property
    def is_new_network(self) -> bool:
        return bool(self.preset or self.architecture or self.encoder or self.working_um_per_px)


@dataclass(frozen=True, kw_only=True)
class FolderOptions(Options):
    folder: str | None = option(
        None,
        "Folder",
        "The folder of slides, without its subfolders. By default, the open slide's folder.",
        "directory",
    )


@dataclass(frozen=True, kw_only=True)
class RetrainOptions(Options):
    MINUTES: ClassVar = {"quick": 1, "thorough": 20}

    how_long: str = option(
        "quick",
        "How long",
        "Quick takes up to a minute, and thorough up to twenty minutes.",
        choices=tuple(MINUTES),
    )
    minutes: float | None = option(
        None, "Minutes", "An exact time, in place of How long.", "number", limits=(0.1, 10_000)
    )

    @property
    def duration(self) -> float:
        return self.minutes or self.MINUTES[self.how_long]


@dataclass(frozen=True, kw_only=True)
class ModelChoice(Options):
    SHOW: ClassVar = "list the models"
    ROLL_BACK: ClassVar = "roll back"
    USE_FILE: ClassVar = "use a model file"
    USE_STARTER: ClassVar = "use the starter"

    action: str = option(
        SHOW,
        "Action",
        "What to do. Rolling back returns to the model that was in use before. No model is ever "
        "deleted.",
        choices=(SHOW, ROLL_BACK, USE_FILE, USE_STARTER),
    )
    model: str | None = option(
        None,
        "Model file",
        "A .nlmodel file to make this folder's model. All who can see the folder can download it.",
        "file",
    )


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(FallbackScale, DeviceOptions, FlagOptions):
    method: str = option(
        FEATURES,
        "Method",
        "'features' is quick, and names the features behind each prediction. The others are "
        "networks, whose ImageNet weights are downloaded from huggingface.co. 'network' is the "
        "fastest of those.",
        choices=CLASSIFIER_METHODS,
    )
    label: str = option(
        "diagnosis", "Label", "The column or metadata key that holds the diagnosis."
    )
    minutes: float = option(
        2.8, "Minutes", "How long a network trains for, in all.", "number", limits=(0.01, math.inf)
    )
    seed: int = same_as(TrainOptions, "seed")


@dataclass(frozen=True, kw_only=True)
class DiagnosisTable(Options):
    table: str | None = option(
        None,
        "Table",
        "A table of diagnoses, by slide or by patient. By default, the slides' metadata is used.",
        "file",
    )


@dataclass(frozen=True, kw_only=True)
class ClassifierChoice(Options):
    classifier: str | None = option(
        None,
        "Classifier",
        "A .nlclassifier file. In the archive, the default is the folder's newest.",
        "file",
    )
