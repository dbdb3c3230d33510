"""The density of interstitial nuclei, as bands that any viewer can show."""

from collections.abc import Iterable

import cv2
import numpy as np
import shapely

from nephroloop.annotations.classes import NUCLEI_BANDS
from nephroloop.annotations.geometry import rasterise, rounded, scaled, solid, trace
from nephroloop.annotations.layer import Shape
from nephroloop.segmentation.interstitium import Tubulointerstitium
from nephroloop.slides.box import Box

_CELL_UM, _SMOOTHING_UM, _SMALLEST_UM2 = 32, 56, 2000
_LEAST_COVER = 0.1


def heat_map(tissue: Tubulointerstitium, nuclei: Iterable[np.ndarray]) -> tuple[Shape, ...]:
    """Cortex that is under the lowest band has no shape."""
    if tissue.area.is_empty:
        return ()
    um_per_px, step = tissue.slide.um_per_px, _CELL_UM / tissue.slide.um_per_px
    box = Box(*(int(edge / step) for edge in tissue.cortex.bounds)).grown(4)
    counts = np.zeros((box.height, box.width), np.float32)
    for centres in nuclei:
        columns, rows = (centres / step - box[:2]).astype(int).T
        np.add.at(counts, (rows, columns), 1)
    smoothed, cover = (
        cv2.GaussianBlur(plane.astype(np.float32), (0, 0), _SMOOTHING_UM / _CELL_UM)
        for plane in (counts, rasterise([tissue.area], box, step))
    )
    per_mm2 = smoothed / np.maximum(cover, _LEAST_COVER) * 1e6 / _CELL_UM**2
    free, shapes = solid(tissue.cortex.simplify(step / 8)), []
    for group, least in reversed(NUCLEI_BANDS.items()):
        traced = trace((per_mm2 / least / 2).clip(max=1), box.left, box.top)
        above = solid(scaled(shapely.MultiPolygon(traced).simplify(0.1), step))
        shapes += [
            Shape(part, group, round(area_um2, 1), by_model=True)
            for part in rounded(above & free)
            if (area_um2 := part.area * um_per_px**2) >= _SMALLEST_UM2
        ]
        free = solid(free - above)
    return tuple(shapes)
