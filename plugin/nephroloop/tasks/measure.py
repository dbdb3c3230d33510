"""The task Measure."""

from dataclasses import replace

from nephroloop.options.segmenting import MeasureOptions, SlideOptions
from nephroloop.plurals import counted
from nephroloop.progress import part_of
from nephroloop.tasks.job import Job, finishing
from nephroloop.tasks.spec import Task


def run(job: Job) -> None:
    from nephroloop.annotations.layer import History
    from nephroloop.archive.annotations import SlideAnnotations
    from nephroloop.archive.metadata import given_levels
    from nephroloop.morphometry.object_table import COLUMNS, Morphometry
    from nephroloop.tables.writing import to_csv, to_xlsx

    slide, annotations = job.open(), SlideAnnotations(job.archive, job.item)
    layers = [layer for layer in annotations.required() if layer.is_known]
    morphometry = Morphometry(slide, layers, given_levels(job.item))
    rows = morphometry.measure(job.options(MeasureOptions), part_of(job.progress, 0, 0.9))
    rounds = []
    for layer in map(morphometry.with_measures, annotations.current()):
        history = layer.history or History()
        if layer.is_countable and not (
            history.is_shown and all(s.shows_its_measures for s in layer.shapes)
        ):
            rounds.append(replace(layer, history=replace(history, round=history.round + 1)))
    with finishing():
        annotations.post(rounds)
        table = job.attach("objects.csv", to_csv(rows, COLUMNS))
        workbook = job.attach("objects.xlsx", to_xlsx(rows, COLUMNS))
    job.progress(1, summary := counted(len(rows), "object"))
    print(f"{slide.name}: {summary}.\nTable: {table}\nWorkbook: {workbook}")


MEASURE = Task(
    name="Measure",
    description="Measure every object of this slide, as a table. Glomeruli and tubules also get "
    "their figures in a new round, for the Metadata Plot panel.",
    options=(MeasureOptions, SlideOptions),
    visible=("nuclei",),
    run=run,
)
