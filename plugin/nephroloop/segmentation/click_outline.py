"""Outline the glomerulus that a person clicked on, which the model did not propose.

The click says that there is one, so a faint response of the network is enough. Where there is no
response, the outline follows the strongest ring of edges around the click.
"""

import math

import cv2
import numpy as np
import shapely
from shapely import Point, Polygon, affinity

from nephroloop.annotations.geometry import rounded, trace
from nephroloop.models.card import LayerCard
from nephroloop.models.runtime import Runtime
from nephroloop.models.tiling import STRIDE_PX
from nephroloop.segmentation.blobs import foreground
from nephroloop.segmentation.ring_search import strongest_ring
from nephroloop.segmentation.splitting import split_touching
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

_FIELD_UM = 640
# A glomerulus that is missed as it lies is often seen larger, smaller or turned.
_VIEWS = ((1, 0), (1, 1), (0.75, 2), (0.75, 3), (1.35, 0), (1.35, 3))
_NEAR_UM = 30
_FAINTEST = 0.04
_SMALLEST_UM2, _LARGEST_UM2 = 2500, 130_000
_DETAIL_UM = 1.4


def outline_at(slide: Slide, card: LayerCard, runtime: Runtime, click: Point) -> Polygon:
    """The outline around `click`, which is on the slide. Both are in full-resolution pixels."""
    step = card.um_per_px / slide.um_per_px
    side = STRIDE_PX * math.ceil(_FIELD_UM / card.um_per_px / STRIDE_PX)
    field = _field(click, step, side)
    seen = _seen_outline(_probability(slide, card, runtime, click, side), card.um_per_px)
    outline = seen or strongest_ring(slide.read(field, card.um_per_px), card.um_per_px)
    outline = affinity.affine_transform(
        outline, [step, 0, 0, step, field.left * step, field.top * step]
    ).simplify(_DETAIL_UM / slide.um_per_px / 2)
    return min(
        rounded(outline & shapely.box(0, 0, *slide.size)) or rounded(outline), key=click.distance
    )


def _field(click: Point, step: float, side: int) -> Box:
    left, top = (round(at / step) - side // 2 for at in (click.x, click.y))
    return Box(0, 0, side, side).moved(left, top)


def _probability(
    slide: Slide, card: LayerCard, runtime: Runtime, click: Point, side: int
) -> np.ndarray:
    """float32 (side, side) around the click. Each view counts by how much it sees there."""
    views = []
    for zoom, turns in _VIEWS:
        um_per_px = card.um_per_px * zoom
        pixels = slide.read(_field(click, um_per_px / slide.um_per_px, side), um_per_px)
        answer = foreground(runtime.predict(np.ascontiguousarray(np.rot90(pixels, turns))))
        back = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, -90 * turns, zoom)
        views.append(cv2.warpAffine(answer, back, (side, side)))
    near = _near_centre(side, card.um_per_px)
    return np.average(views, 0, [view[near].mean() + 1e-4 for view in views]).astype(np.float32)


def _near_centre(side: int, um_per_px: float) -> np.ndarray:
    return np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) * um_per_px <= _NEAR_UM


def _seen_outline(probability: np.ndarray, um_per_px: float) -> Polygon | None:
    """The round body at the centre, cut at a share of its own height, however low that is."""
    near = _near_centre(len(probability), um_per_px)
    smooth = cv2.GaussianBlur(probability, (0, 0), 4 / um_per_px)
    if (peak := float(smooth[near].max())) < _FAINTEST:
        return None
    level = peak * (0.3 + 0.2 * peak)  # A faint response is also too small.
    _, labels = cv2.connectedComponents((smooth > level).view(np.uint8), connectivity=4)
    blob = labels == labels[near][smooth[near].argmax()]
    bodies = split_touching(blob, math.sqrt(_SMALLEST_UM2 / math.pi) / um_per_px)
    body = max(bodies, key=lambda own: own[near].sum())
    field = np.minimum(smooth * 0.5 / level, 1) * (body | (smooth <= level))
    outline = shapely.union_all(trace(field)).convex_hull
    return outline if _SMALLEST_UM2 <= outline.area * um_per_px**2 <= _LARGEST_UM2 else None
