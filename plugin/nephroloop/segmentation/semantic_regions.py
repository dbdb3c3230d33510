"""Semantic regions, such as fibrosis or a tuft: each pixel has its own class, with no vote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.geometry import polygons_in, rounded, scaled, solid, trace
from nephroloop.annotations.layer import Shape
from nephroloop.models.card import LayerCard
from nephroloop.segmentation.outlines import tidy
from nephroloop.segmentation.smoothing import cell_px, is_edge_aware, smooth
from nephroloop.segmentation.windows import Window
from nephroloop.slides.slide import Slide

_TOLERANCE_CELLS, _FINE_TOLERANCE_CELLS = 0.45, 0.15
_SAMPLE_CELLS = 2
_EDGE_REACH = 1.25  # Times the smoothing.


@dataclass(frozen=True)
class Piece:
    """One class in one window, in pixels of the working scale."""

    outline: Geometry
    samples: np.ndarray
    """(count, 3): x, y and the class's probability, on a grid inside the outline."""


def read_regions(
    probabilities: np.ndarray, window: Window, card: LayerCard, slide: Slide
) -> list[Piece]:
    """A piece for each class, from the probabilities (classes, height, width) of the view."""
    cell, fields = cell_px(card), smooth(probabilities, window, card, slide)
    fields = np.concatenate([fields, 1 - fields.sum(0, keepdims=True)])
    corner = np.array(window.view[:2]) / cell
    rim = int(is_edge_aware(card))  # Without it, a region would stop short of the picture's edge.
    pieces = []
    for index, field in enumerate(fields[:-1]):
        margin = field - np.delete(fields, index, 0).max(0)
        traced = trace(np.pad(0.5 + margin / 2, rim, "edge"), *(corner - rim))
        outline = scaled(shapely.MultiPolygon(traced), cell)
        rows, columns = (n * _SAMPLE_CELLS for n in np.nonzero(_sparse(margin) > 0))
        places = (np.column_stack([columns, rows]) + corner + 0.5) * cell
        own = solid(solid(outline) & shapely.box(*window.core))
        pieces.append(Piece(own, np.column_stack([places, field[rows, columns]])))
    return pieces


def join_regions(
    windows: Sequence[Sequence[Piece]], card: LayerCard, slide: Slide, scope: Geometry
) -> list[Shape]:
    """Whole shapes inside `scope`, which is in full-resolution pixels. Classes never overlap."""
    step = card.um_per_px / slide.um_per_px
    # A small picture that two classes share must not be left with neither.
    floor_px2 = min(card.min_area_um2 / slide.um_per_px**2, scope.area / 20)
    cells = _FINE_TOLERANCE_CELLS if is_edge_aware(card) else _TOLERANCE_CELLS
    tolerance = cells * cell_px(card) * step
    # Plain smoothing erodes a region at the tissue's edge, so one that comes near is run out to it.
    reach = 0 if card.follows_tissue_edge else _EDGE_REACH * card.smoothing_um / slide.um_per_px
    interior = scope.buffer(-reach, quad_segs=2).buffer(-tolerance, quad_segs=1) if reach else scope
    by_class = list(zip(*windows, strict=True))
    outlines = [_joined(pieces, step, tolerance, floor_px2) for pieces in by_class]
    if outlines and card.min_enclave_um2:
        outlines[0] = shapely.union_all([outlines[0], *_enclaves(outlines, scope, card, slide)])
    shapes = []
    for group, pieces, outline in zip(card.classes, by_class, outlines, strict=False):
        if reach:
            edge = outline.buffer(reach, quad_segs=2) - interior
            outline = (outline | edge).simplify(tolerance / 4)
        rest = polygons_in(scope - outline)
        if is_edge_aware(card):  # A notch at the edge is filled like a hole of its size.
            rest = [part for part in rest if part.area >= floor_px2]
        outline, scope = scope - shapely.MultiPolygon(rest), shapely.MultiPolygon(rest)
        samples = np.concatenate([piece.samples for piece in pieces]) * [step, step, 1]
        for polygon in rounded(outline):
            if polygon.area >= floor_px2:
                area_um2 = round(polygon.area * slide.um_per_px**2, 1)
                confidence = _mean_in(polygon, samples)
                shapes.append(Shape(polygon, group, area_um2, confidence, by_model=True))
    return shapes


def _joined(pieces: Sequence[Piece], step: float, tolerance: float, floor_px2: float) -> Geometry:
    whole = polygons_in(scaled(shapely.union_all([piece.outline for piece in pieces]), step))
    kept = [tidy(part, tolerance, floor_px2) for part in whole if part.area >= floor_px2]
    return shapely.union_all([Polygon(), *kept])


def _enclaves(
    outlines: Sequence[Geometry], scope: Geometry, card: LayerCard, slide: Slide
) -> Iterator[Geometry]:
    """Small shapes of later classes that the first class borders for the most part.

    The tip of a core is not one, since glass borders it. The picture's edge counts for nothing.
    """
    (first, *later), picture = outlines, shapely.box(0, 0, slide.width, slide.height)
    for part in (part for outline in later for part in polygons_in(outline & scope)):
        if part.area * slide.um_per_px**2 < card.min_enclave_um2:
            grown = part.buffer(card.smoothing_um / slide.um_per_px, quad_segs=2)
            rim = (grown & picture) - part
            if (solid(rim & first) & scope).area > rim.area / 2:
                yield grown


def _sparse(field: np.ndarray) -> np.ndarray:
    return field[::_SAMPLE_CELLS, ::_SAMPLE_CELLS]


def _mean_in(polygon: Polygon, samples: np.ndarray) -> float:
    left, top, right, bottom = polygon.bounds
    x, y = samples[:, 0], samples[:, 1]
    near = samples[(x >= left) & (x <= right) & (y >= top) & (y <= bottom)]
    near = near[:: max(1, len(near) // 2000)]
    shapely.prepare(polygon)
    inside = near[shapely.contains_xy(polygon, near[:, :2]), 2]
    return round(float(inside.mean()), 3) if len(inside) else 0.5
