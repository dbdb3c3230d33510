"""Draw a study's plots as SVG."""

import io
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nephroloop.study.plots import ConfusionMatrix, Plot

_COLOURS = ("#1746a2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00")
_GRAY = "#5c5c66"
_MOST_NAMED_PATIENTS = 30
_STYLE: Any = {
    "svg.fonttype": "none",  # Text stays text, so that it can be edited for a paper.
    "svg.hashsalt": "nephroloop",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def to_svg(plot: Plot | ConfusionMatrix) -> bytes:
    # The browser draws the text, so a glyph that matplotlib's font lacks is no fault.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figure, content = Figure(figsize=(4.2, 3.2)), io.BytesIO()
        if isinstance(plot, Plot):
            _draw_plot(figure.add_axes((0.17, 0.16, 0.8, 0.8)), plot)
        else:
            _draw_matrix(figure.add_subplot(), plot)
        has_long_ticks = plot.kind in ("confusion", "confidence")
        figure.savefig(
            content,
            format="svg",
            metadata={"Date": None},
            bbox_inches="tight" if has_long_ticks else None,
        )
    return content.getvalue()


def _draw_plot(axes: Axes, plot: Plot) -> None:
    axes.set(xlabel=plot.x, ylabel=plot.y)
    axes.set_prop_cycle(color=_COLOURS)
    for name, (xs, ys) in plot.series.items():
        if plot.kind == "kaplan-meier":
            axes.step(xs, ys, where="post", label=name)
        elif plot.kind == "roc":
            axes.plot(xs, ys, label=name)
        else:
            axes.plot(xs, ys, "o", label=name, markersize=4, alpha=0.7, markeredgewidth=0)
    for name, level in plot.levels.items():
        axes.axhline(level, color=_GRAY, linestyle="--", linewidth=0.8)
        place = axes.get_yaxis_transform()
        axes.text(
            1, level, f"{name} {level:.3g}", transform=place, color=_GRAY, ha="right", va="bottom"
        )
    if plot.line:
        every = [x for xs, _ in plot.series.values() for x in xs]
        ends = np.array([min(every), max(every)])
        axes.plot(ends, plot.line[0] + plot.line[1] * ends, color=_GRAY, linewidth=0.8)
    if plot.kind in ("kaplan-meier", "confidence"):
        axes.set_ylim(0, 1.03)
    if plot.kind == "confidence":
        is_named = len(plot.rows()) <= _MOST_NAMED_PATIENTS
        axes.tick_params("x", rotation=90, labelbottom=is_named, bottom=is_named)
    if any(plot.series):
        axes.legend(frameon=plot.kind not in ("roc", "kaplan-meier"), fontsize=8)


def _draw_matrix(axes: Axes, matrix: ConfusionMatrix) -> None:
    counts, places = np.array(matrix.counts), np.arange(len(matrix.classes)) + 0.5
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, str(count), color=colour, ha="center", va="center")
    axes.set_xticks(places, matrix.classes, rotation=25, ha="right")
    axes.set_yticks(places, matrix.classes)
    axes.set(xlabel="Predicted", ylabel="Diagnosis", aspect="equal", ylim=(len(places), 0))
