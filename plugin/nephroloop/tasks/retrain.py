"""The task Retrain."""

import time

from nephroloop.options.segmenting import DeviceOptions, ReviewOptions
from nephroloop.options.training import FolderOptions, RetrainOptions, TrainOptions
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task


def run(job: Job) -> None:
    minutes = job.options(RetrainOptions).duration
    deadline = time.monotonic() + 60 * minutes
    from nephroloop.workflows.retrain import retrain

    job.store().mark_reviewed(job.options(ReviewOptions).layer_names)
    options = TrainOptions(minutes=minutes, **vars(job.options(DeviceOptions)))
    retrained = retrain(job.models, job.stores(), options, deadline, job.progress)
    job.progress(1, retrained.headline)
    print(retrained)


RETRAIN = Task(
    name="Retrain",
    description="Train the model on what was corrected and reviewed in this slide's folder. It "
    "replaces the folder's model only if it is no worse on tissue that it did not learn from.",
    options=(RetrainOptions, ReviewOptions, FolderOptions, DeviceOptions),
    visible=("how_long", "reviewed"),
    run=run,
)
