"""Draw a study's plots as SVG."""

import io
import textwrap
import warnings
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nephroloop.report.html import render
from nephroloop.study.plots import AnyPlot, ConfusionMatrix, EstimatePlot, Overlays, Plot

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


def to_svg(plot: AnyPlot) -> bytes:
    if isinstance(plot, Overlays):
        return render("overlays.svg", overlays=plot.overlays)
    # The browser draws the text, so a glyph that matplotlib's font lacks is no fault.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figure, content = Figure(figsize=(4.2, 3.2)), io.BytesIO()
        if isinstance(plot, Plot):
            _draw_plot(figure.add_axes((0.17, 0.16, 0.8, 0.8)), plot)
        elif isinstance(plot, EstimatePlot):
            figure.set_figheight(max(1.3, 0.24 * len(plot.estimates)))
            _draw_estimates(figure.add_axes((0, 0, 0.68, 1)), plot)
        else:
            side = max(2.2, 0.42 * len(plot.classes))
            figure.set_size_inches(side, side)
            _draw_matrix(figure.add_axes((0, 0, 1, 1)), plot)
        has_long_ticks = plot.kind in ("confusion", "confidence", "estimates")
        figure.savefig(
            content,
            format="svg",
            metadata={"Date": None},
            bbox_inches="tight" if has_long_ticks else None,
        )
    return content.getvalue()


def _draw_plot(axes: Axes, plot: Plot) -> None:
    axes.set(xlabel=textwrap.fill(plot.x, 52), ylabel=textwrap.fill(plot.y, 40))
    axes.set_prop_cycle(color=_COLOURS)
    for name, (xs, ys) in plot.series.items():
        if plot.kind == "kaplan-meier":
            axes.step(xs, ys, where="post", label=name)
        elif plot.kind == "histogram":
            axes.bar(xs, ys, 0.9 * (xs[1] - xs[0]))
            axes.locator_params("y", integer=True)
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


def _draw_estimates(axes: Axes, plot: EstimatePlot) -> None:
    categories = list(dict.fromkeys(own.category for own in plot.estimates))
    series = list(dict.fromkeys(own.series for own in plot.estimates))
    colours, markers = dict(zip(series, cycle(_COLOURS))), {}
    height, random = 0.8 / len(series), np.random.default_rng(0)
    for own in plot.estimates:
        y = categories.index(own.category) - 0.4 + (series.index(own.series) + 0.5) * height
        colour, jitter = colours[own.series], random.uniform(-0.3, 0.3, len(own.points)) * height
        axes.plot(own.points, y + jitter, ".", color=colour, alpha=0.35, markeredgewidth=0)
        axes.plot(own.interval or (), [y] * len(own.interval or ()), color=colour)
        (markers[own.series],) = axes.plot(own.value, y, "D", color=colour, markersize=4.5)
    axes.set_yticks(range(len(categories)), [textwrap.fill(name, 24) for name in categories])
    axes.set(xlabel=textwrap.fill(plot.x, 48), ylabel=plot.y, ylim=(len(categories) - 0.5, -0.5))
    axes.grid(axis="x", color="#e4e4e8")
    if any(series):
        place: Any = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 2}
        axes.legend(markers.values(), markers.keys(), frameon=False, fontsize=8, **place)


def _draw_matrix(axes: Axes, matrix: ConfusionMatrix) -> None:
    counts, shares = np.array(matrix.counts), matrix.shares
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        text = f"{shares[row, column]:.2f}" if matrix.unit else str(count)
        axes.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center")
    axes.set_xticks(np.arange(counts.shape[1]) + 0.5, matrix.classes, rotation=30, ha="right")
    axes.set_yticks(np.arange(len(counts)) + 0.5, matrix.true_classes or matrix.classes)
    axes.set(xlabel="Predicted", ylabel=matrix.truth, aspect="equal", ylim=(len(counts), 0))
