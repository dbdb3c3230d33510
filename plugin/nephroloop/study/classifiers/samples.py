"""Glomeruli to learn from or to classify."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from shapely import Polygon

from nephroloop.annotations.classes import CORTEX, GLOMERULI, mask_classes_of
from nephroloop.annotations.layer import Layer
from nephroloop.datasets.labelled_slides import (
    TEST,
    TRAIN,
    VALIDATION,
    LabelledSlide,
    labelled_slides_in,
)
from nephroloop.errors import TableError
from nephroloop.options.segmenting import DeviceOptions
from nephroloop.options.training import ClassifierOptions
from nephroloop.progress import Progress, silent
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.segmentation.segmenter import Segmenter
from nephroloop.slides.slide import Slide
from nephroloop.study.flags import flags_of
from nephroloop.tables.ids import is_missing
from nephroloop.tables.table import Table

logger = logging.getLogger(__name__)

LAYERS_TO_SEGMENT = (GLOMERULI, CORTEX)
"""The cortex shows whether the tissue is kidney at all."""


@dataclass(frozen=True, eq=False)
class GlomerulusSample:
    slide: Slide
    outline: Polygon
    patient: str = ""
    diagnosis: str = ""
    is_test: bool = False
    flags: tuple[str, ...] = ()
    """Its slide's."""

    @property
    def centre(self) -> tuple[float, float]:
        return round(self.outline.centroid.x, 1), round(self.outline.centroid.y, 1)

    @property
    def area_um2(self) -> float:
        return self.outline.area * self.slide.um_per_px**2


def samples_on(
    slide: Slide,
    layers: Sequence[Layer],
    patient: str = "",
    diagnosis: str = "",
    is_test: bool = False,
    levels: str | None = None,
) -> list[GlomerulusSample]:
    """Those of one level, so that a glomerulus that was cut three times has one vote."""
    annotated = AnnotatedSlide(
        slide, [layer for layer in layers if layer.name == GLOMERULI], levels
    )
    outlines = [shape.geometry for shape in annotated.glomeruli]
    if outlines:
        level, pieces = annotated.counted_level, annotated.levels.pieces_of(outlines)
        outlines = [
            g
            for g, p in zip(outlines, pieces, strict=True)
            if annotated.levels.of_piece[p] == level
        ]
    else:
        logger.warning("%s has no glomeruli outlined.", slide.name)
    flags = flags_of(slide, layers, levels) if diagnosis else ()
    return [GlomerulusSample(slide, g, patient, diagnosis, is_test, flags) for g in outlines]


def read_samples(
    table: Table, settings: ClassifierOptions, progress: Progress = silent
) -> list[GlomerulusSample]:
    """From a manifest with a column of diagnoses. A row with no label file is segmented."""
    path, column, um_per_px = table.name, settings.label, settings.um_per_px
    diagnoses, examples = (
        table.texts(table.column(column)),
        labelled_slides_in(table, Path(path).parent, um_per_px),
    )
    if unnamed := [row for row, diagnosis in diagnoses.items() if is_missing(diagnosis)]:
        logger.warning("%d rows have no %s, and are left out.", len(unnamed), column)
    if len(unnamed) == len(diagnoses):
        raise TableError(path, f"has nothing in its column {column!r}.")
    splits = ("", TRAIN, VALIDATION, TEST)
    if others := {example.split for example in examples.values()} - set(splits):
        logger.warning("Rows of the splits %s are left out.", ", ".join(sorted(others)))
    segmenter = cache(
        lambda: Segmenter(layers=LAYERS_TO_SEGMENT, **DeviceOptions.pick(vars(settings)))
    )

    def read(example: LabelledSlide, diagnosis: str) -> list[GlomerulusSample]:
        slide = example.open()
        layers = (
            example.layers(slide, mask_classes_of(GLOMERULI))
            if example.labels
            else segmenter().segment(slide)
        )
        return samples_on(slide, layers, example.patient, diagnosis, example.split == TEST)

    samples: list[GlomerulusSample] = []
    for done, (row, diagnosis) in enumerate(diagnoses.items()):
        progress(done / len(diagnoses), "Reading the slides")
        if not is_missing(diagnosis) and examples[row].split in splits:
            samples += read(examples[row], diagnosis)
    return samples
