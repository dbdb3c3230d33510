"""The layer Artefacts, which rules propose and no network."""

import cv2
import numpy as np
import shapely

from nephroloop.annotations.geometry import rounded, scaled, solid, trace
from nephroloop.annotations.layer import Shape
from nephroloop.segmentation.region import Region
from nephroloop.slides.artefacts.blood import find_blood
from nephroloop.slides.artefacts.blur import find_blur
from nephroloop.slides.artefacts.density_map import DensityMap
from nephroloop.slides.artefacts.folds import find_folds
from nephroloop.slides.artefacts.pen import find_pen
from nephroloop.slides.slide import Slide

_SMALLEST_UM2 = 5000


def find_artefacts(slide: Slide, region: Region | None = None) -> tuple[Shape, ...]:
    """No two overlap. Ink can pass for any of the others, and blood for a fold or for blur."""
    if slide.tissue.area_mm2 * 1e6 < _SMALLEST_UM2:
        return ()
    cells = DensityMap.of(slide.tissue)
    masks = {
        "pen": find_pen(cells),
        "blood": find_blood(cells, slide.stain),
        "fold": find_folds(cells, slide.stain),
        "blur": find_blur(cells, slide.read),
    }
    step, shapes = cells.um_per_px / slide.um_per_px, []
    free = shapely.box(0, 0, *slide.size) if region is None else region
    for group, mask in masks.items():
        if mask.any():
            field = np.pad(cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0), 1, mode="edge")
            traced = shapely.union_all(trace(field, cells.box.left - 1, cells.box.top - 1))
            area = solid(scaled(traced.simplify(0.2), step) & free)
            free = solid(free - area.buffer(3 * step))
            shapes += [
                Shape(part, group, round(area_um2, 1), by_model=True)
                for part in rounded(area)
                if (area_um2 := part.area * slide.um_per_px**2) >= _SMALLEST_UM2
            ]
    return tuple(shapes)
