"""The task Report."""

from functools import partial

from nephroloop.options.segmenting import ReviewOptions, ScoreOptions, SlideOptions
from nephroloop.tasks.job import Job, finishing
from nephroloop.tasks.spec import Task


def run(job: Job) -> None:
    from nephroloop.archive.annotations import SlideAnnotations
    from nephroloop.archive.metadata import post_scores, score_options
    from nephroloop.report.results import report_files
    from nephroloop.scoring.serial_sections import compare_pieces, find_levels

    job.progress(0, "Reading the outlines")
    slide, annotations = job.open(), SlideAnnotations(job.archive, job.item)
    settings = score_options(job.item, job.folder, job.options(ScoreOptions))
    compare_pieces(slide)
    if job.arguments.levels:
        find_levels(slide, settings.levels)  # A bad form must change nothing.
    annotations.mark_reviewed(job.options(ReviewOptions).layer_names)
    layers, link = annotations.required(), partial(job.archive.viewer_link, job.item)
    job.progress(0.5, "Writing the report")
    scores, files = report_files(slide, layers, settings, link)
    with finishing():
        post_scores(job.archive, job.item, scores.to_json())
        *_, address = (job.attach(name, content) for name, content in files.items())
    job.progress(1, scores.summary())
    print(f"{slide.name}: {scores.summary()}.\nReport: {address}")


REPORT = Task(
    name="Report",
    description="Score this slide as it now stands, with your corrections, and write its report. "
    "Grades appear once their layers are reviewed. For research use only.",
    options=(ReviewOptions, ScoreOptions, SlideOptions),
    visible=("reviewed", "specimen", "levels"),
    run=run,
)
