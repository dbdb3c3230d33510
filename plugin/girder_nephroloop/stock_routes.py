"""Make large_image's own ways to write an annotation take turns with ours, and refuse a stale PUT.

Scripts use them, and so does a page that was loaded before this plugin was installed.
"""

import functools
import hashlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from bson import ObjectId
from girder.api.rest import getCurrentToken, getCurrentUser
from girder.constants import AccessType
from girder.exceptions import RestException
from girder_large_image_annotation.models.annotation import Annotation

from girder_nephroloop import out_of_date
from girder_nephroloop.locking import slide_lock
from girder_nephroloop.versions import RECORD, Document

Handler = Callable[..., Any]
_READS_KEPT_SECONDS = 30 * 24 * 3600
_WRITES = (
    ("PUT", (":id",)),
    ("PATCH", (":id",)),
    ("PUT", (":id", "metadata")),
    ("DELETE", (":id", "metadata")),
    ("PUT", (":id", "history", "revert")),
)


def install(resource: Any) -> None:
    _reads().create_index("at", expireAfterSeconds=_READS_KEPT_SECONDS)
    wrap_route(resource, "GET", (":id",), _read_one)
    wrap_route(resource, "GET", ("item", ":id"), _read_all)
    for method, route in _WRITES:
        replaces_all = (method, route) == ("PUT", (":id",))
        wrap_route(resource, method, route, functools.partial(_write, replaces_all))

    model = Annotation()
    create, remove = model.createAnnotation, model.remove

    def create_in_turn(item: Document, *args: Any, **kwargs: Any) -> Document:
        with slide_lock(item["_id"]):
            return create(item, *args, **kwargs)

    def remove_in_turn(annotation: Document, *args: Any, **kwargs: Any) -> Any:
        with slide_lock(annotation["itemId"]):
            result = remove(annotation, *args, **kwargs)
        out_of_date.mark(annotation["itemId"])  # With history on, Girder has no event for this.
        return result

    model.createAnnotation, model.remove = create_in_turn, remove_in_turn


def wrap_route(resource: Any, method: str, route: tuple[str, ...], wrapper: Handler) -> None:
    """`wrapper` gets a function that runs the route, and the route's `id` and `params`."""
    handler = resource.getRouteHandler(method, route)

    @functools.wraps(handler)  # This carries the access level and the token's scopes.
    def wrapped(**arguments: Any) -> Any:
        return wrapper(lambda: handler(**arguments), arguments.get("id"), arguments["params"])

    resource.removeRoute(method, route)
    resource.route(method, route, wrapped)


def _read_one(proceed: Handler, id_: str, params: Document) -> Any:
    # Our viewer never PUTs, and its reads must not vouch for another tab with the same token.
    if "nephroloop" not in params and ObjectId.is_valid(id_):
        _note_read({"_id": ObjectId(id_)})
    return proceed()


def _read_all(proceed: Handler, id_: str, params: Document) -> Any:
    if ObjectId.is_valid(id_):
        _note_read({"itemId": ObjectId(id_), "_active": {"$ne": False}})
    return proceed()


def _write(replaces_all: bool, proceed: Handler, id_: str, params: Document) -> Any:
    annotation = Annotation().collection.find_one(ObjectId(id_)) if ObjectId.is_valid(id_) else None
    if not (annotation and Annotation().hasAccess(annotation, getCurrentUser(), AccessType.WRITE)):
        return proceed()  # It refuses.
    query = {"_id": annotation["_id"]}
    with slide_lock(annotation["itemId"]):
        read = _reads().find_one(_read_id(annotation))
        is_stale = read and not Annotation().collection.count_documents(
            query | {"_version": read["version"]}
        )
        if is_stale and replaces_all:
            raise RestException(
                "This annotation was changed after you read it, and saving all of it would undo "
                "that. Reload the page, or read the annotation again.", 409,
            )  # fmt: skip
        result = proceed()
        if not is_stale:
            _note_read(query)
    return result


def _reads() -> Any:
    return Annotation().database["nephroloop_read"]


def _read_id(annotation: Document) -> str:
    token = getCurrentToken() or {"_id": ""}
    return hashlib.sha256(f"{token['_id']} {annotation['_id']}".encode()).hexdigest()


def _note_read(query: Document) -> None:
    """Remember which version of our annotations this token has. A PUT names no version itself."""
    if getCurrentToken():
        for annotation in Annotation().collection.find(
            query | {RECORD: {"$exists": True}}, ["_version"]
        ):
            read = {"version": annotation["_version"], "at": datetime.now(UTC)}
            _reads().replace_one({"_id": _read_id(annotation)}, read, upsert=True)
