"""One row for each object, in micrometres: its shape, its colour and its compartments."""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import shapely

from nephroloop.annotations.counting import heeded
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.annotations.vocabulary import COMPONENTS, CORTEX, GLOMERULI, REVIEWED, TUBULES
from nephroloop.measures import nuclei
from nephroloop.measures.biopsy import Biopsy
from nephroloop.measures.compartments import FINEST_UM_PER_PX, crop_of
from nephroloop.measures.features import features_of
from nephroloop.measures.glomerular import sclerotic_proportion
from nephroloop.measures.tally import NOT_TRAINED
from nephroloop.measures.trust import Trust
from nephroloop.measures.tubulointerstitial import diameters_px
from nephroloop.options import MeasureOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

Row = dict[str, Any]
COLUMNS = (
    "slide",
    "layer",
    "number",
    "class",
    "status",
    "piece",
    "level",
    "x_um",
    "y_um",
    "area_um2",
)
_COLOUR_UM_PER_PX, _BLOCK_UM, _WIDEST_PX = 2.0, 800, 2000
_LUMEN_BRIGHTNESS = 0.88  # Of the glass's.


class Morphometry:
    def __init__(self, slide: Slide, layers: Sequence[Layer], levels: str | None = None) -> None:
        self._biopsy = Biopsy(slide, layers, levels)
        self._rows: dict[str, dict[Shape, Row]] = {}

    def measure(self, progress: Progress = silent, **options: Any) -> list[Row]:
        """Glomeruli are numbered as in the report. The options are those of `MeasureOptions`."""
        settings, biopsy = MeasureOptions(**options), self._biopsy
        layers = [layer for layer in biopsy.layers if layer.objects and biopsy.tissue.area]
        with ThreadPoolExecutor(settings.thread_count) as pool:
            for done, layer in enumerate(layers):
                own = part_of(progress, done / len(layers), (done + 1) / len(layers))
                counted = {GLOMERULI: biopsy.glomeruli, TUBULES: biopsy.all_tubules}
                shapes = counted[layer.name] if layer.name in counted else heeded(layer)
                rows = _outline_rows(biopsy, layer, shapes) if shapes else []
                _add_pixels(biopsy.slide, layer, shapes, rows, settings.nuclei, pool, own)
                if layer.name == GLOMERULI:
                    _add_glomerular(biopsy, rows, pool)
                self._rows[layer.name] = dict(zip(shapes, rows, strict=True))
        return [row for rows in self._rows.values() for row in rows.values()]

    def annotated(self, layer: Layer) -> Layer:
        """The layer with its objects' figures, bar Basso's features, for the viewer's plots."""

        def figures(row: Row) -> dict[str, float]:
            return {
                name: value
                for name, value in row.items()
                if isinstance(value, int | float) and not name.startswith(("basso_", "x_", "y_"))
            }

        rows = self._rows.get(layer.name, {})
        shapes = (replace(s, measures=figures(rows[s])) if s in rows else s for s in layer.shapes)
        return replace(layer, shapes=tuple(shapes))


def measure(slide: Slide, layers: Sequence[Layer], **options: Any) -> list[Row]:
    """One row for each object. The options are `nuclei`, `threads` and `progress`."""
    return Morphometry(slide, layers).measure(**options)


def _outline_rows(biopsy: Biopsy, layer: Layer, shapes: Sequence[Shape]) -> list[Row]:
    um, outlines = biopsy.slide.um_per_px, np.array([shape.geometry for shape in shapes], object)
    centres, area, length = (
        shapely.centroid(outlines),
        shapely.area(outlines),
        shapely.length(outlines),
    )
    corners = shapely.get_coordinates(shapely.oriented_envelope(outlines)).reshape(-1, 5, 2)
    sides = np.linalg.norm(np.diff(corners[:, :3], axis=1), axis=2)
    pieces = biopsy.levels.pieces_of(list(outlines))
    columns = {
        "piece": pieces + 1,
        "level": np.take(biopsy.levels.of_piece, pieces) + 1,
        "x_um": (shapely.get_x(centres) * um).round(1),
        "y_um": (shapely.get_y(centres) * um).round(1),
        "area_um2": (area * um**2).round(1),
        "perimeter_um": (length * um).round(1),
        "equivalent_diameter_um": (2 * np.sqrt(area / math.pi) * um).round(1),
        "inscribed_diameter_um": (diameters_px(outlines) * um).round(1),
        "length_um": (sides.max(1) * um).round(1),
        "width_um": (sides.min(1) * um).round(1),
        "circularity": (4 * math.pi * area / length**2).round(3),
        "solidity": (area / shapely.area(shapely.convex_hull(outlines))).round(3),
    }
    if biopsy.layer(CORTEX) and layer.name != CORTEX:
        shapely.prepare(biopsy.cortex)
        columns["in_cortex"] = np.where(shapely.intersects(biopsy.cortex, centres), "yes", "no")
    trust, marks = biopsy.trust.get(layer.name), layer.of(REVIEWED)
    is_accepted = shapely.intersects(union_of(s for s in marks if s.geometry.area), centres)
    is_accepted |= shapely.intersects(union_of(s for s in marks if not s.geometry.area), outlines)
    rows = []
    for index, values in enumerate(zip(*(c.tolist() for c in columns.values()), strict=True)):
        shape = shapes[index]
        is_hers = layer.origin and not shape.by_model
        status = _status(None if is_hers or is_accepted[index] else trust, shape.group)
        facts = biopsy.slide.name, layer.name, index + 1, shape.group, status
        rows.append(
            dict(zip(COLUMNS, facts, strict=False)) | dict(zip(columns, values, strict=True))
        )
    return rows


def _status(trust: Trust | None, *groups: str) -> str:
    if not trust or trust.is_reviewed:
        return "checked"
    return "provisional" if trust.doubt(*groups) else "trusted model"


def _add_pixels(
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

    def add(block: list[tuple[shapely.Polygon, Row]]) -> None:
        _add_colour(slide, block, is_tubule=layer.name == TUBULES)
        if with_nuclei and layer.name in (GLOMERULI, TUBULES):
            _add_nuclei(slide, block)

    for done, _ in enumerate(pool.map(add, blocks.values()), 1):
        progress(done / len(blocks), f"Measuring {layer.name}")


def _box_of(slide: Slide, block: list[tuple[shapely.Polygon, Row]], um_per_px: float) -> Box:
    bounds = shapely.total_bounds([outline for outline, _ in block]) * slide.um_per_px / um_per_px
    return Box(*bounds.astype(int).tolist()).grown(8)


def _add_colour(slide: Slide, block: list[tuple[shapely.Polygon, Row]], is_tubule: bool) -> None:
    um_per_px = max(_COLOUR_UM_PER_PX, block[0][1]["length_um"] / _WIDEST_PX)
    box, step = _box_of(slide, block, um_per_px), um_per_px / slide.um_per_px
    pixels, labels = slide.read(box, um_per_px), np.zeros((box.height, box.width), np.int32)
    outlines = [outline for outline, _ in block]
    # OpenCV fills every pixel that an edge crosses, which adds half a pixel all round.
    shrunk = shapely.buffer(outlines, -0.4 * step, join_style="bevel")
    for label, (outline, within) in enumerate(zip(outlines, shrunk, strict=True), 1):
        inner = shapely.get_parts(within or outline)
        rings = [
            shapely.get_coordinates(ring) / step - box[:2] - 0.5
            for ring in shapely.get_rings(inner)
        ]
        cv2.fillPoly(labels, [(ring * 16).astype(np.int32) for ring in rings], label, shift=4)
    planes: dict[str, np.ndarray] = dict(
        zip(("mean_red", "mean_green", "mean_blue"), cv2.split(pixels), strict=True)
    )
    if is_tubule:
        planes["lumen_share"] = pixels[..., 1] > _LUMEN_BRIGHTNESS * slide.tissue.glass_green
    inside = np.flatnonzero(labels)
    owners = labels.ravel()[inside].astype(int) - 1
    sizes = np.bincount(owners, minlength=len(block))
    for name, plane in planes.items():
        sums = np.bincount(owners, plane.ravel()[inside], len(block))
        for (_, row), total, size in zip(block, sums.tolist(), sizes.tolist(), strict=True):
            row[name] = round(total / size, 3 if name == "lumen_share" else 1) if size else None
    for _, row in block if is_tubule else ():
        row["lumen_um2"] = round(row["area_um2"] * (row["lumen_share"] or 0), 1)
        row["epithelium_um2"] = round(row["area_um2"] - row["lumen_um2"], 1)


def _add_nuclei(slide: Slide, block: list[tuple[shapely.Polygon, Row]]) -> None:
    box = _box_of(slide, block, nuclei.UM_PER_PX)
    centres = nuclei.find_nuclei(slide.read(box, nuclei.UM_PER_PX)) + box[:2]
    tree = shapely.STRtree(shapely.points(centres * nuclei.UM_PER_PX / slide.um_per_px))
    for outline, row in block:
        row["nuclei"] = len(tree.query(outline, "contains"))


def _add_glomerular(biopsy: Biopsy, rows: list[Row], pool: ThreadPoolExecutor) -> None:
    slide, trust = biopsy.slide, biopsy.trust.get(COMPONENTS)
    um_per_px = max(FINEST_UM_PER_PX, slide.um_per_px)

    def features_in(shape: Shape) -> dict[str, float]:
        crop = crop_of(slide, shape.geometry, um_per_px)
        return features_of(crop) if crop.mask.any() else {}

    features = pool.map(features_in, biopsy.glomeruli)
    for row, areas, own in zip(rows, biopsy.parts_um2, features, strict=True):
        if trust and areas:
            for group in dict.fromkeys(("bowman space", "tuft", "crescent", "sclerosis", *areas)):
                area = round(areas.get(group, 0), 1) if trust.knows(group) else NOT_TRAINED
                row[f"{group.replace(' ', '_')}_um2"] = area
            share = sclerotic_proportion(areas) if trust.knows("sclerosis") else None
            row["sclerotic_proportion"] = share and round(share, 3)
            row["components_status"] = _status(trust, *areas)
        row |= {f"basso_{name}": float(f"{value:.5g}") for name, value in own.items()}
