"""The files of a folder's items that are not slides: its models, and the tasks' results."""

from typing import Any

from girder.api import access
from girder.api.describe import Description, autoDescribeRoute
from girder.constants import AccessType, TokenScope
from girder.models.file import File
from girder.models.folder import Folder
from girder.models.item import Item


def install(resource: Any) -> None:
    resource.route("GET", ("folder", ":id", "files"), folder_files)


@access.public(scope=TokenScope.DATA_READ)
@autoDescribeRoute(
    Description("The files of a folder's items, apart from those of its slides.").modelParam(
        "id", model=Folder, level=AccessType.READ
    )
)
def folder_files(folder: dict[str, Any]) -> list[dict[str, Any]]:
    others = {"folderId": folder["_id"], "largeImage": {"$exists": False}}
    query = {"itemId": {"$in": Item().collection.distinct("_id", others)}}
    return list(File().find(query, fields=["itemId", "name", "created"], sort=[("_id", 1)]))
