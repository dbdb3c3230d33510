"""The task Queue."""

from nephroloop.options.choices import EVERY_LAYER, Scope
from nephroloop.options.segmenting import QueueOptions
from nephroloop.options.training import FolderOptions
from nephroloop.plurals import counted
from nephroloop.progress import part_of
from nephroloop.tasks.job import Job, finishing
from nephroloop.tasks.spec import Task

_REGIONS = 8


def run(job: Job) -> None:
    from nephroloop.archive.annotations import read_current_layers
    from nephroloop.archive.folder import AnnotatedItem, annotated_items
    from nephroloop.evaluation.review_queue import across_slides, region_queue, review_queue
    from nephroloop.report.queue import QueuePlace, render_queue

    options, progress = job.options(QueueOptions), job.progress
    archive, item = job.archive, job.item
    progress(0, "Reading the annotations")
    if options.scope == Scope.SLIDE:
        title, items = (
            item["name"],
            [AnnotatedItem(archive, item, read_current_layers(archive, item))],
        )
    else:
        title = job.folder["name"]
        items = list(annotated_items(archive, job.folder, part_of(progress, 0, 0.5)))
    layers = {i: [m for m in i.layers if options.layer in (m.name, EVERY_LAYER)] for i in items}
    ranked = across_slides({found: review_queue(own) for found, own in layers.items()})
    regions = across_slides({found: region_queue(own) for found, own in layers.items()})
    shown = regions[:_REGIONS] + ranked[: options.length]
    slides = {found: found.open() for found in dict(shown)}
    entries = [
        QueuePlace(slide, entry, archive.viewer_link(found.item, entry.view(slide.um_per_px)))
        for found, entry in shown
        if (slide := slides[found])
    ]
    progress(0.5, "Cutting the pictures")
    page = render_queue(title, entries, len(ranked))
    home = item["folderId"] if options.scope == Scope.SLIDE else job.folder["_id"]
    with finishing():
        file = archive.replace_file(home, f"Review queue for {title}.html", page)
    progress(1, summary := f"{counted(len(ranked), 'place')} to review")
    print(f"{summary} in {title}.\nQueue: {archive.page_address(file)}")


QUEUE = Task(
    name="Queue",
    description="List what most needs a look: the objects that the model is least sure of, and "
    "places where it may have missed one. Each is one click from the viewer.",
    options=(QueueOptions, FolderOptions),
    visible=("scope", "layer"),
    run=run,
)
