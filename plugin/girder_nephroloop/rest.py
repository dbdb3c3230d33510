"""The routes under api/v1/nephroloop."""

import hashlib
import json
from typing import Any

from girder.api import access
from girder.api.describe import Description, autoDescribeRoute
from girder.api.rest import Resource
from girder.constants import AccessType, TokenScope
from girder.exceptions import RestException
from girder.models.item import Item
from girder_large_image_annotation.models.annotation import Annotation

from girder_nephroloop import saving, sharing
from girder_nephroloop.cases import slides_of_case
from girder_nephroloop.versions import Document, annotations_of, version_statuses


class NephroloopResource(Resource):
    def __init__(self, version: str) -> None:
        super().__init__()
        self.resourceName, self._version = "nephroloop", version
        self.route("GET", (), self.about)
        self.route("GET", ("item", ":id"), self.listing)
        self.route("GET", ("item", ":id", "case"), self.case)
        self.route("POST", ("annotation", ":id", "saves"), self.save)

    @access.public
    @autoDescribeRoute(Description("The version of girder-nephroloop."))
    def about(self) -> Document:
        return {"version": self._version}

    @access.public(scope=TokenScope.DATA_READ)
    @autoDescribeRoute(
        Description("A slide's item and annotations, without elements. The viewer polls this.")
        .modelParam("id", model=Item, level=AccessType.READ)
        .param("digest", "The last reply's. If it holds, nothing else is sent.", required=False)
    )
    def listing(self, item: Document, digest: str | None) -> Document:
        user = self.getCurrentUser()
        sharing.follow_folder(item["folderId"], [item["_id"]])
        visible = [a for a in annotations_of(item["_id"]) if Annotation().hasAccess(a, user)]
        status = version_statuses(visible)
        content = {
            "item": Item().filter(item, user),
            "canEdit": Item().hasAccess(item, user, AccessType.WRITE),
            "annotations": [
                Annotation().filter(annotation, user) | {"heldBy": status[id_].held_by}
                for annotation in visible
                if not status[id_ := annotation["_id"]].is_superseded
            ],
        }
        now = hashlib.sha256(json.dumps(content, default=str, sort_keys=True).encode()).hexdigest()
        return {"digest": now} | ({} if now == digest else content)

    @access.public(scope=TokenScope.DATA_READ)
    @autoDescribeRoute(
        Description("The slides of a slide's case, itself included.").modelParam(
            "id", model=Item, level=AccessType.READ
        )
    )
    def case(self, item: Document) -> list[Document]:
        return slides_of_case(item)

    @access.user(scope=TokenScope.DATA_WRITE)
    @autoDescribeRoute(
        Description("Add, change and remove single elements. A save that is repeated counts once.")
        .param("id", "The annotation's id.", paramType="path")
        .jsonParam("saves", "A list of saves.", paramType="body", schema=saving.SAVES_SCHEMA)
        .errorResponse("The annotation was deleted, or its layer has a newer version.", 409)
    )
    def save(self, id: str, saves: list[Document]) -> dict[str, Any]:
        user = self.getCurrentUser()
        annotation = Annotation().load(id, getElements=False, user=user, level=AccessType.WRITE)
        if annotation is None:
            raise RestException("The annotation has been deleted.", 409)
        return saving.save(annotation, saves, user)
