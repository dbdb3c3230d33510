"""Mark a slide's scores as out of date when its annotations change.

The task that writes new scores clears the mark, and then checks that nothing changed meanwhile.
"""

from datetime import UTC
from typing import Any

from bson import ObjectId
from girder import events
from girder.models.item import Item

_COLUMNS = "nephroloop_columns"


def install() -> None:
    events.bind("model.annotation.save.after", "nephroloop", _on_annotation_saved)


def mark(item_id: ObjectId) -> None:
    scored = {"_id": item_id, "meta.nephroloop": {"$exists": True}}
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
