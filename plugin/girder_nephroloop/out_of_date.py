"""Mark a slide's scores as out of date when its annotations, file or class map change.

The task that writes new scores clears the mark, and then checks that nothing changed meanwhile.
"""

from datetime import UTC
from typing import Any

from bson import ObjectId
from girder import events
from girder.models.folder import Folder
from girder.models.item import Item

_COLUMNS, _SOURCES = "nephroloop_columns", "meta.nephroloop_sources"
_CLASS_MAP = "nephroloop-classes.txt"


def install() -> None:
    events.bind("model.annotation.save.after", "nephroloop", _on_annotation_saved)
    # A file gets new contents, or makes way for another.
    events.bind("model.file.finalizeUpload.before", "nephroloop", _on_upload)
    events.bind("model.file.remove", "nephroloop", lambda event: _on_file_changed(event.info))


def mark(item_id: ObjectId) -> None:
    keys = "meta.nephroloop", "meta.nephroloop_panel"  # With only a region, it has the second.
    scored = {"_id": item_id, "$or": [{key: {"$exists": True}} for key in keys]}
    if item := Item().collection.find_one(scored, [f"meta.{_COLUMNS}"]):
        columns = dict.fromkeys(item["meta"].get(_COLUMNS) or (), "out of date")
        marks = {"meta.nephroloop_out_of_date": True, f"meta.{_COLUMNS}": columns}
        Item().update(scored, {"$set": marks})


def _on_annotation_saved(event: Any) -> None:
    annotation = event.info
    item = Item().collection.find_one(annotation["itemId"], ["created"])
    # An annotation that is older than its item came with it, as a copy.
    if item and annotation["updated"].replace(tzinfo=UTC) >= item["created"].replace(tzinfo=UTC):
        mark(item["_id"])


def _on_upload(event: Any) -> None:
    _on_file_changed(event.info["file"])


def _on_file_changed(file: dict[str, Any]) -> None:
    item = Item().collection.find_one(
        {"_id": file.get("itemId")}, ["name", "folderId", "largeImage", _SOURCES]
    )
    if item and item["name"] == _CLASS_MAP:
        _on_class_map_changed(item["folderId"])
    if item and "_id" in file:
        scored = item.get("meta", {}).get("nephroloop_sources", {}).get("slide", {}).get("file", "")
        is_shown = item.get("largeImage", {}).get("fileId") == file["_id"]
        if is_shown or scored.startswith(str(file["_id"])):
            mark(item["_id"])


def _on_class_map_changed(folder_id: ObjectId) -> None:
    """It holds for subfolders too. Scores say whether a map could change them."""
    folders = [folder_id]
    while folders:
        mapped = {"folderId": {"$in": folders}, f"{_SOURCES}.class_map": {"$type": "string"}}
        for item_id in Item().collection.distinct("_id", mapped):
            mark(item_id)
        folders = Folder().collection.distinct("_id", {"parentId": {"$in": folders}})
