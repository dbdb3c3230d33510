"""A slide's report."""

from collections.abc import Sequence

import cv2
import numpy as np

from nephroloop.annotations.layer import Layer
from nephroloop.annotations.vocabulary import colour_of
from nephroloop.measures.scores import Scores
from nephroloop.report.html import jpeg_url, render, svg_path
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

_MARGIN_UM = 400


def render_page(slide: Slide, layers: Sequence[Layer], scores: Scores) -> str:
    tissue = slide.tissue
    crop, step = _around_tissue(slide), tissue.um_per_px / slide.um_per_px
    shapes = [shape for layer in layers for shape in layer.objects]
    return render(
        "slide.html",
        scores=scores,
        origins=[(layer.name, layer.origin) for layer in layers if layer.origin],
        picture=jpeg_url(tissue.overview[crop.slices]),
        view=[round(n * step, 1) for n in (crop.left, crop.top, crop.width, crop.height)],
        px_per_mm=1000 / slide.um_per_px,
        outlines=[(shape, svg_path(shape.geometry)) for shape in shapes],
        colours={group: colour_of(group) for group in sorted({shape.group for shape in shapes})},
        undecided=sum(shape.undecided for shape in shapes),
    )


def _around_tissue(slide: Slide) -> Box:
    mask = slide.tissue.mask
    whole = Box(0, 0, mask.shape[1], mask.shape[0])
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = Box(left, top, left + width, top + height)
    margin = round(_MARGIN_UM / slide.tissue.um_per_px)
    return whole if box.is_empty else box.grown(margin).clipped(whole)
