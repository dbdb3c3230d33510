"""Plots, as pictures to set into a page."""

import base64
import io
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

_BLUE, _GRAY = "#1746a2", "#5c5c66"


def histogram(values: Sequence[float], x: str, y: str = "Slides") -> str:
    axes = _axes(x, y)
    axes.hist(values, bins=20, color=_BLUE, rwidth=0.9)
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return _url(axes)


def scatter(
    xs: Sequence[float],
    ys: Sequence[float],
    x: str,
    y: str,
    levels: Mapping[str, float] | None = None,
    line: tuple[float, float] | None = None,
) -> str:
    """`levels` are named horizontal lines, and `line` is an intercept and a slope."""
    axes = _axes(x, y)
    axes.plot(xs, ys, "o", color=_BLUE, markersize=4, alpha=0.6, markeredgewidth=0)
    for name, level in (levels or {}).items():
        axes.axhline(level, color=_GRAY, linestyle="--", linewidth=0.8)
        place = {"xycoords": ("axes fraction", "data"), "ha": "right", "va": "bottom"}
        axes.annotate(f"{name} {level:.3g}", (1, level), color=_GRAY, fontsize=8, **place)  # type: ignore[arg-type]
    if line:
        ends = [min(xs), max(xs)]
        axes.plot(ends, [line[0] + line[1] * end for end in ends], color=_GRAY, linewidth=1)
    return _url(axes)


def _axes(x: str, y: str) -> Axes:
    figure = Figure(figsize=(4.2, 3), dpi=130)
    axes = figure.add_axes((0.17, 0.17, 0.8, 0.79))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
    return axes


def _url(axes: Axes) -> str:
    content = io.BytesIO()
    axes.get_figure(root=True).savefig(content, format="png")  # type: ignore[union-attr]
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
