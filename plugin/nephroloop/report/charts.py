"""Plots, as pictures to set into a page."""

import base64
import io
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

_BLUE = "#1746a2"


def histogram(values: Sequence[float], x: str, y: str = "Slides") -> str:
    axes = _axes(x, y)
    axes.hist(values, bins=20, color=_BLUE, rwidth=0.9)
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return _url(axes)


def scatter(xs: Sequence[float], ys: Sequence[float], x: str, y: str) -> str:
    axes = _axes(x, y)
    axes.plot(xs, ys, "o", color=_BLUE, markersize=4, alpha=0.6, markeredgewidth=0)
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
