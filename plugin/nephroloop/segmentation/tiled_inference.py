"""Find one layer's shapes, window by window, in memory that does not grow with the slide."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.geometry import solid, tissue_outline
from nephroloop.annotations.layer import Shape
from nephroloop.errors import SlideError
from nephroloop.models.card import LayerCard, LayerKind
from nephroloop.models.runtime import Runtime
from nephroloop.segmentation.augmented_inference import VIEWS, mean_of, predict_views
from nephroloop.segmentation.blobs import Blob, find_blobs, join_blobs
from nephroloop.segmentation.instances import read_blob
from nephroloop.segmentation.look_alikes import is_look_alike
from nephroloop.segmentation.outline_offset import offset_instances, offset_regions
from nephroloop.segmentation.second_look import look_again
from nephroloop.segmentation.semantic_regions import join_regions, read_regions
from nephroloop.segmentation.touching_instances import join_touching, read_touching
from nephroloop.segmentation.windows import Window, plan_windows, window_around
from nephroloop.segmentation.worker_pool import WorkerPool
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

Found = tuple[tuple[Shape, ...], tuple[Shape, ...]]
"""A layer's objects and its likely misses, each from the top of the slide down."""
Result = TypeVar("Result")

_COARSEST = 2  # Times the scale that a network works at.
_COARSEST_UM_PER_PX = 6
# An object whose centre is in a region is outlined whole, up to this far outside it.
_OVERHANG_UM = 300
_MARGIN_UM = 20  # Around a glomerulus, as in Kawazoe et al. 2022.


@dataclass(frozen=True)
class TiledInference:
    slide: Slide
    card: LayerCard
    runtime: Runtime
    window_um: float
    pool: WorkerPool

    def __post_init__(self) -> None:
        check_scale(self.slide, self.card)

    def find(self, scope: Geometry | None = None, likely: Geometry | None = None) -> Found:
        """Instances whose centre is in `scope`, or regions cut to it, looking only in `likely`."""
        slide, card = self.slide, self.card
        looked_at = scope
        if scope is not None and card.kind == LayerKind.INSTANCES:
            looked_at = scope.buffer(_OVERHANG_UM / slide.um_per_px)
        if likely is not None:
            looked_at = likely if looked_at is None else solid(looked_at & likely)
        windows = plan_windows(slide, card.um_per_px, self.window_um, looked_at, card.context_px)
        if not card.is_countable:
            tissue = tissue_outline(slide).simplify(slide.tissue.um_per_px / slide.um_per_px / 8)
            pieces = self._each(windows, lambda p, window: read_regions(p, window, card, slide))
            limit = tissue if scope is None else solid(tissue & scope)
            regions = join_regions(pieces, card, slide, limit)
            return _in_order(offset_regions(regions, card, slide, limit)), ()
        read = self._instances if card.kind == LayerKind.INSTANCES else self._touching_instances
        objects, misses = (offset_instances(_in_order(own), card, slide) for own in read(windows))
        return _in_order(objects, scope), _in_order(misses, scope)

    def find_inside(self, hosts: Sequence[Geometry]) -> Found:
        """The parts of each host, from a crop of it alone."""
        slide, card = self.slide, self.card
        crops = {window_around(slide, host, card.um_per_px, _MARGIN_UM): host for host in hosts}

        def read(probabilities: np.ndarray, crop: Window) -> list[Shape]:
            pieces = read_regions(probabilities, crop, card, slide)
            return join_regions([pieces], card, slide, crops[crop])

        return _in_order([s for shapes in self._each(list(crops), read) for s in shapes]), ()

    def without_look_alikes(self, found: Found, other: LayerCard, runtime: Runtime) -> Found:
        """The objects that the `other` layer's network takes for its own become likely misses."""
        check = partial(is_look_alike, other=other, slide=self.slide, predict=runtime.predict)
        objects, misses = found
        pairs = list(zip(objects, self.pool.map(self.card.name, check, objects), strict=True))
        doubted = (replace(s, undecided=False, presence=None) for s, alike in pairs if alike)
        return tuple(s for s, alike in pairs if not alike), _in_order([*misses, *doubted])

    def _instances(self, windows: Sequence[Window]) -> tuple[list[Shape], list[Shape]]:
        suspected = self.card.thresholds.suspected

        def read(probabilities: np.ndarray, window: Window) -> tuple[list, list[Blob]]:
            blobs = list(find_blobs(window.own(probabilities), window.core, suspected))
            cut = [blob for blob in blobs if blob.touches_edge_of(window.core)]
            return [self._read_blob(blob) for blob in blobs if blob not in cut], cut

        results = self._each(windows, read)
        joined = join_blobs([blob for _, cut in results for blob in cut], suspected)
        found = [pair for whole, _ in results for pair in whole]
        found += [self._read_blob(blob) for blob in joined]
        return [s for objects, _ in found for s in objects], [s for _, m in found for s in m]

    def _read_blob(self, blob: Blob) -> tuple[list[Shape], list[Shape]]:
        blob = look_again(blob, self.card, self.slide, self.runtime.predict)
        return read_blob(blob, self.card, self.slide)

    def _touching_instances(self, windows: Sequence[Window]) -> tuple[list[Shape], list[Shape]]:
        results = self._each(windows, lambda p, w: read_touching(p, w, self.card, self.slide))
        joined = join_touching([blob for _, cut in results for blob in cut], self.card, self.slide)
        return [shape for whole, _ in results for shape in whole] + joined, []

    def _each(
        self, windows: Sequence[Window], read: Callable[[np.ndarray, Window], Result]
    ) -> list[Result]:
        fitting = self.card.averaging_mm2 / max(self.slide.tissue.area_mm2, 0.01)
        views = VIEWS[: 2 ** int(math.log2(max(1, fitting)))]

        def run(window: Window) -> Result:
            view, least = window.view, self.card.smallest_window_px
            shown = Box(0, 0, max(view.width, least), max(view.height, least)).moved(*view[:2])
            pixels, predict = self.slide.read(shown, self.card.um_per_px), self.runtime.predict
            answer = (
                mean_of(predict_views(predict, pixels, views)) if views[1:] else predict(pixels)
            )
            return read(answer[:, *view.within(shown)], window)

        return self.pool.map(self.card.name, run, windows)


def coarsest_um_per_px(card: LayerCard) -> float:
    usual = min(_COARSEST * card.um_per_px, _COARSEST_UM_PER_PX)
    return max(card.coarsest_um_per_px or usual, card.um_per_px)


def check_scale(slide: Slide, card: LayerCard) -> None:
    if slide.um_per_px > (coarsest := coarsest_um_per_px(card)):
        raise SlideError(
            slide.name,
            f"has pixels of {slide.um_per_px:.3g} µm, and {card.name} needs {coarsest:g} µm or "
            "finer. If it is a thumbnail, or one file of several, give the whole slide. If its "
            "scale is wrong, give --um-per-px.",
        )


def _in_order(shapes: Sequence[Shape], scope: Geometry | None = None) -> tuple[Shape, ...]:
    outlines = np.array([shape.geometry for shape in shapes], object)
    order = np.lexsort(shapely.bounds(outlines).T[:2])
    if scope is not None:
        shapely.prepare(scope)
        order = order[shapely.intersects(scope, shapely.centroid(outlines[order]))]
    return tuple(shapes[index] for index in order)
