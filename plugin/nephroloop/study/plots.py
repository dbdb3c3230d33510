"""The data of a figure. `report/study_figures.py` draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from nephroloop.annotations.layer import Shape


@dataclass(frozen=True)
class Plot:
    kind: Literal["scatter", "bland-altman", "roc", "kaplan-meier", "confidence", "histogram"]
    caption: str
    x: str
    y: str
    series: Mapping[str, tuple[Sequence[Any], Sequence[float]]]
    """The x and y values of each, by its name in the legend. One named "" has no entry there.
    A histogram has the middle and the count of each bin."""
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
    counts: Sequence[Sequence[float]]
    """A row for each true class, and a column for each predicted one."""
    truth: str = "Diagnosis"
    true_classes: Sequence[str] = ()
    """The rows' names, if they are not `classes`."""
    unit: str = ""
    """Of areas, which are shown as shares of their row. Counts are shown as they are."""
    kind = "confusion"

    @property
    def shares(self) -> np.ndarray:
        counts = np.array(self.counts, float)
        return counts / np.maximum(counts.sum(1, keepdims=True), 1e-12)

    def rows(self) -> list[dict[str, Any]]:
        tables = {f"predicted {{}} {self.unit}": self.counts}
        tables |= {"predicted {} share": self.shares.round(4).tolist()} if self.unit else {}
        return [
            {self.truth.lower(): name}
            | {
                title.format(other).strip(): cell
                for title, table in tables.items()
                for other, cell in zip(self.classes, table[row], strict=True)
            }
            for row, name in enumerate(self.true_classes or self.classes)
        ]


@dataclass(frozen=True)
class Estimate:
    category: str
    series: str
    value: float
    interval: Sequence[float] | None = None
    points: Sequence[float] = ()
    """The observations that it sums up."""


@dataclass(frozen=True)
class EstimatePlot:
    """A forest plot: a line for each estimate, with its interval, grouped by category."""

    caption: str
    x: str
    y: str
    estimates: Sequence[Estimate]
    kind = "estimates"

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"category": own.category, "series": own.series, "kind": kind, self.x: value}
            for own in self.estimates
            for kind, value in (
                ("estimate", own.value),
                *zip(("low", "high"), own.interval or (), strict=False),
                *(("observation", point) for point in own.points),
            )
        ]


@dataclass(frozen=True)
class Overlay:
    """A piece of a slide, with outlines in full-resolution pixels."""

    lines: Sequence[str]
    """Its caption."""
    url: str
    view: Sequence[float]
    """Left, top, width and height."""
    um_per_px: float
    labelled: Sequence["Shape"]
    predicted: Sequence["Shape"]
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Overlays:
    caption: str
    overlays: Sequence[Overlay]
    kind = "overlays"

    def rows(self) -> list[dict[str, Any]]:
        return [dict(overlay.facts) for overlay in self.overlays]


AnyPlot: TypeAlias = Plot | ConfusionMatrix | EstimatePlot | Overlays


def by_flag(xs: np.ndarray, ys: np.ndarray, flagged: np.ndarray) -> dict[str, tuple[list, list]]:
    """A plot's series, with the points of flagged slides set apart."""
    series = {"not flagged" if flagged.any() else "": ~flagged, "flagged": flagged}
    return {name: (xs[own].tolist(), ys[own].tolist()) for name, own in series.items() if own.any()}
