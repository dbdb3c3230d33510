"""One row for each object, in micrometres: its shape, its colour and its compartments."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import shapely

from nephroloop.annotations.classes import (
    ARTERIAL_COMPONENTS,
    ARTERIES,
    COMPONENTS,
    CORTEX,
    GLOMERULI,
    INFLAMMATION,
    REVIEWED,
    TUBULES,
)
from nephroloop.annotations.counting import not_ignored
from nephroloop.annotations.geometry import diameters_px
from nephroloop.annotations.layer import Layer, Shape, keyed, union_of
from nephroloop.annotations.slide_arguments import LayersLike, slide_arguments
from nephroloop.morphometry.compartments import FINEST_UM_PER_PX, crop_of
from nephroloop.morphometry.glomerular_features import features_of
from nephroloop.morphometry.pixel_features import Row, add_pixels
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import MeasureOptions, ScoreOptions, SlideOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.glomerular import sclerotic_proportion
from nephroloop.scoring.score_builder import NOT_TRAINED, PROVISIONAL
from nephroloop.scoring.scores import slide_flags
from nephroloop.scoring.trust import Trust
from nephroloop.slides.files import SlideLike
from nephroloop.slides.slide import Slide
from nephroloop.tables.rows import Rows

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
_NUMBERS, _OUTLINES_AT_ONCE = (int, float), 1000


class Morphometry:
    def __init__(self, slide: Slide, layers: Sequence[Layer], levels: str | None = None) -> None:
        self._annotated = AnnotatedSlide(slide, layers, levels)
        self._rows: dict[str, dict[str, Row]] = {}
        """By layer, and by each shape's key."""

    def measure(self, settings: MeasureOptions, progress: Progress = silent) -> list[Row]:
        """Glomeruli are numbered as in the report."""
        annotated = self._annotated
        layers = [m for m in annotated.layers if m.objects and m.name != INFLAMMATION]
        layers = layers if annotated.tissue.area else []
        with ThreadPoolExecutor(settings.thread_count) as pool:
            for done, layer in enumerate(layers):
                own = part_of(progress, done / len(layers), (done + 1) / len(layers))
                counted = {GLOMERULI: annotated.glomeruli, TUBULES: annotated.all_tubules}
                shapes = counted[layer.name] if layer.name in counted else not_ignored(layer)
                if layer.name in (ARTERIES, TUBULES):
                    held = set(map(id, layer.objects))
                    shapes = [
                        *counted.get(layer.name, ()),
                        *(s for s in annotated.vessels if id(s) in held),
                    ]
                rows = _outline_rows(annotated, layer, shapes, pool) if shapes else []
                share = 0.2 if layer.name == GLOMERULI else 1
                pixels = part_of(own, 0, share)
                add_pixels(annotated.slide, layer, shapes, rows, settings.nuclei, pool, pixels)
                if layer.name == GLOMERULI:
                    _add_glomerular(annotated, rows, pool, part_of(own, share, 1))
                self._rows[layer.name] = dict(
                    zip((s.key for s in keyed(shapes)), rows, strict=True)
                )
                _add_walls(annotated, self._rows[layer.name])
        flags = {"flags": ". ".join(slide_flags(annotated))} if layers else {}
        return [row | flags for rows in self._rows.values() for row in rows.values()]

    def with_measures(self, layer: Layer) -> Layer:
        """The layer with its objects' figures, bar Basso's features, for the viewer's plots."""

        @cache
        def is_plotted(name: str) -> bool:
            return not name.startswith(("basso_", "x_", "y_"))

        def measured(shape: Shape) -> Shape:
            if (row := rows.get(shape.key)) is None:
                return shape
            figures = {k: v for k, v in row.items() if isinstance(v, _NUMBERS) and is_plotted(k)}
            return shape.with_details(measures=figures)

        rows = self._rows.get(layer.name, {})
        shapes = map(measured, keyed(layer.shapes))
        return replace(layer, shapes=tuple(shapes))


@documents_options(SlideOptions, MeasureOptions)
def measure(
    slide: SlideLike,
    layers: LayersLike,
    levels: str | None = None,
    *,
    um_per_px: float | None = None,
    progress: Progress = silent,
    nuclei: bool = MeasureOptions.nuclei,
    threads: int | None = None,
) -> Rows:
    """Measure the size, shape and colour of every object, in micrometres.

    Args:
        slide: A path, an array or an open slide.
        layers: From `segment` or `read_layers`, or a label file.
        levels: The grouping of serial sections, as for `score`.
        progress: A function to call with the fraction that is done, and a message.

    Returns:
        A list with a dictionary for each object, with the columns of `objects.csv`.

    Example:
        >>> objects = nephroloop.measure("biopsy.svs", layers).to_dataframe()
    """
    settings = MeasureOptions.of(locals())
    slide, layers, options = slide_arguments(slide, layers, um_per_px, ScoreOptions(levels=levels))
    return Rows(Morphometry(slide, layers, options.levels).measure(settings, progress))


def _outline_rows(
    annotated: AnnotatedSlide, layer: Layer, shapes: Sequence[Shape], pool: ThreadPoolExecutor
) -> list[Row]:
    um, outlines = annotated.slide.um_per_px, np.array([shape.geometry for shape in shapes], object)
    diameters = pool.map(
        diameters_px, np.array_split(outlines, 1 + len(shapes) // _OUTLINES_AT_ONCE)
    )
    centres, area, length = (
        shapely.centroid(outlines),
        shapely.area(outlines),
        shapely.length(outlines),
    )
    corners = shapely.get_coordinates(shapely.oriented_envelope(outlines)).reshape(-1, 5, 2)
    sides = np.linalg.norm(np.diff(corners[:, :3], axis=1), axis=2)
    pieces = annotated.levels.pieces_of(list(outlines))
    columns = {
        "piece": pieces + 1,
        "level": np.take(annotated.levels.of_piece, pieces) + 1,
        "x_um": (shapely.get_x(centres) * um).round(1),
        "y_um": (shapely.get_y(centres) * um).round(1),
        "area_um2": (area * um**2).round(1),
        "perimeter_um": (length * um).round(1),
        "equivalent_diameter_um": (2 * np.sqrt(area / math.pi) * um).round(1),
        "inscribed_diameter_um": (np.concatenate(list(diameters)) * um).round(1),
        "length_um": (sides.max(1) * um).round(1),
        "width_um": (sides.min(1) * um).round(1),
        "circularity": (4 * math.pi * area / length**2).round(3),
        "solidity": (area / shapely.area(shapely.convex_hull(outlines))).round(3),
    }
    if annotated.layer(CORTEX) and layer.name != CORTEX:
        shapely.prepare(annotated.cortex)
        columns["in_cortex"] = np.where(shapely.intersects(annotated.cortex, centres), "yes", "no")
    trust, marks = annotated.trust.get(layer.name), layer.of(REVIEWED)
    is_accepted = shapely.intersects(union_of(s for s in marks if s.geometry.area), centres)
    is_accepted |= shapely.intersects(union_of(s for s in marks if not s.geometry.area), outlines)
    statuses = {group: _status(trust, group) for group in layer.groups}
    rows, titles = [], (*COLUMNS[:5], *columns)
    figures = zip(*(column.tolist() for column in columns.values()), strict=True)
    for index, (shape, values) in enumerate(zip(shapes, figures, strict=True)):
        is_checked = (layer.origin and not shape.by_model) or is_accepted[index]
        status = _status(None) if is_checked else statuses[shape.group]
        facts = annotated.slide.name, layer.name, index + 1, shape.group, status
        rows.append(dict(zip(titles, facts + values, strict=True)))
    return rows


def _status(trust: Trust | None, *groups: str) -> str:
    if not trust or trust.is_reviewed:
        return "checked"
    return PROVISIONAL if trust.caveat(*groups) else "trusted model"


def _add_walls(annotated: AnnotatedSlide, rows: dict[str, Row]) -> None:
    trust = annotated.trust.get(ARTERIAL_COMPONENTS)
    for vessel in (vessel for vessel in annotated.walls if vessel.shape.key in rows):
        figures = {
            "lumen_diameter_um": vessel.lumen_um,
            "wall_um": vessel.wall_um,
            "lumen_to_wall": vessel.lumen_to_wall,
            "intima_to_media": vessel.intima_to_media,
        }
        row = rows[vessel.shape.key]
        row |= {name: value and round(value, 2) for name, value in figures.items()}
        if trust and vessel.parts:
            row["components_status"] = _status(trust, *(part.group for part in vessel.parts))


def _add_glomerular(
    annotated: AnnotatedSlide, rows: list[Row], pool: ThreadPoolExecutor, progress: Progress
) -> None:
    slide, trust = annotated.slide, annotated.trust.get(COMPONENTS)
    um_per_px = max(FINEST_UM_PER_PX, slide.um_per_px)

    def features_in(shape: Shape) -> dict[str, float]:
        crop = crop_of(slide, shape.geometry, um_per_px)
        return features_of(crop) if crop.mask.any() else {}

    features = pool.map(features_in, annotated.glomeruli)
    for row, areas, own in zip(rows, annotated.parts_um2, features, strict=True):
        progress(row["number"] / len(rows), "Measuring Glomeruli")
        if trust and areas:
            for group in dict.fromkeys(("bowman space", "tuft", "crescent", "sclerosis", *areas)):
                area = round(areas.get(group, 0), 1) if trust.knows(group) else NOT_TRAINED
                row[f"{group.replace(' ', '_')}_um2"] = area
            share = sclerotic_proportion(areas) if trust.knows("sclerosis") else None
            row["sclerotic_proportion"] = share and round(share, 3)
            row["components_status"] = _status(trust, *areas)
        row |= {f"basso_{name}": float(f"{value:.5g}") for name, value in own.items()}
