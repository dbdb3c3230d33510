"""Whether a file's labels were drawn on this slide, and at which scale."""

from collections.abc import Sequence

import shapely

from nephroloop.annotations.classes import layer_of
from nephroloop.annotations.geometry import tissue_outline
from nephroloop.annotations.layer import Layer
from nephroloop.errors import LabelError
from nephroloop.plurals import counted
from nephroloop.slides.slide import Slide

_IN_PIXELS = "Labels must be in this slide's full-resolution pixels."
_SCALE_RATIO = 1.5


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
                f"has {on_glass} of its {counted(len(drawn), 'shape')} on bare glass in {name}. It "
                f"may be of another slide, or of a reduced copy. {_IN_PIXELS}",
            )
