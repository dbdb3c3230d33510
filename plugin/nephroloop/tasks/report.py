"""The task Report."""

from functools import partial

from nephroloop.options import ReviewOptions, ScoreOptions, SlideOptions
from nephroloop.tasks.job import Job, finishing
from nephroloop.tasks.spec import Task


def run(job: Job) -> None:
    from nephroloop.archive.annotations import SlideAnnotations
    from nephroloop.archive.metadata import post_scores, score_options
    from nephroloop.measures.biopsy import Biopsy
    from nephroloop.measures.levels import find_levels
    from nephroloop.measures.scores import score_biopsy
    from nephroloop.measures.wording import table_row
    from nephroloop.report.page import render_page
    from nephroloop.tables.writing import to_csv

    job.progress(0, "Reading the outlines")
    slide, annotations = job.open(), SlideAnnotations(job.archive, job.item)
    settings = score_options(job.item, job.folder, job.options(ScoreOptions))
    if job.arguments.levels:
        find_levels(slide, settings.levels)  # A bad form must change nothing.
    annotations.mark_reviewed(job.options(ReviewOptions).layer_names)
    biopsy = Biopsy(slide, annotations.required(), settings.levels)
    scores = score_biopsy(biopsy, settings.specimen)
    job.progress(0.5, "Cutting the pictures")
    page = render_page(biopsy, scores, partial(job.archive.viewer_link, job.item))
    with finishing():
        post_scores(job.archive, job.item, scores.to_json())
        job.attach("scores.csv", to_csv([table_row(scores.to_json())]))
        address = job.attach("report.html", page.encode(errors="replace"))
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
