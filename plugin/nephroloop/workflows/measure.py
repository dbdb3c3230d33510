"""Measure each object of a slide, and save the table."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from nephroloop.annotations.corrections.rerun import next_round
from nephroloop.annotations.layer import Layer
from nephroloop.morphometry.object_table import COLUMNS, Morphometry
from nephroloop.options.segmenting import MeasureOptions, ScoreOptions
from nephroloop.plurals import counted
from nephroloop.progress import Progress, part_of, silent
from nephroloop.scoring.serial_sections import compare_pieces
from nephroloop.tables.writing import to_csv, to_xlsx
from nephroloop.workflows.store import Store, required_layers

OBJECTS = "objects"


@dataclass(frozen=True)
class MeasuredSlide:
    slide: str
    objects: int
    table: str
    workbook: str

    def __str__(self) -> str:
        count = counted(self.objects, "object")
        return f"{self.slide}: {count}. Table: {self.table}\nWorkbook: {self.workbook}"


def measure_slide(
    store: Store,
    options: MeasureOptions,
    labels: Sequence[Layer] | None = None,
    progress: Progress = silent,
) -> MeasuredSlide:
    """Measure `labels` or, given none, the store's layers, whose shapes then get their figures."""
    compare_pieces(store.slide)
    layers = [m for m in required_layers(store) if m.is_known] if labels is None else labels
    given = store.score_options(ScoreOptions())
    morphometry = Morphometry(store.slide.with_stain(given.stain), layers, given.levels)
    rows = morphometry.measure(options, part_of(progress, 0, 0.9))
    with ThreadPoolExecutor(2) as pool, store.writing():
        # They are encoded while a server stores the shapes.
        text, sheet = (pool.submit(encode, rows, COLUMNS) for encode in (to_csv, to_xlsx))
        if labels is None:
            _show_measures(store, morphometry)
        table = store.save_file(f"{OBJECTS}.csv", text.result())
        workbook = store.save_file(f"{OBJECTS}.xlsx", sheet.result())
    return MeasuredSlide(store.name, len(rows), table, workbook)


def _show_measures(store: Store, morphometry: Morphometry) -> None:
    """The viewer plots what is in the shapes. Their outlines and the scores stay as they are."""
    was_current = store.has_current_scores()
    layers = [layer for layer in store.layers() if layer.is_countable]
    store.add_layers([next_round(morphometry.with_measures(layer)) for layer in layers])
    if was_current and not store.has_current_scores():
        store.save_scores(store.scores())
