"""A folder's models. They are items beside its slides, so exactly the same people can see them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from nephroloop.archive.client import Archive, Document
from nephroloop.errors import InputError, ModelError
from nephroloop.options.choices import STARTER

KEY = "nephroloop_model"
_SUFFIX = ".nlmodel"
_DOUBLE_CLICK = timedelta(seconds=5)


def current_model_id(folder: Document) -> str | None:
    """None stands for the starter."""
    return folder.get("meta", {}).get(KEY, {}).get("id")


@dataclass(frozen=True)
class ModelRegistry:
    """The folder's metadata names the current model by its card's id, which survives a copy."""

    archive: Archive
    folder_id: str

    def current_id(self) -> str | None:
        return current_model_id(self.archive.getFolder(self.folder_id))

    def current_name(self) -> str:
        return self._pointer().get("name", STARTER)

    def current_file(self) -> Document | None:
        model_id = self.current_id()
        if model_id is None:
            return None
        item = self.find(model_id)
        files = self.archive.listFile(item["_id"]) if item else ()
        if file := next((f for f in files if f["name"].endswith(_SUFFIX)), None):
            return file
        raise ModelError(
            f"The folder's current model, {self._pointer().get('name')},",
            "is no longer in the folder. Put it back, or run the task Model to roll back.",
        )

    def items(self) -> list[Document]:
        """The models, from the oldest."""
        query = {"folderId": {"$oid": self.folder_id}, f"meta.{KEY}": {"$exists": True}}
        found = self.archive.get("item/query", {"query": json.dumps(query), "limit": 0})
        return sorted(found, key=lambda item: item["created"])

    def find(self, model_id: str) -> Document | None:
        return next((item for item in self.items() if item["meta"][KEY]["id"] == model_id), None)

    def add(self, facts: Mapping[str, Any], content: bytes, description: str) -> Document:
        """The item counts as a model only once its file is there. `facts` has a name and an id."""
        name = f"{facts['name']} ({facts['id']}){_SUFFIX}"
        item = self.archive.item_named(self.folder_id, name, description)
        self.archive.attach(item, name, content)
        return self.archive.addMetadataToItem(item["_id"], {KEY: dict(facts)})

    def make_current(self, item: Document | None) -> None:
        """Use that model, or the starter for None, and remember the one before."""
        pointer = self._pointer()
        if (item["meta"][KEY]["id"] if item else None) != pointer.get("id"):
            self._point(item, [*pointer.get("before", ()), pointer.get("id")])

    def roll_back(self) -> None:
        """Go back to the last model in use that is still there."""
        folder, asked = self.archive.getFolder(self.folder_id), self.archive.token_facts["created"]
        pointer = folder.get("meta", {}).get(KEY, {})
        if _is_double_click(pointer.get("roll_back_asked"), asked, folder["updated"]):
            return
        before = list(pointer.get("before", ()))
        while before:
            model_id = before.pop()
            item = self.find(model_id) if model_id else None
            if item or model_id is None:
                return self._point(item, before, roll_back_asked=asked)
        raise InputError(f"The folder {folder['name']}", "has no earlier model to roll back to.")

    def _pointer(self) -> Document:
        return self.archive.getFolder(self.folder_id).get("meta", {}).get(KEY, {})

    def _point(self, item: Document | None, before: list[str | None], **more: str) -> None:
        facts = item["meta"][KEY] if item else {"id": None, "name": STARTER}
        pointer = {"id": facts["id"], "name": facts["name"], "before": before, **more}
        self.archive.addMetadataToFolder(self.folder_id, {KEY: pointer})


def _is_double_click(first_asked: str | None, asked: str, first_done: str) -> bool:
    """Whether this job was submitted just beside the last roll-back, before that had happened."""
    if first_asked in (None, asked):
        return False
    first, second, done = map(datetime.fromisoformat, (first_asked or "", asked, first_done))
    return abs(second - first) < _DOUBLE_CLICK and second < done


@dataclass(frozen=True)
class ArchiveCheckpointStore:
    """A long Retrain's checkpoints, as items: a worker's disk does not outlive a job."""

    archive: Archive
    folder_id: str

    def load(self, layer: str) -> bytes | None:
        files = [file for item in self._items(layer) for file in self.archive.listFile(item["_id"])]
        newest = max(files, key=lambda file: file["created"], default=None)
        return self.archive.file_bytes(newest) if newest else None

    def save(self, layer: str, content: bytes) -> None:
        self.archive.replace_file(self.folder_id, self._name(layer), content)

    def clear(self, layer: str) -> None:
        for item in self._items(layer):
            self.archive.remove(f"item/{item['_id']}")

    def _items(self, layer: str) -> list[Document]:
        return list(self.archive.listItem(self.folder_id, name=self._name(layer)))

    def _name(self, layer: str) -> str:
        return f"Unfinished Retrain of {layer}.checkpoint"
