"""The task Queue."""

from nephroloop.cancelling import finishing
from nephroloop.options.choices import Scope
from nephroloop.options.segmenting import QueueOptions
from nephroloop.options.training import FolderOptions
from nephroloop.plurals import counted
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task


def run(job: Job) -> None:
    from nephroloop.workflows.review_queue import build_queue

    options = job.options(QueueOptions)
    if options.scope == Scope.SLIDE:
        title, home, stores = job.item["name"], job.item["folderId"], job.stores([job.item])
    else:
        title, home, stores = job.folder["name"], job.folder["_id"], job.stores()
    queue = build_queue(title, stores, options, job.progress)
    with finishing():
        file = job.archive.replace_file(home, f"Review queue for {title}.html", queue.page)
    job.progress(1, summary := f"{counted(queue.places, 'place')} to review")
    print(f"{summary} in {title}.\nQueue: {job.archive.page_address(file)}")


QUEUE = Task(
    name="Queue",
    description="List what most needs a look: the objects that the model is least sure of, and "
    "places where it may have missed one. Each is one click from the viewer.",
    options=(QueueOptions, FolderOptions),
    visible=("scope", "layer"),
    run=run,
)
