"""The tasks Rescore and Outline, which the viewer's panel runs after an edit."""

import json
from urllib.parse import quote

from nephroloop.options.panel import OutlineOptions, RescoreOptions
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task


def run_rescore(job: Job) -> None:
    from nephroloop.workflows.report import rescore

    job.score_each(lambda store, _: rescore(store), "scored")


def run_outline(job: Job) -> None:
    from nephroloop.report.rings import ring_text
    from nephroloop.workflows.models import fetch_model
    from nephroloop.workflows.outline import outline_points

    points = job.arguments.points or ()
    outlines = outline_points(job.store().slide, fetch_model(job.models), points)
    rings = list(map(ring_text, outlines))
    if key := job.arguments.answer_key:
        job.archive.put(f"nephroloop/answer/{quote(key, safe='')}", json=rings)
    else:
        print(json.dumps(rings))
    job.progress(1, "Outlined")


RESCORE = Task(
    name="Rescore",
    description="Bring this slide's scores up to date with its outlines, and its report if it has "
    "one. The panel does this by itself after each edit.",
    options=(RescoreOptions,),
    visible=(),
    run=run_rescore,
)
OUTLINE = Task(
    name="Outline",
    description="For the panel and for scripts: give the outline of the glomerulus at each point. "
    "It changes nothing.",
    options=(OutlineOptions,),
    visible=("points",),
    run=run_outline,
)
