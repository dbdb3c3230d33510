"""The options of evaluating models."""

from collections.abc import Sequence
from dataclasses import dataclass

from nephroloop.errors import OptionError
from nephroloop.options.parameter import Options, flag, option, same_as
from nephroloop.options.training import TrainOptions

METRICS = {
    "dice": "Dice",
    "iou": "IoU",
    "mcc": "MCC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "object_f1": "Object F1",
}


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(Options):
    by: Sequence[str] | None = option(
        None,
        "Groups",
        "Columns of the manifest to group the slides by, such as site. If it has no column "
        "'stain', that name stands for the recognised stain.",
        "names",
    )
    metrics: Sequence[str] | None = option(
        None,
        "Metrics",
        f"What the page plots and compares: any of {', '.join(METRICS)}. By default, dice. The "
        "tables have them all.",
        "names",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        keys = [name.casefold().replace(" ", "_").replace("-", "_") for name in self.metrics or ()]
        for key in (key for key in keys if key not in METRICS):
            raise OptionError("--metrics", f"names {key!r}. Choose from {', '.join(METRICS)}.")
        object.__setattr__(self, "metrics", tuple(dict.fromkeys(keys)) or ("dice",))


@dataclass(frozen=True, kw_only=True)
class FoldOptions(Options):
    folds: int | None = option(
        None,
        "Folds",
        "Cross-validate: divide the patients into this many folds, and segment each fold with a "
        "model that is trained on the others, for --minutes each.",
        "integer",
        limits=(2, 100),
    )
    minutes: float = same_as(TrainOptions, "minutes")
    preset: str | None = same_as(TrainOptions, "preset")
    architecture: str | None = same_as(TrainOptions, "architecture")
    encoder: str | None = same_as(TrainOptions, "encoder")
    working_um_per_px: float | None = same_as(TrainOptions, "working_um_per_px")
    seed: int = same_as(TrainOptions, "seed")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, default, _ in () if self.folds else self.parameters():
            if getattr(self, name) != default:
                raise OptionError(flag(name), "says how to train each fold. Give --folds too.")
