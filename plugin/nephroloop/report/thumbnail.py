"""A small picture of a slide's tissue with its glomeruli and IFTA, for the case's report."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2

from nephroloop.annotations.classes import GLOMERULI, IFTA, colour_of
from nephroloop.annotations.drawing import DRAWN_BITS, rings_to_draw
from nephroloop.annotations.layer import Layer
from nephroloop.report.pictures import zoomed
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

THUMBNAIL_PX = 480
_FIGURE_OF_LAYER = {IFTA: "ifta_percent", GLOMERULI: "glomeruli"}


def thumbnail(slide: Slide, layers: Sequence[Layer], scores: Mapping[str, Any]) -> bytes:
    """A JPEG. A layer whose figure is not assessable is not drawn."""
    box, um_per_px = zoomed(slide, THUMBNAIL_PX, slide.um_per_px)
    pixels, shrink = slide.read(box, um_per_px), min(1, THUMBNAIL_PX / max(box.width, box.height))
    size = [max(1, round(side * shrink)) for side in (box.width, box.height)]
    pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    drawn = {name for name, figure in _FIGURE_OF_LAYER.items() if scores.get(figure) is not None}
    shapes = [shape for layer in layers if layer.name in drawn for shape in layer.objects]
    corner = Box(*(round(edge * shrink) for edge in box))
    step = um_per_px / slide.um_per_px / shrink
    outlines = rings_to_draw([shape.geometry for shape in shapes], corner, step)
    for shape, rings in zip(shapes, outlines, strict=True):
        cv2.polylines(pixels, rings, True, colour_of(shape.group), 2, cv2.LINE_8, DRAWN_BITS)
    return cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
