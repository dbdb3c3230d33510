"""Each option's name, default and help, once, for the commands, the Slicer tasks and Python."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from nephroloop.errors import OptionError

if TYPE_CHECKING:
    from nephroloop.models.model import Model

Kind = Literal["text", "names", "number", "integer", "file", "directory", "region"]

STARTER = "starter"
NO_LAYER, EVERY_LAYER = "none", "all"
DEVICES = ("auto", "cpu", "cuda", "cpu-float")
ARCHITECTURES = (
    "unet-lite", "unet", "unetplusplus", "deeplabv3", "deeplabv3plus", "fpn",
    "linknet", "manet", "pan", "pspnet", "segformer", "upernet",
)  # fmt: skip


@dataclass(frozen=True)
class Parameter:
    """How an option is shown and checked."""

    label: str
    help: str
    kind: Kind = "text"
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None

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


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options, checked once when it is made."""

    def __post_init__(self) -> None:
        for name, _, parameter in self.parameters():
            if (value := getattr(self, name)) is not None:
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
class DeviceOptions(Options):
    device: str = _option(
        "auto",
        "Device",
        "auto takes a CUDA GPU if there is one. cpu is the compiled int8 network; cpu-float is "
        "the slower, unrounded one.",
        choices=DEVICES,
    )
    threads: int | None = _option(
        None, "Threads", "CPU threads. Unset, one for each core.", "integer", limits=(1, 1024)
    )

    @property
    def thread_count(self) -> int:
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        return self.threads or len(allowed) or os.cpu_count() or 1


@dataclass(frozen=True, kw_only=True)
class SegmentOptions(DeviceOptions):
    model: "str | Path | Model | None" = _option(
        None,
        "Model",
        "A model file. Unset, the starter model or, in the archive, the folder's current one.",
        "file",
    )
    layers: Sequence[str] | None = _option(
        None, "Layers", "The layers to find, by name. Unset, all that the model has.", "names"
    )
    window_um: float = _option(
        2700.0,
        "Window (µm)",
        "The widest piece of tissue that the network takes at once. It changes memory and speed, "
        "not the result.",
        "number",
        limits=(100, 10_000),
    )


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
        "The model file to improve, or 'starter'. Unset, the starter, unless --architecture, "
        "--encoder or --working-um-per-px asks for a new network.",
        "file",
    )
    minutes: float = _option(
        5.0, "Minutes", "How long to train for.", "number", limits=(0.01, math.inf)
    )
    layer: str = _option("Glomeruli", "Layer", "The layer to train. Other layers stay as they are.")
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

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.is_new_network and self.parent is not None:
            raise OptionError(
                "--from",
                "keeps its model's network. Leave it out, or leave out --architecture, --encoder "
                "and --working-um-per-px.",
            )

    @property
    def is_new_network(self) -> bool:
        return bool(self.architecture or self.encoder or self.working_um_per_px)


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
    reviewed: str = _option(
        NO_LAYER,
        "Fully reviewed on this slide",
        "Choose a layer only if you have checked it on the whole slide: every outline is right, "
        "and nothing is missing.",
        choices=(NO_LAYER, "Glomeruli", EVERY_LAYER),
    )
    minutes: float | None = _option(
        None, "Minutes", "An exact time, in place of How long.", "number", limits=(0.1, 10_000)
    )

    @property
    def duration(self) -> float:
        return self.minutes or self.MINUTES[self.how_long]


@dataclass(frozen=True, kw_only=True)
class QueueOptions(Options):
    FOLDER: ClassVar = "the whole folder"
    SLIDE: ClassVar = "this slide"

    scope: str = _option(FOLDER, "Look in", "Where to look.", choices=(FOLDER, SLIDE))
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
