"""Whether a file's labels were drawn on this slide, and at which scale."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.classes import GLOMERULI, layer_of
from nephroloop.annotations.counting import glomeruli_of
from nephroloop.annotations.geometry import tissue_outline
from nephroloop.annotations.layer import Layer
from nephroloop.errors import LabelError
from nephroloop.plurals import counted
from nephroloop.slides.slide import Slide

_IN_PIXELS = "Labels must be in this slide's full-resolution pixels."
_SCALE_RATIO = 1.5
# Glomeruli are about 150 µm wide, and a quarter-size copy makes that 40.
_LEAST_MEDIAN_UM, _FEWEST_TO_JUDGE = 50, 5


def copy_step(source: str, width: float, height: float, slide: Slide) -> float:
    """The slide's pixels in each pixel of the copy of it, that large, that was labelled."""
    step = slide.width / width
    if abs(height * step - slide.height) > step + step * height / width:
        raise LabelError(
            source,
            f"is {width} x {height}, and its slide is {slide.width} x {slide.height}. "
            "It must cover the whole slide, the same way up, at any scale.",
        )
    return step


def check_stated_scale(source: str, um_per_px: float, slide: Slide) -> None:
    is_same = 1 / _SCALE_RATIO < um_per_px / slide.um_per_px < _SCALE_RATIO
    if um_per_px and slide.scale.source == "file" and not is_same:
        raise LabelError(
            source,
            f"was drawn on a picture of {um_per_px:g} µm/px, and {slide.name} has "
            f"{slide.um_per_px:.4g}. {_IN_PIXELS}",
        )


def check_fit(source: str, layers: Sequence[Layer], slide: Slide) -> None:
    """Refuse labels of which most lie outside the slide, or on its bare glass."""
    name = f"{slide.name} ({slide.width} x {slide.height})"
    if {layer.origin.slide_size for layer in layers if layer.origin} - {slide.size, (0, 0)}:
        raise LabelError(source, f"was made for a slide of another size than {name}. {_IN_PIXELS}")
    outlines = [shape.geometry for layer in layers for shape in layer.objects]
    outside = shapely.disjoint(shapely.box(0, 0, *slide.size), outlines).sum()
    if outside > len(outlines) / 2:
        raise LabelError(source, f"has {counted(outside, 'shape')} outside {name}. {_IN_PIXELS}")
    drawn = [s.geometry for m in layers if not m.origin for s in m.objects if layer_of(s.group)]
    if drawn and (tissue := tissue_outline(slide)):
        shapely.prepare(tissue)
        if (on_glass := shapely.disjoint(tissue, drawn).sum()) > len(drawn) / 2:
            raise LabelError(
                source,
                f"has {counted(on_glass, 'shape')} of {len(drawn)} on bare glass in {name}. It "
                f"may be of another slide, or of a reduced copy. {_IN_PIXELS}",
            )
        _check_not_shrunken(source, layers, tissue, slide)


def _check_not_shrunken(
    source: str, layers: Sequence[Layer], tissue: Geometry, slide: Slide
) -> None:
    """Where tissue fills the slide, labels of a reduced copy still land on it, in one corner."""
    plain = (layer for layer in layers if layer.name == GLOMERULI and not layer.origin)
    outlines = [shape.geometry for layer in plain for shape in glomeruli_of(layer)]
    if len(outlines) < _FEWEST_TO_JUDGE:
        return
    diameter_um = 2 * math.sqrt(np.median(shapely.area(outlines)) / math.pi) * slide.um_per_px
    is_in_corner = (shapely.total_bounds(outlines)[2:] <= np.divide(tissue.bounds[2:], 2)).all()
    if is_in_corner and diameter_um < _LEAST_MEDIAN_UM:
        raise LabelError(
            source,
            f"has glomeruli only {diameter_um:.0f} µm wide, all in the top left corner of "
            f"{slide.name}, as if drawn on a reduced copy. {_IN_PIXELS} If they are, check the "
            f"pixel size ({slide.um_per_px:.4g} µm).",
        )
