"""Find, store and choose among a folder's models."""

import io
from typing import Any

from nephroloop.archive.client import Document
from nephroloop.archive.model_registry import KEY, ModelRegistry
from nephroloop.cancelling import finishing
from nephroloop.errors import InputError, OptionError
from nephroloop.models.model import Model, load_model, read_model
from nephroloop.options.choices import STARTER
from nephroloop.options.training import ModelChoice


def fetch_model(registry: ModelRegistry, file_id: str | None = None) -> Model:
    """The model in that file or, given none, the folder's current one."""
    if file_id == STARTER:
        return load_model()
    file = registry.archive.chosen_file(file_id) if file_id else registry.current_file()
    if file is None:
        return load_model()
    return read_model(file["name"], io.BytesIO(registry.archive.file_bytes(file)))


def store_model(
    registry: ModelRegistry, model: Model, description: str, verdict: dict[str, Any] | None = None
) -> Document:
    """The model's item. Its metadata is enough to list the model without reading its file."""
    card = model.card
    facts = {
        "id": card.id,
        "name": card.name,
        "descends_from": list(card.ancestors),
        "created": card.created,
        "verdict": verdict,
    }
    return registry.find(card.id) or registry.add(facts, model.to_bytes(), description)


def choose_model(registry: ModelRegistry, choice: ModelChoice) -> str:
    """Do what the form asks, and say which model Segment now uses."""
    if choice.model and choice.action not in (ModelChoice.SHOW, ModelChoice.USE_FILE):
        raise OptionError("--model", f"is not used to {choice.action}. Clear it.")
    if choice.model:
        model = _shareable(registry, choice.model)
        with finishing():
            item = store_model(registry, model, "A nephroloop model, added from a file.")
            registry.make_current(item)
    elif choice.action == ModelChoice.USE_FILE:
        raise OptionError("--model", "is empty. Choose a model's file.")
    elif choice.action == ModelChoice.USE_STARTER:
        registry.make_current(None)
    elif choice.action == ModelChoice.ROLL_BACK:
        registry.roll_back()
    return f"Segment uses the model {registry.current_name()}."


def _shareable(registry: ModelRegistry, file_id: str) -> Model:
    """A job cannot read who may see a folder, beyond whether it is public."""
    archive, model = registry.archive, fetch_model(registry, file_id)
    folder = archive.getFolder(registry.folder_id)
    source = archive.getFolder(archive.getItem(archive.getFile(file_id)["itemId"])["folderId"])
    if folder["public"] and not source["public"]:
        raise InputError(
            f"The folder {folder['name']}",
            f"is public, and the model is in {source['name']}, which is not. If it may be "
            "published, copy its item here and choose that.",
        )
    if source["_id"] == folder["_id"]:
        return model
    if any(item["meta"][KEY]["name"] == model.card.name for item in registry.items()):
        model = model.named(f"{model.card.name} from {source['name']}")
    return model.without_names()
