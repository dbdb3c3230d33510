"""The task Queue."""

import argparse

from nephroloop.options import FolderOptions, QueueOptions
from nephroloop.tasks.job import JobProgress, connect
from nephroloop.tasks.spec import Task

_REGIONS = 8


def run(arguments: argparse.Namespace) -> None:
    from nephroloop.archive.annotations import read_standing
    from nephroloop.archive.folder import AnnotatedItem, annotated_items
    from nephroloop.measures.queue import across_slides, region_queue, review_queue
    from nephroloop.report.queue import Entry, render_queue

    options, progress = QueueOptions(**QueueOptions.pick(vars(arguments))), JobProgress()
    archive, item, folder = connect(arguments)
    progress(0, "Reading the annotations")
    if options.scope == QueueOptions.SLIDE:
        title, items = item["name"], [AnnotatedItem(archive, item, read_standing(archive, item))]
        folder = archive.getFolder(item["folderId"])
    else:
        title, items = folder["name"], list(annotated_items(archive, folder["_id"]))
    ranked = across_slides({found: review_queue(found.layers) for found in items})
    regions = across_slides({found: region_queue(found.layers) for found in items})
    shown = regions[:_REGIONS] + ranked[: options.length]
    slides = {found: found.open() for found in dict(shown)}
    entries = [
        Entry(slide, doubt, archive.viewer_link(found.item, doubt.view(slide.um_per_px)))
        for found, doubt in shown
        if (slide := slides[found])
    ]
    progress(0.5, "Cutting the pictures")
    page = render_queue(title, entries, len(ranked))
    file = archive.replace_file(folder["_id"], f"Review queue for {title}.html", page.encode())
    progress(1, f"{len(ranked)} places to review")
    print(f"{len(ranked)} places to review in {title}.\nQueue: {archive.page_address(file)}")


QUEUE = Task(
    name="Queue",
    description="List what most needs a look: the objects that the model is least sure of, and "
    "places where it may have missed one. Each is one click from the viewer.",
    options=(QueueOptions, FolderOptions),
    visible=("scope",),
    run=run,
)
