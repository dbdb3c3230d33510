"""Nuclei and collagen in the cortex between its glomeruli and vessels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.classes import ARTEFACTS, GLOMERULUS, VESSELS, is_a
from nephroloop.annotations.counting import artefact_area
from nephroloop.annotations.geometry import rasterise, solid
from nephroloop.annotations.layer import Layer
from nephroloop.progress import Progress, silent
from nephroloop.slides import collagen, nuclei
from nephroloop.slides.box import Box
from nephroloop.slides.nucleus_cache import BLOCK_PX, nuclei_in
from nephroloop.slides.slide import Slide

_COUNTED_EVERY_PX = 4


@dataclass(frozen=True, eq=False)
class Tubulointerstitium:
    slide: Slide
    cortex: Geometry
    layers: Sequence[Layer]

    @cached_property
    def area(self) -> Geometry:
        """The cortex without its glomeruli and vessels."""
        others = self._outlines(GLOMERULUS, *VESSELS, "vein")
        return solid(self.cortex - shapely.union_all(others)) if len(others) else self.cortex

    def interstitial_nuclei(
        self, threads: int = 1, progress: Progress = silent
    ) -> Iterator[np.ndarray]:
        """Those in no tubule, block by block: centres (count, 2), in full-resolution pixels."""
        step = nuclei.UM_PER_PX / self.slide.um_per_px
        blocks, tubules = self._blocks(step), shapely.STRtree(self._outlines("tubule"))
        found = nuclei_in(self.slide, blocks, threads, progress)
        for block, own in zip(blocks, found, strict=True):
            centres = (own + np.add(block[:2], 0.5)) * step
            centres = centres[shapely.contains_xy(self.area, centres)]
            near = tubules.geometries[tubules.query(_square(block, step))]
            yield np.delete(centres, _held_by(near, centres), axis=0)

    def collagen_share(self) -> float | None:
        """By counting points 8 µm apart. None if the slide does not show both dyes."""
        step, every = collagen.UM_PER_PX / self.slide.um_per_px, _COUNTED_EVERY_PX
        artefacts = artefact_area(next((m for m in self.layers if m.name == ARTEFACTS), None))
        finder = collagen.CollagenFinder.of(
            self.slide, lambda box: artefacts.disjoint(_square(box, step))
        )
        if finder is None:
            return None
        stained = counted = 0
        for block in self._blocks(step):
            part = solid(self.area & _square(block, step))
            if part.is_empty:
                continue
            points = Box(*(int(edge / step / every) for edge in part.bounds)).grown(1)
            inside = rasterise([part], points, step * every)
            pixels = self.slide.read(points.scaled(every), collagen.UM_PER_PX)
            is_stained = finder.find(pixels[every // 2 :: every, every // 2 :: every].copy())
            stained, counted = stained + is_stained[inside].sum(), counted + inside.sum()
        return float(stained / counted) if counted else None

    def _outlines(self, *kinds: str) -> np.ndarray:
        groups = {g for m in self.layers for g in m.groups if any(is_a(g, kind) for kind in kinds)}
        shapes = (s for layer in self.layers for s in layer.objects if s.group in groups)
        return np.array([shape.geometry for shape in shapes], object)

    def _blocks(self, step: float) -> list[Box]:
        """The squares of the slide's grid that touch the area, in pixels of that size."""
        if self.area.is_empty:
            return []
        bounds = Box(*(int(edge / step) for edge in self.area.bounds)).grown(1)
        blocks = list(bounds.reduced(BLOCK_PX, BLOCK_PX).scaled(BLOCK_PX).blocks(BLOCK_PX))
        shapely.prepare(self.area)
        return [block for block in blocks if self.area.intersects(_square(block, step))]


def _held_by(outlines: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The indices of the centres that lie in any of them. A tree of points takes twice as long."""
    (left, top, right, bottom), (x, y) = shapely.bounds(outlines).T[..., None], centres.T.copy()
    owners, near = np.nonzero((x > left) & (x < right) & (y > top) & (y < bottom))
    shapely.prepare(outlines)
    is_inside = shapely.contains_xy(outlines[owners], x[near], y[near])
    shapely.destroy_prepared(outlines)  # Or memory would grow with the slide.
    return near[is_inside]


def _square(box: Box, step: float) -> Geometry:
    left, top, right, bottom = (edge * step for edge in box)
    return shapely.box(left, top, right, bottom)
