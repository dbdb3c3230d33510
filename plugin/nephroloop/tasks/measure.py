"""The task Measure."""

from nephroloop.options.segmenting import MeasureOptions, SlideOptions
from nephroloop.plurals import counted
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task


def run(job: Job) -> None:
    from nephroloop.workflows.measure import measure_slide

    measured = measure_slide(job.store(), job.options(MeasureOptions), progress=job.progress)
    job.progress(1, counted(measured.objects, "object"))
    print(measured)


MEASURE = Task(
    name="Measure",
    description="Measure every object of this slide, as a table. Glomeruli and tubules also get "
    "their figures in a new version of their layer, for the Metadata Plot panel.",
    options=(MeasureOptions, SlideOptions),
    visible=("nuclei",),
    run=run,
)
