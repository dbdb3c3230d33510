"""The data of a figure. `report/study_figures.py` draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Plot:
    kind: Literal["scatter", "bland-altman", "roc", "kaplan-meier", "confidence"]
    caption: str
    x: str
    y: str
    series: Mapping[str, tuple[Sequence[Any], Sequence[float]]]
    """The x and y values of each, by its name in the legend. One named "" has no entry there."""
    levels: Mapping[str, float] = field(default_factory=dict)
    """Named horizontal lines."""
    line: tuple[float, float] | None = None
    """An intercept and a slope."""

    def rows(self) -> list[dict[str, Any]]:
        return [
            ({"series": name} if name else {}) | {self.x: x, self.y: y}
            for name, (xs, ys) in self.series.items()
            for x, y in zip(xs, ys, strict=True)
        ]


@dataclass(frozen=True)
class ConfusionMatrix:
    caption: str
    classes: Sequence[str]
    counts: Sequence[Sequence[int]]
    """A row for each true class, and a column for each predicted one."""
    kind = "confusion"

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"diagnosis": name}
            | {f"predicted {other}": n for other, n in zip(self.classes, row, strict=True)}
            for name, row in zip(self.classes, self.counts, strict=True)
        ]


def by_flag(xs: np.ndarray, ys: np.ndarray, flagged: np.ndarray) -> dict[str, tuple[list, list]]:
    """A plot's series, with the points of flagged slides set apart."""
    series = {"not flagged" if flagged.any() else "": ~flagged, "flagged": flagged}
    return {name: (xs[own].tolist(), ys[own].tolist()) for name, own in series.items() if own.any()}
