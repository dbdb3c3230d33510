"""Draw layers on their slide with matplotlib, which takes half a second to import."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from nephroloop.annotations.classes import colour_of
from nephroloop.slides.arrays import bounds_of, box_of
from nephroloop.slides.source import SlideSource

if TYPE_CHECKING:
    from nephroloop.annotations.layer import Layer

_SIZE_INCHES = 9, 6
_PICTURE_PX = 1400
_MANY = 300  # Objects of one class. So many get a thin line.


def new_axes(is_shown: bool) -> Axes:
    """pyplot shows its figures in a notebook or a window, and keeps them until they are closed."""
    if not is_shown:
        return Figure(figsize=_SIZE_INCHES).add_subplot()
    from matplotlib import pyplot

    return pyplot.figure(figsize=_SIZE_INCHES, layout="compressed").add_subplot()


def draw_layers(axes: Axes, layers: Sequence["Layer"], region: Sequence[float] | None) -> Axes:
    bounds = None if region is None else bounds_of(region)
    outlines = defaultdict(list)
    for shape in (shape for layer in layers for shape in layer.objects):
        outlines[shape.group].append(shape.geometry)
    for group, own in outlines.items():
        rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(own)))
        colour, width = np.divide(colour_of(group), 255), 0.4 if len(own) > _MANY else 1.3
        lines = LineCollection(list(rings), colors=[colour], linewidths=width, label=group)
        axes.add_collection(lines)
    axes.set(aspect="equal", xlabel="x (pixels)", ylabel="y (pixels)")
    if source := next((layer.source for layer in layers if layer.source), None):
        bounds = bounds or (0, 0, *source.size)
        _draw_slide(axes, source, bounds)
    if bounds:
        axes.set(xlim=bounds[::2], ylim=bounds[1::2])
    axes.yaxis.set_inverted(True)
    if outlines:
        legend = axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text, line in zip(legend.get_texts(), legend.get_lines(), strict=True):
            text.set_parse_math(False)
            line.set_linewidth(2)
    return axes


def _draw_slide(axes: Axes, source: SlideSource, bounds: Sequence[float]) -> None:
    left, top, right, bottom = bounds
    step, um_per_px = max(1, max(right - left, bottom - top) / _PICTURE_PX), source.scale.um_per_px
    box = box_of((left, top, right - left, bottom - top), source.size, step)
    extent = box.left * step, box.right * step, box.bottom * step, box.top * step
    axes.imshow(source.open().read(box, step * um_per_px), extent=extent)
    axes.set_title(f"{source.name}, {um_per_px:.3g} µm/px", parse_math=False)
