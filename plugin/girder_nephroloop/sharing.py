"""Our annotations follow their folder's access.

large_image copies a folder's access to an annotation only when that is made, so a colleague who is
given the folder later would see the slide without its outlines and corrections.
"""

from collections.abc import Callable
from typing import Any

from bson import ObjectId
from girder import events
from girder.constants import AccessType
from girder.models.folder import Folder
from girder.models.item import Item
from girder_large_image_annotation.models.annotation import Annotation

from girder_nephroloop.locking import slide_lock
from girder_nephroloop.stock_routes import wrap_route
from girder_nephroloop.versions import ACTIVE, RECORD, Document, record_of

_FOLLOWED = "nephroloopFolderAccess"
"""The folder's access when the annotation last took it. Its own stands until that changes."""


def install(annotation_resource: Any) -> None:
    events.bind("model.annotation.save", "nephroloop", _on_annotation_saving)
    events.bind("model.folder.save.after", "nephroloop", _on_folder_saved)
    events.bind("model.item.save.after", "nephroloop", _on_item_saved)
    wrap_route(annotation_resource, "GET", (), _before_listing)


def follow_folder(folder_id: ObjectId, item_ids: list[ObjectId]) -> None:
    access = _access_of(folder_id)
    behind = {RECORD: {"$exists": True}, _FOLLOWED: {"$ne": access}}
    annotations = Annotation().collection
    for item_id in annotations.distinct("itemId", behind | ACTIVE | {"itemId": {"$in": item_ids}}):
        with slide_lock(item_id):
            # Earlier versions too, since each has an access list of its own.
            for creator in annotations.distinct("creatorId", behind | {"itemId": item_id}):
                users = [user for user in access["users"] if user["id"] != creator]
                users.append({"id": creator, "level": AccessType.ADMIN, "flags": []})
                own = {"users": users, "groups": access["groups"]}
                annotations.update_many(
                    behind | {"itemId": item_id, "creatorId": creator},
                    {"$set": {"access": own, "public": access["public"], _FOLLOWED: access}},
                )


def _access_of(folder_id: ObjectId) -> Document:
    folder = Folder().collection.find_one(folder_id, ["access", "public"]) or {}
    lists = {kind: folder.get("access", {}).get(kind, []) for kind in ("users", "groups")}
    return lists | {"public": bool(folder.get("public"))}


def _on_annotation_saving(event: Any) -> None:
    annotation = event.info
    if "_id" in annotation or not record_of(annotation):
        return
    # A copy does not get its folder's access from large_image 1.35, and takes it when next listed.
    if annotation.pop(_FOLLOWED, None) is None:
        item = Item().collection.find_one(annotation["itemId"], ["folderId"])
        annotation[_FOLLOWED] = _access_of(item["folderId"])


def _on_folder_saved(event: Any) -> None:
    folder_id = event.info["_id"]
    follow_folder(folder_id, Item().collection.distinct("_id", {"folderId": folder_id}))


def _on_item_saved(event: Any) -> None:
    """It may have been moved."""
    follow_folder(event.info["folderId"], [event.info["_id"]])


def _before_listing(proceed: Callable[[], Any], _: None, params: Document) -> Any:
    """For a folder that was shared before this plugin was installed."""
    if ObjectId.is_valid(item_id := params.get("itemId")) and (
        item := Item().collection.find_one(ObjectId(item_id), ["folderId"])
    ):
        follow_folder(item["folderId"], [item["_id"]])
    return proceed()
