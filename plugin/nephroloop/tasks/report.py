"""The task Report."""

from nephroloop.options.panel import SignOffOptions
from nephroloop.options.segmenting import ReviewOptions, ScoreOptions, SlideOptions
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task


def run(job: Job) -> None:
    from nephroloop.workflows.report import report_slide

    reviewed = job.options(ReviewOptions).layer_names
    signer = (
        job.archive.name_of(job.archive.token_facts["userId"]) if job.arguments.sign_off else ""
    )
    scored = report_slide(
        job.store(), job.options(ScoreOptions), reviewed, progress=job.progress, signer=signer
    )
    job.progress(1, scored.scores.summary())
    print(scored)


REPORT = Task(
    name="Report",
    description="Score this slide as it now stands, with your corrections, and write its report. "
    "Grades appear once their layers are reviewed. For research use only.",
    options=(ReviewOptions, SignOffOptions, ScoreOptions, SlideOptions),
    visible=("reviewed", "sign_off", "specimen", "levels"),
    run=run,
)
