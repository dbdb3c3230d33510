"""The task Case."""

from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task


def run(job: Job) -> None:
    from nephroloop.workflows.case_report import report_case

    report = report_case(job.archive, job.item, job.folder, job.store, job.progress)
    job.progress(1, str(report))
    print(f"{report}.\nReport: {report.address}")


CASE = Task(
    name="Case",
    description="Write one report for this slide's biopsy, with its stains side by side. Its "
    "slides are those of this folder with the same 'biopsy' metadata. For research use only.",
    options=(),
    visible=(),
    run=run,
)
