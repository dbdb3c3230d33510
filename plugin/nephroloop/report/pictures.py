"""Pictures cut from a slide's own pixels. Its label and macro images are never read."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from shapely import Geometry

from nephroloop.annotations.classes import (
    ABNORMAL_TUBULES,
    ATROPHIC_WITH_CAST,
    WITH_CAST,
    base_class,
    colour_of,
)
from nephroloop.annotations.drawing import DRAWN_BITS, rings_to_draw
from nephroloop.annotations.layer import Shape
from nephroloop.report.html import jpeg_url
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

_MARGIN_UM = 400
_OVERVIEW_PX = 1200
_MARKED = (*ABNORMAL_TUBULES, WITH_CAST, ATROPHIC_WITH_CAST)
_TUBULE_MAP_PX, _TUBULE_MAP_ZOOM = 2400, 5


@dataclass(frozen=True)
class Picture:
    url: str
    view: tuple[float, ...]
    """Left, top, width and height, in full-resolution pixels."""


def _picture(pixels: np.ndarray, box: Box, step: float) -> Picture:
    view = box.left, box.top, box.width, box.height
    return Picture(jpeg_url(pixels), tuple(round(n * step, 1) for n in view))


def close_up(slide: Slide, outline: Geometry, smallest_um: float, side_px: int) -> Picture:
    left, top, right, bottom = outline.bounds
    step = max(smallest_um / slide.um_per_px, 1.2 * (right - left), 1.2 * (bottom - top)) / side_px
    x, y = (round((a + b) / 2 / step - side_px / 2) for a, b in ((left, right), (top, bottom)))
    box = Box(0, 0, side_px, side_px).moved(x, y)
    return _picture(slide.read(box, step * slide.um_per_px), box, step)


def overview(slide: Slide) -> Picture:
    """The tissue, from finer pixels where there is little of it."""
    tissue = slide.tissue
    box, um_per_px = zoomed(slide, _OVERVIEW_PX, slide.um_per_px)
    is_zoomed = um_per_px < tissue.um_per_px
    pixels = slide.read(box, um_per_px) if is_zoomed else tissue.overview[box.slices]
    return _picture(pixels, box, um_per_px / slide.um_per_px)


def tubule_map(slide: Slide, tubules: Sequence[Shape]) -> Picture:
    """Abnormal tubules and casts are filled in. The others only tint a faded slide."""
    box, um_per_px = zoomed(slide, _TUBULE_MAP_PX, slide.tissue.um_per_px / _TUBULE_MAP_ZOOM)
    step = um_per_px / slide.um_per_px
    faded = cv2.cvtColor(slide.read(box, um_per_px), cv2.COLOR_RGB2GRAY) // 2 + 127
    pixels = cv2.cvtColor(faded, cv2.COLOR_GRAY2RGB)
    outlines = rings_to_draw([shape.geometry for shape in tubules], box, step)
    groups = [base_class(shape.group) for shape in tubules]
    for is_marked in (False, True):
        under = pixels.copy()
        for group, rings in zip(groups, outlines, strict=True):
            if (group in _MARKED) == is_marked:
                cv2.fillPoly(pixels, rings, colour_of(group), shift=DRAWN_BITS)
                cv2.polylines(pixels, rings, True, (255, 255, 255), shift=DRAWN_BITS)
        opacity = 0.95 if is_marked else 0.3
        pixels = cv2.addWeighted(pixels, opacity, under, 1 - opacity, 0)
    return _picture(pixels, box, step)


def zoomed(slide: Slide, longest_px: int, finest_um_per_px: float) -> tuple[Box, float]:
    """The box around the tissue, and its pixels' size: the overview's, over a whole number."""
    box, coarse = _around_tissue(slide), slide.tissue.um_per_px
    zoom = max(
        1, int(min(longest_px / max(box.width, box.height), coarse / finest_um_per_px + 1e-6))
    )
    return box.scaled(zoom).clipped(slide.extent(coarse / zoom)), coarse / zoom


def _around_tissue(slide: Slide) -> Box:
    mask = slide.tissue.mask
    whole = Box(0, 0, mask.shape[1], mask.shape[0])
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = Box(left, top, left + width, top + height)
    margin = round(_MARGIN_UM / slide.tissue.um_per_px)
    return whole if box.is_empty else box.grown(margin).clipped(whole)
