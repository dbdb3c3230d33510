"""Measure every object of a cohort on disk, and pool them in one table."""

import csv
import hashlib
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import orjson

from nephroloop import __version__
from nephroloop.errors import InputError
from nephroloop.morphometry.medians import case_medians
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import MeasureOptions, ScoreOptions, SlideOptions
from nephroloop.plurals import counted
from nephroloop.progress import Progress, each_with_progress, silent
from nephroloop.scoring.cases import group_cases
from nephroloop.scoring.cohort import FAILED, CohortSlide
from nephroloop.tables.long_table import long_table
from nephroloop.tables.writing import Row, keep_foreign_table
from nephroloop.workflows.folder_store import FolderStore
from nephroloop.workflows.measure import OBJECTS, measure_slide
from nephroloop.workflows.report import report_slide
from nephroloop.workflows.slide_files import (
    SlideFiles,
    Sources,
    cohort_slide,
    find_cohort,
    going_on_past,
    is_reported,
    options_for,
)
from nephroloop.workflows.store import required_layers

logger = logging.getLogger(__name__)

_MEDIANS, _RECORD = "medians", ".measured"
_IDS, _NAMES = ("biopsy", "patient"), ("slide", "layer", "class")


@dataclass(frozen=True)
class MeasuredCohort:
    """The results of `measure_cohort`."""

    objects: int
    """The number of objects that were measured."""
    failed: list[Row]
    """The slides that are left out, each with its `reason`."""
    table: Path
    """The path of `objects.csv`, which has a row for each object."""
    medians: Path
    """The path of `medians.csv`, which has a row for each case, layer and class."""

    def __str__(self) -> str:
        left_out = f", with {counted(len(self.failed), 'slide')} left out" * bool(self.failed)
        count = counted(self.objects, "object")
        return f"{count}{left_out}. Table: {self.table}. Each case's medians: {self.medians}"


@documents_options(SlideOptions, MeasureOptions)
def measure_cohort(
    source: Sources,
    out: str | Path,
    *,
    progress: Progress = silent,
    um_per_px: float | None = None,
    nuclei: bool = MeasureOptions.nuclei,
    threads: int | None = None,
) -> MeasuredCohort:
    """Measure every object of a segmented cohort, and pool them in one table.

    Slides that are already measured are skipped, so call it again to resume.

    Args:
        source: The slides, as you gave them to `segment_cohort`.
        out: The folder that `segment_cohort` wrote to.
        progress: A function to call with the fraction that is done, and a message.

    Returns:
        The paths of the pooled table of objects and of each case's medians.

    Example:
        >>> objects = pandas.read_csv(nephroloop.measure_cohort("slides", "out").table)
    """
    options, scale, out = (
        MeasureOptions.of(locals()),
        SlideOptions.of(locals()).um_per_px,
        Path(out),
    )
    title, files = find_cohort(source, out, (OBJECTS, _MEDIANS))
    opened, slides, tables = SlideFiles(files, out, scale), list(map(cohort_slide, files)), {}
    for (slide, file), own in each_with_progress(list(zip(slides, files, strict=True)), progress):
        with going_on_past(slide), opened.attempting(file):
            store, scoring = opened.store(file), options_for(file, ScoreOptions())
            if not is_reported(store, scoring):
                required_layers(store)
                report_slide(store, scoring)
            slide.take_scores(store.scores())
            tables[slide] = _measured(store, options, own)
    if not tables:
        raise InputError(title, f"has no slide with outlines in {out}. Segment it first.")
    progress(1, "Pooling the tables")
    objects = _pool(out, slides, tables)
    failed: list[Row] = [slide.row() for slide in slides if slide.result == FAILED]
    return MeasuredCohort(objects, failed, out / f"{OBJECTS}.csv", out / f"{_MEDIANS}.csv")


def _measured(store: FolderStore, options: MeasureOptions, progress: Progress) -> Path:
    """The slide's own table, which is made only if its outlines or the options have changed."""
    table = store.path / f"{OBJECTS}.csv"

    def record() -> bytes:
        """`measure` may since have filled the table from another label file."""
        digest = hashlib.sha256(table.read_bytes() if table.exists() else b"").hexdigest()
        return f"{__version__} {replace(options, threads=None)} {digest}".encode()

    if not (store.has_current_file(_RECORD) and (store.path / _RECORD).read_bytes() == record()):
        known = [layer for layer in store.layers() if layer.is_known]
        count = measure_slide(store, options, known, progress).objects
        logger.info("%s: %s.", store.name, counted(count, "object"))
        store.save_file(_RECORD, record())
    return table


def _pool(out: Path, slides: Sequence[CohortSlide], tables: Mapping[CohortSlide, Path]) -> int:
    """Only one case's objects are in memory. Returns how many there are in all."""
    for stem in (OBJECTS, _MEDIANS):
        keep_foreign_table(out / stem, _IDS, has_workbook=False)
    with (
        long_table(out / f"{OBJECTS}.csv") as pooled,
        long_table(out / f"{_MEDIANS}.csv") as medians,
    ):
        for case in group_cases(slides):
            ids = {"biopsy": case.biopsy, "patient": case.patient}
            objects = {
                slide: _objects_in(tables[slide]) for slide in case.slides if slide in tables
            }
            for slide, rows in objects.items():
                facts = ids | {"slide": "", **slide.place, "stain": slide.stain, "flags": ""}
                pooled.add([facts | row for row in rows], slide.metadata)
            medians.add([ids | row for row in case_medians(objects)], case.metadata)
    return pooled.length


def _objects_in(path: Path) -> list[dict[str, Any]]:
    """Without the empty cells, which are most of a tubule's row."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        return [{k: v if k in _NAMES else _cell(v) for k, v in r.items() if v} for r in rows]


def _cell(text: str) -> Any:
    with suppress(ValueError):
        return orjson.loads(text)
    return text
