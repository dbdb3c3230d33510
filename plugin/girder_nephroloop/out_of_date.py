"""Mark a slide's scores as out of date when its annotations change. New scores clear the mark."""

from typing import Any

from bson import ObjectId
from girder import events
from girder.models.item import Item

from girder_nephroloop.versions import annotations_of, record_of, timestamp

_BASIS, _MARK = "meta.nephroloop_basis", "meta.nephroloop_out_of_date"
_COLUMNS = "nephroloop_columns"


def install() -> None:
    events.bind("model.annotation.save.after", "nephroloop", _on_annotation_saved)
    events.bind("rest.put.item/:id/metadata.after", "nephroloop", _on_metadata_saved)


def mark(item_id: ObjectId, unless_basis_has: str | None = None) -> None:
    item = Item().collection.find_one({"_id": item_id, "meta.nephroloop": {"$exists": True}})
    if not item:
        return
    basis = item["meta"].get("nephroloop_basis")
    if unless_basis_has not in (basis or ()):
        columns = dict.fromkeys(item["meta"].get(_COLUMNS) or (), "out of date")
        # Not if a job has written new scores meanwhile: those are checked in their turn.
        Item().update(
            {"_id": item_id, _BASIS: basis}, {"$set": {_MARK: True, f"meta.{_COLUMNS}": columns}}
        )


def _on_annotation_saved(event: Any) -> None:
    stored = next(
        (a for a in annotations_of(event.info["itemId"]) if a["_id"] == event.info["_id"]), None
    )
    item = Item().collection.find_one(event.info["itemId"], ["created"])
    # An annotation that is older than its item came with it, as a copy.
    if stored and item and stored["updated"] >= item["created"]:
        mark(item["_id"], unless_basis_has=timestamp(stored["updated"]))


def _on_metadata_saved(event: Any) -> None:
    """Scores are out of date on arrival if an edit was saved while they were worked out."""
    item = event.info["returnVal"]
    if not isinstance(basis := item.get("meta", {}).get("nephroloop_basis"), list):
        return
    annotations = annotations_of(item["_id"])
    there = {timestamp(annotation["updated"]) for annotation in annotations}
    # Someone's private annotation may be unknown to the job. Ours are never private.
    ours = {timestamp(annotation["updated"]) for annotation in annotations if record_of(annotation)}
    if not ours <= set(map(str, basis)) <= there:
        mark(item["_id"])
