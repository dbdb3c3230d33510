"""What an object's own pixels add to its row: colour, lumen and nuclei."""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
import shapely

from nephroloop.annotations.classes import GLOMERULI, TUBULES
from nephroloop.annotations.drawing import DRAWN_BITS, rings_to_draw
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.progress import Progress
from nephroloop.slides import nuclei
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

Row = dict[str, Any]
_COLOUR_UM_PER_PX, _BLOCK_UM, _WIDEST_PX = 2.0, 800, 2000
_LUMEN_BRIGHTNESS = 0.88  # Of the glass's.


def add_pixels(
    slide: Slide,
    layer: Layer,
    shapes: Sequence[Shape],
    rows: list[Row],
    with_nuclei: bool,
    pool: ThreadPoolExecutor,
    progress: Progress,
) -> None:
    """Neighbours share one read of the slide."""
    blocks = defaultdict(list)
    for shape, row in zip(shapes, rows, strict=True):
        is_alone = row["length_um"] > _BLOCK_UM or layer.name == GLOMERULI
        key = (row["number"],) if is_alone else (row["x_um"] // _BLOCK_UM, row["y_um"] // _BLOCK_UM)
        blocks[key].append((shape.geometry, row))

    counts_nuclei = with_nuclei and layer.name in (GLOMERULI, TUBULES)
    finder = nuclei.NucleusFinder.of(slide) if counts_nuclei else None

    def add(block: list[tuple[shapely.Polygon, Row]]) -> None:
        _add_colour(slide, block, is_tubule=layer.name == TUBULES)
        if finder:
            _add_nuclei(finder, block)

    for done, _ in enumerate(pool.map(add, blocks.values()), 1):
        progress(done / len(blocks), f"Measuring {layer.name}")


def _box_of(slide: Slide, block: list[tuple[shapely.Polygon, Row]], um_per_px: float) -> Box:
    bounds = shapely.total_bounds([outline for outline, _ in block]) * slide.um_per_px / um_per_px
    return Box(*bounds.astype(int).tolist()).grown(8)


def _add_colour(slide: Slide, block: list[tuple[shapely.Polygon, Row]], is_tubule: bool) -> None:
    um_per_px = max(_COLOUR_UM_PER_PX, block[0][1]["length_um"] / _WIDEST_PX)
    box, step = _box_of(slide, block, um_per_px), um_per_px / slide.um_per_px
    pixels, labels = slide.read(box, um_per_px), np.zeros((box.height, box.width), np.int32)
    outlines = np.array([outline for outline, _ in block], object)
    # OpenCV fills every pixel that an edge crosses, which adds half a pixel all round.
    shrunk = shapely.buffer(outlines, -0.4 * step, join_style="bevel")
    shrunk = np.where(shapely.is_empty(shrunk), outlines, shrunk)
    for label, rings in enumerate(rings_to_draw(shrunk, box, step, offset=-0.5), 1):
        cv2.fillPoly(labels, rings, label, shift=DRAWN_BITS)
    names = ["mean_red", "mean_green", "mean_blue"]
    if is_tubule:
        is_lumen = pixels[..., 1] > _LUMEN_BRIGHTNESS * slide.tissue.glass_green
        pixels, names = cv2.merge([pixels, is_lumen.view(np.uint8)]), [*names, "lumen_share"]
    for (_, row), means in zip(block, _means(pixels, labels, len(block)).tolist(), strict=True):
        for name, mean in zip(names, means, strict=True):
            row[name] = None if math.isnan(mean) else round(mean, 3 if name == "lumen_share" else 1)
    for _, row in block if is_tubule else ():
        row["lumen_um2"] = round(row["area_um2"] * (row["lumen_share"] or 0), 1)
        row["epithelium_um2"] = round(row["area_um2"] - row["lumen_um2"], 1)


def _means(pixels: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """(count, channels), for the labels from 1. The first and last columns must have none.

    Each run of one label along a row is summed at once, from the integral image.
    """
    flat, integral = labels.ravel(), cv2.integral(pixels)
    changes = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    is_labelled = flat[changes[:-1]] > 0
    starts, ends = changes[:-1][is_labelled], changes[1:][is_labelled]
    (rows, left), owners = np.divmod(starts, labels.shape[1]), flat[starts] - 1
    before, after = (
        integral[rows + 1, x] - integral[rows, x] for x in (left, left + ends - starts)
    )
    sums = np.column_stack([np.bincount(owners, own, count) for own in (after - before).T])
    with np.errstate(invalid="ignore"):
        return sums / np.bincount(owners, ends - starts, count)[:, None]


def _add_nuclei(finder: nuclei.NucleusFinder, block: list[tuple[shapely.Polygon, Row]]) -> None:
    slide = finder.slide
    box = _box_of(slide, block, nuclei.UM_PER_PX)
    centres = finder.find(box) + box[:2] + 0.5
    tree = shapely.STRtree(shapely.points(centres * nuclei.UM_PER_PX / slide.um_per_px))
    owners, _ = tree.query([outline for outline, _ in block], "contains")
    counts = np.bincount(owners, minlength=len(block)).tolist()
    for (_, row), count in zip(block, counts, strict=True):
        row["nuclei"] = count
