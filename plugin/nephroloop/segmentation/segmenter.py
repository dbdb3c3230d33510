"""Segment a slide, window by window, in memory that does not grow with it."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from nephroloop.annotations.layer import History, Layer, Origin, Shape
from nephroloop.errors import SlideError
from nephroloop.models.card import LayerCard
from nephroloop.models.model import Model, load_model
from nephroloop.models.runtime import STRIDE_PX, Runtime, open_runtime
from nephroloop.options import STARTER, SegmentOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.segmentation.blobs import Blob, find_blobs, join_blobs
from nephroloop.segmentation.objects import read_blob
from nephroloop.segmentation.region import Region, find_region
from nephroloop.segmentation.windows import Window, plan_windows
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)

_Found = tuple[list[Shape], list[Shape]]
_COARSEST = 2  # Times the scale that a network works at.


class Segmenter:
    """A model loaded on its device. Keep one to segment many slides.

    The options are those of `nephroloop segment`: see `SegmentOptions`.
    """

    def __init__(self, **options: Any) -> None:
        self.options = SegmentOptions(**options)
        given = self.options.model
        self.model = given if isinstance(given, Model) else load_model(given or STARTER)
        self._runtimes = [
            (layer.card, open_runtime(layer, self.options.device, self.options.thread_count))
            for layer in self.model.select(self.options.layers)
        ]
        self.device = self._runtimes[0][1].description
        logger.info("Model %s on the %s.", self.model.card.title, self.device)

    def segment(
        self, slide: Slide, region: Sequence[float] | None = None, progress: Progress = silent
    ) -> list[Layer]:
        """A proposal for each layer. With a `region`, only the objects whose centre is in it."""
        area = find_region(region, slide)
        layers = []
        for index, (card, runtime) in enumerate(self._runtimes):
            count = len(self._runtimes)
            own_progress = part_of(progress, index / count, (index + 1) / count)
            shapes, misses = find_shapes(slide, card, runtime, self.options, area, own_progress)
            origin = Origin(
                model_id=self.model.card.id,
                model_name=self.model.card.name,
                classes=card.classes,
                region=area,
                um_per_px=slide.um_per_px,
                slide_size=(slide.width, slide.height),
                countable=card.split_touching,
            )
            layers.append(Layer(card.name, shapes, origin, History(round=1), misses))
        return layers


def segment(slide: Slide, region: Sequence[float] | None = None, **options: Any) -> list[Layer]:
    """Segment one slide. The options are those of `Segmenter`."""
    return Segmenter(**options).segment(slide, region)


def find_shapes(
    slide: Slide,
    card: LayerCard,
    runtime: Runtime,
    options: SegmentOptions,
    region: Region | None = None,
    progress: Progress = silent,
) -> tuple[tuple[Shape, ...], tuple[Shape, ...]]:
    """One layer's objects and its likely misses, each from the top of the slide down."""

    def run(window: Window) -> tuple[list[_Found], list[Blob]]:
        rows, columns = window.core.within(window.view)
        probabilities = runtime.predict(slide.read(window.view, card.um_per_px))[:, rows, columns]
        owned = window.cells.repeat(STRIDE_PX, 0).repeat(STRIDE_PX, 1)
        whole, cut = [], []
        for blob in find_blobs(probabilities * owned, window.core):
            if blob.touches_edge_of(window.core):
                cut.append(blob)
            else:
                whole.append(read_blob(blob, card, slide))
        return whole, cut

    if slide.um_per_px > _COARSEST * card.um_per_px:
        raise SlideError(
            slide.name,
            f"has pixels of {slide.um_per_px:.3g} µm, and {card.name} needs "
            f"{_COARSEST * card.um_per_px:g} µm or finer. If it is a thumbnail, or one file of "
            "several, give the whole slide. If its scale is wrong, give --um-per-px.",
        )
    progress(0, "Finding the tissue")
    windows = plan_windows(slide, card.um_per_px, options.window_um, region)
    found: list[_Found] = []
    parts: list[Blob] = []
    pool = ThreadPoolExecutor(options.thread_count)
    try:
        for done, (whole, cut) in enumerate(pool.map(run, windows), 1):
            found += whole
            parts += cut
            progress(done / len(windows), f"Finding {card.name.lower()}")
    finally:
        pool.shutdown(cancel_futures=True)
    found += [read_blob(blob, card, slide) for blob in join_blobs(parts)]
    objects, misses = ([shape for pair in found for shape in pair[i]] for i in (0, 1))
    return _in_order(objects, region), _in_order(misses, region)


def _in_order(shapes: list[Shape], region: Region | None) -> tuple[Shape, ...]:
    kept = (s for s in shapes if region is None or region.intersects(s.geometry.centroid))
    return tuple(sorted(kept, key=lambda shape: shape.geometry.bounds[1::-1]))
