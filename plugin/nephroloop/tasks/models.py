"""The task Model."""

from nephroloop.options.choices import STARTER
from nephroloop.options.training import FolderOptions, ModelChoice
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task


def run(job: Job) -> None:
    from nephroloop.archive.model_registry import KEY
    from nephroloop.workflows.models import choose_model

    job.progress(1, choose_model(job.models, job.options(ModelChoice)))
    current = job.models.current_id()
    print(f"The models of {job.folder['name']}. Segment uses the one with a star.")
    print(f"{' *'[current is None]} {STARTER}")
    for facts in (item["meta"][KEY] for item in job.models.items()):
        parent = f", from {facts['descends_from'][-1]}" if facts["descends_from"] else ""
        print(f"{' *'[current == facts['id']]} {facts['name']} ({facts['id']}){parent}")


MODEL = Task(
    name="Model",
    description="List this folder's models, roll back to the one before, or use a model file.",
    options=(ModelChoice, FolderOptions),
    visible=("action", "model"),
    run=run,
)
