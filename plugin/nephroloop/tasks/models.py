"""The task Model, and what the other tasks need to find and store models."""

import io
from typing import TYPE_CHECKING

from nephroloop.errors import InputError, OptionError
from nephroloop.options.choices import STARTER
from nephroloop.options.training import FolderOptions, ModelChoice
from nephroloop.tasks.job import Job, finishing
from nephroloop.tasks.spec import Task

if TYPE_CHECKING:
    from nephroloop.archive.client import Document
    from nephroloop.archive.model_registry import ModelRegistry
    from nephroloop.models.model import Model


def fetch_model(registry: "ModelRegistry", file_id: str | None = None) -> "Model":
    """The model in that file or, given none, the folder's current one."""
    from nephroloop.models.model import load_model, read_model

    if file_id == STARTER:
        return load_model()
    file = registry.archive.chosen_file(file_id) if file_id else registry.current_file()
    if file is None:
        return load_model()
    return read_model(file["name"], io.BytesIO(registry.archive.file_bytes(file)))


def store_model(registry: "ModelRegistry", model: "Model", description: str) -> "Document":
    card = model.card
    facts = {"id": card.id, "name": card.name, "descends_from": list(card.ancestors)}
    return registry.find(card.id) or registry.add(facts, model.to_bytes(), description)


def _for_this_folder(job: Job, model: "Model", file_id: str) -> "Model":
    """A job cannot read who may see a folder, beyond whether it is public."""
    archive = job.archive
    source = archive.getFolder(archive.getItem(archive.getFile(file_id)["itemId"])["folderId"])
    if job.folder["public"] and not source["public"]:
        raise InputError(
            f"The folder {job.folder['name']}",
            f"is public, and the model is in {source['name']}, which is not. If it may be "
            "published, copy its item here and choose that.",
        )
    return model if source["_id"] == job.folder["_id"] else model.without_names()


def run(job: Job) -> None:
    from nephroloop.archive.model_registry import KEY, ModelRegistry

    choice, folder = job.options(ModelChoice), job.folder
    registry = ModelRegistry(job.archive, folder["_id"])
    if choice.model and choice.action not in (ModelChoice.SHOW, ModelChoice.USE_FILE):
        raise OptionError("--model", f"is not used to {choice.action}. Clear it.")
    if choice.model:
        model = _for_this_folder(job, fetch_model(registry, choice.model), choice.model)
        with finishing():
            registry.make_current(
                store_model(registry, model, "A nephroloop model, added from a file.")
            )
    elif choice.action == ModelChoice.USE_FILE:
        raise OptionError("--model", "is empty. Choose a model's file.")
    elif choice.action == ModelChoice.USE_STARTER:
        registry.make_current(None)
    elif choice.action == ModelChoice.ROLL_BACK and not registry.roll_back():
        raise InputError(f"The folder {folder['name']}", "has no earlier model to roll back to.")
    current = registry.current_id()
    print(f"The models of {folder['name']}. Segment uses the one with a star.")
    print(f"{' *'[current is None]} {STARTER}")
    for facts in (item["meta"][KEY] for item in registry.items()):
        parent = f", from {facts['descends_from'][-1]}" if facts["descends_from"] else ""
        print(f"{' *'[current == facts['id']]} {facts['name']} ({facts['id']}){parent}")


MODEL = Task(
    name="Model",
    description="List this folder's models, roll back to the one before, or use a model file.",
    options=(ModelChoice, FolderOptions),
    visible=("action", "model"),
    run=run,
)
