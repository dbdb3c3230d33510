"""Each option's name, default and help, once, for the commands, the Slicer tasks and Python."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from nephroloop.errors import OptionError

if TYPE_CHECKING:
    from nephroloop.models.model import Model

Kind = Literal["text", "names", "number", "integer", "file", "directory", "region", "switch"]

STARTER, FEATURES = "starter", "features"
NO_LAYER, EVERY_LAYER = "none", "all"
LAYERS = ("Glomeruli", "Cortex", "IFTA", "Glomerular components", "Tubules")
REFUSED = "Refused"
"""Starts the line of a job's log that tells a batch why a slide cannot be segmented."""
UNSET, ONE_LEVEL, AUTO = "unset", "one", "auto"
SPECIMENS = (UNSET, "native", "IgAN", "transplant", "donor")
DEVICES = ("auto", "cpu", "cuda", "cpu-float")
ARCHITECTURES = (
    "unet-lite", "unet-fine", "unet", "unetplusplus", "deeplabv3", "deeplabv3plus", "fpn",
    "linknet", "manet", "pan", "pspnet", "segformer", "upernet",
)  # fmt: skip


class Scope:
    FOLDER, SLIDE = BOTH = "the whole folder", "this slide"


@dataclass(frozen=True)
class Parameter:
    """How an option is shown and checked."""

    label: str
    help: str
    kind: Kind = "text"
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None

    def spelled(self, text: str) -> str:
        """A choice as we write it, whatever its case."""
        return next((c for c in self.choices if c.casefold() == text.strip().casefold()), text)

    def check(self, name: str, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise OptionError(flag(name), f"is {value!r}. Choose from {', '.join(self.choices)}.")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            low, high = self.limits
            raise OptionError(flag(name), f"is {value}. Give a number from {low:g} to {high:g}.")


def flag(name: str) -> str:
    """The command-line spelling. Python cannot have an option called `from`."""
    return "--from" if name == "parent" else "--" + name.replace("_", "-")


def _option(default: Any, *args: Any, **kwargs: Any) -> Any:
    return field(default=default, metadata={"parameter": Parameter(*args, **kwargs)})


def _same(group: Any, name: str) -> Any:
    """An option of another group."""
    original = group.__dataclass_fields__[name]
    return field(default=original.default, metadata=original.metadata)


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options, checked once when it is made."""

    def __post_init__(self) -> None:
        for name, _, parameter in self.parameters():
            if (value := getattr(self, name)) is not None:
                if parameter.choices:
                    object.__setattr__(self, name, value := parameter.spelled(str(value)))
                parameter.check(name, value)

    @classmethod
    def parameters(cls) -> list[tuple[str, Any, Parameter]]:
        """The name, default and description of each option."""
        return [(f.name, f.default, f.metadata["parameter"]) for f in fields(cls)]

    @classmethod
    def pick(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Those of `values` that belong to this group."""
        return {name: values[name] for name, _, _ in cls.parameters() if name in values}


@dataclass(frozen=True, kw_only=True)
class SlideOptions(Options):
    um_per_px: float | None = _option(
        None,
        "Pixel size (µm)",
        "The width of a full-resolution pixel in micrometres, in place of the slide's own.",
        "number",
        limits=(0.02, 20),
    )


@dataclass(frozen=True, kw_only=True)
class RegionOptions(Options):
    region: Sequence[float] | None = _option(
        None,
        "Region",
        "Only the objects whose centre is here. -1,-1,-1,-1 is the whole slide. In full-resolution "
        "pixels: left,top,width,height, or a polygon's x,y pairs.",
        "region",
    )


@dataclass(frozen=True, kw_only=True)
class ThreadOptions(Options):
    threads: int | None = _option(
        None, "Threads", "CPU threads. Unset, one for each core.", "integer", limits=(1, 1024)
    )

    @property
    def thread_count(self) -> int:
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        return self.threads or len(allowed) or os.cpu_count() or 1


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(ThreadOptions):
    device: str = _option(
        "auto",
        "Device",
        "auto takes a CUDA GPU if there is one. cpu is the compiled int8 network; cpu-float is "
        "the slower, unrounded one.",
        choices=DEVICES,
    )


@dataclass(frozen=True, kw_only=True)
class SegmentOptions(DeviceOptions):
    model: "str | Path | Model | None" = _option(
        None,
        "Model",
        "A model file. Unset, the starter model or, in the archive, the folder's current one.",
        "file",
    )
    layers: Sequence[str] | None = _option(
        None,
        "Layers",
        "The layers to find, by name, or all. Unset, all but Tubules and Glomerular components.",
        "names",
    )
    coarse_model: "str | Path | Model | None" = _option(
        None,
        "Coarse model",
        "A model of coarser scale that picks the windows for a slow, fine one.",
        "file",
    )
    window_um: float = _option(
        8200.0,
        "Window (µm)",
        "The widest piece of tissue that the network takes at once, up to 1,024 of its pixels. It "
        "changes memory and speed, and barely the result.",
        "number",
        limits=(100, 10_000),
    )


@dataclass(frozen=True, kw_only=True)
class ExtraLayers(Options):
    """The form's way to ask for the layers that take longer."""

    components: bool = _option(
        False, "Glomerular components", "Also outline each tuft and Bowman's space.", "switch"
    )
    tubules: bool = _option(False, "Tubules", "Also outline every tubule.", "switch")

    @property
    def names(self) -> list[str]:
        return [p.label for name, _, p in self.parameters() if getattr(self, name)]


@dataclass(frozen=True, kw_only=True)
class MoreItems(Options):
    more_items: Sequence[str] | None = _option(
        None,
        "More slides",
        "For scripts: the ids of items of this folder to segment in the same job. A bad slide is "
        "then named in the log, and does not fail the job.",
        "names",
    )


@dataclass(frozen=True, kw_only=True)
class ClassOrder(Options):
    classes: Sequence[str] | None = _option(
        None,
        "Classes",
        "The classes of a mask's values, or of ImageScope layers that have no name, in order from "
        "1, with commas between.",
        "names",
    )


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Options):
    specimen: str = _option(
        UNSET,
        "Specimen",
        "Chooses the grades that the report shows. Unset, the slide's or its folder's 'specimen' "
        "metadata in the archive, or else only plain bands.",
        choices=SPECIMENS,
    )
    levels: str | None = _option(
        None,
        "Levels",
        "Overrules the grouping of serial sections: the report's piece numbers, level by level, "
        "such as '1,2; 3,4'. 'one' says that no piece repeats another. "
        "It is remembered until you give 'auto'.",
    )

    def or_earlier(self, scores: Mapping[str, Any]) -> "ScoreOptions":
        """What is unset here is as a person gave it for the slide's earlier `scores`."""
        specimen = scores.get("specimen", UNSET) if self.specimen == UNSET else self.specimen
        levels = self.levels or (scores["level_pieces"] if scores.get("levels_given") else None)
        return ScoreOptions(specimen=specimen, levels=levels)


@dataclass(frozen=True, kw_only=True)
class ReviewOptions(Options):
    reviewed: str = _option(
        NO_LAYER,
        "Fully reviewed on this slide",
        "Choose a layer only if you have checked it on the whole slide: every outline is right, "
        "and nothing is missing.",
        choices=(NO_LAYER, *LAYERS, "Cortex and IFTA", "Glomeruli, Cortex and IFTA", EVERY_LAYER),
    )

    @property
    def layer_names(self) -> list[str]:
        return [] if self.reviewed == NO_LAYER else re.split(", | and ", self.reviewed)


@dataclass(frozen=True, kw_only=True)
class DatasetOptions(SlideOptions):
    split: str | None = _option(
        None,
        "Split",
        "Only the manifest's rows of this split. Unset, train takes train and validation, and "
        "evaluate takes test if there is one.",
    )


@dataclass(frozen=True, kw_only=True)
class TrainOptions(DeviceOptions):
    parent: str | Path | None = _option(
        None,
        "Start from",
        "The model file to improve, or 'starter'. Unset, the starter, unless a new network is "
        "asked for. With a new network, only this model's other layers are kept.",
        "file",
    )
    minutes: float = _option(
        5.0, "Minutes", "How long to train for.", "number", limits=(0.01, math.inf)
    )
    layer: str | None = _option(
        None,
        "Layer",
        "The layer to train. Unset, Glomeruli, or the preset's. Other layers stay as they are.",
    )
    preset: str | None = _option(
        None,
        "Preset",
        "Train a new network by a published recipe.",
        choices=("ginley-10x", "ginley-40x", "hara", "kawazoe"),
    )
    architecture: str | None = _option(
        None, "Architecture", "Train a new network of this kind.", choices=ARCHITECTURES
    )
    encoder: str | None = _option(
        None,
        "Encoder",
        "Train a new network on this timm encoder, such as resnet18.a1_in1k. A name with a weights "
        "tag after the dot is downloaded from huggingface.co; one without starts from nothing.",
    )
    working_um_per_px: float | None = _option(
        None,
        "Working scale (µm)",
        "Train a new network that sees pixels of this size.",
        "number",
        limits=(0.1, 32),
    )
    seed: int = _option(0, "Seed", "Seeds the random choices.", "integer", limits=(0, 2**31))

    @property
    def is_new_network(self) -> bool:
        return bool(self.preset or self.architecture or self.encoder or self.working_um_per_px)


@dataclass(frozen=True, kw_only=True)
class FolderOptions(Options):
    folder: str | None = _option(
        None, "Folder", "Unset, the open slide's folder. Subfolders are left out.", "directory"
    )


@dataclass(frozen=True, kw_only=True)
class RetrainOptions(Options):
    MINUTES: ClassVar = {"quick": 1, "thorough": 20}

    how_long: str = _option(
        "quick",
        "How long",
        "Quick takes about a minute, and thorough twenty.",
        choices=tuple(MINUTES),
    )
    minutes: float | None = _option(
        None, "Minutes", "An exact time, in place of How long.", "number", limits=(0.1, 10_000)
    )

    @property
    def duration(self) -> float:
        return self.minutes or self.MINUTES[self.how_long]


@dataclass(frozen=True, kw_only=True)
class QueueOptions(Options):
    scope: str = _option(Scope.FOLDER, "Look in", "Where to look.", choices=Scope.BOTH)
    layer: str = _option(LAYERS[0], "Layer", "The layer to list.", choices=(*LAYERS, EVERY_LAYER))
    length: int = _option(60, "Length", "How many places to list.", "integer", limits=(1, 1000))


@dataclass(frozen=True, kw_only=True)
class ModelChoice(Options):
    SHOW: ClassVar = "list the models"
    ROLL_BACK: ClassVar = "roll back"
    USE_FILE: ClassVar = "use a model file"
    USE_STARTER: ClassVar = "use the starter"

    action: str = _option(
        SHOW,
        "Action",
        "Rolling back returns to the model that was in use before. No model is ever deleted.",
        choices=(SHOW, ROLL_BACK, USE_FILE, USE_STARTER),
    )
    model: str | None = _option(
        None,
        "Model file",
        "A .nlmodel file, from this archive or another, to make this folder's model.",
        "file",
    )


@dataclass(frozen=True, kw_only=True)
class ImportOptions(Options):
    labels: str | None = _option(
        None, "Label file", "One file for this slide. Unset, all that pair by name.", "file"
    )
    complete: bool = _option(
        False,
        "Mark as reviewed",
        "Only if the files are right and complete for their layers, on the whole slide. The "
        "model's own outlines in those layers are then dropped.",
        "switch",
    )
    labels_folder: str | None = _option(
        None, "Folder of label files", "Unset, the slide's own folder.", "directory"
    )


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    SUFFIXES: ClassVar = {
        "QuPath": ".geojson",
        "ImageScope": ".xml",
        "DSA": ".json",
        "masks": ".mask.png",
    }

    format: str = _option("QuPath", "Format", "Who the files are for.", choices=tuple(SUFFIXES))
    scope: str = _option(
        Scope.SLIDE, "Export", "A folder's files come as a zip.", choices=Scope.BOTH
    )


@dataclass(frozen=True, kw_only=True)
class ArchiveOptions(Options):
    api_url: str | None = _option(
        None, "Address", "The archive, such as https://host/api/v1. Unset, GIRDER_API_URL."
    )


@dataclass(frozen=True, kw_only=True)
class BatchOptions(SlideOptions, ArchiveOptions):
    layers: Sequence[str] | None = _same(SegmentOptions, "layers")
    threads: int | None = _same(DeviceOptions, "threads")
    jobs: int = _option(
        4, "Jobs", "The most jobs in flight. Give twice the workers.", "integer", limits=(1, 1000)
    )
    retries: int = _option(
        2, "Retries", "How often to try a slide again, unless it is bad.", "integer", limits=(0, 20)
    )
    patience: float = _option(
        45,
        "Patience",
        "Seconds of silence that mean a worker is gone.",
        "number",
        limits=(1, math.inf),
    )
    image: str | None = _option(
        None, "Image", "The plugin's image and tag. Unset, the last one that was added."
    )


@dataclass(frozen=True, kw_only=True)
class MeasureOptions(ThreadOptions):
    nuclei: bool = _option(
        False,
        "Count nuclei",
        "Count the cells of each glomerulus and tubule. It is slower.",
        "switch",
    )


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(SlideOptions, DeviceOptions):
    method: str = _option(
        FEATURES,
        "Method",
        "features is quick and names its reasons. The others are networks, whose ImageNet weights "
        "are downloaded from huggingface.co; network is the fast one.",
        choices=(FEATURES, "network", "vgg16", "vgg19", "inception"),
    )
    label: str = _option(
        "diagnosis", "Label", "The column or metadata key that holds the diagnosis."
    )
    minutes: float = _option(
        2.8, "Minutes", "How long a network trains for, in all.", "number", limits=(0.01, math.inf)
    )
    seed: int = _same(TrainOptions, "seed")


@dataclass(frozen=True, kw_only=True)
class DiagnosisTable(Options):
    table: str | None = _option(
        None, "Table", "Diagnoses by slide or by patient. Unset, the items' metadata.", "file"
    )


@dataclass(frozen=True, kw_only=True)
class ClassifierChoice(Options):
    classifier: str | None = _option(
        None,
        "Classifier",
        "A classifier's file. In the archive, unset is the folder's newest.",
        "file",
    )


@dataclass(frozen=True, kw_only=True)
class RatedLayer(Options):
    layer: str = _option(
        "IFTA", "Layer", "The outlines to compare.", choices=("IFTA", "Glomeruli", "Cortex")
    )


@dataclass(frozen=True, kw_only=True)
class RatingsTable(Options):
    table: str | None = _option(
        None,
        "Table",
        "A row for each case and a column for each rater, in place of outlines.",
        "file",
    )


@dataclass(frozen=True, kw_only=True)
class AgreeOptions(RatedLayer, SlideOptions):
    model: "str | Path | Model | None" = _same(SegmentOptions, "model")


@dataclass(frozen=True, kw_only=True)
class ClinicalTable(Options):
    clinical: str | None = _option(None, "Clinical table", "A row for each biopsy.", "file")


@dataclass(frozen=True, kw_only=True)
class OutcomeOptions(Options):
    follow_up: str | None = _option(
        None, "Follow-up table", "Rows of patient, date and eGFR, for the two-year slope.", "file"
    )
    scores: Sequence[str] | None = _option(
        None, "Scores", "Columns of either table. Unset, IFTA and sclerosis.", "names"
    )
    covariates: Sequence[str] | None = _option(
        None,
        "Covariates",
        "Clinical columns. Unset, any of age, sex, hypertension and UPCR.",
        "names",
    )
    groups: Sequence[str] | None = _option(
        None, "Groups", "Clinical columns of two values, to compare the scores by.", "names"
    )
