"""Quicker answers from large_image's own routes, for a client that adds the parameter `nephroloop`.

A server without this plugin disregards that parameter, so the tasks need not know which they have.
The stock route always runs first, and so decides who may read or write.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bson
import orjson
from girder.api.rest import getCurrentUser
from girder.utility import JsonEncoder
from girder_large_image_annotation.models.annotation import Annotation
from girder_large_image_annotation.models.annotationelement import Annotationelement

from girder_nephroloop.stock_routes import Handler, wrap_route
from girder_nephroloop.versions import Document

_BRIEF = "brief"
_ELEMENTS_AT_ONCE = 250


def install(annotation_resource: Any) -> None:
    wrap_route(annotation_resource, "GET", (), _list)
    wrap_route(annotation_resource, "POST", (), _create)
    wrap_route(annotation_resource, "GET", (":id",), _read)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Each vertex is a list, and searching them all for cycles takes as long as the rest."""
    if gc.isenabled():
        gc.disable()
        try:
            yield
        finally:
            gc.enable()
    else:  # Another request has paused it, and will resume it.
        yield


def _list(proceed: Handler, _: None, params: Document) -> Any:
    """Each round's record is about 150 bytes for each of its shapes."""
    return list(map(_without_body, proceed())) if _is_brief(params) else proceed()


@_collector_paused()
def _create(proceed: Handler, _: None, params: Document) -> Any:
    """Sending the elements back takes Girder 3.2 twice as long as storing them."""
    return _without_body(proceed()) if _is_brief(params) else proceed()


def _is_brief(params: Document) -> bool:
    return params.get("nephroloop") == _BRIEF


def _without_body(annotation: Document) -> Document:
    return {key: value for key, value in annotation.items() if key != "annotation"}


def _read(proceed: Handler, id_: str, params: Document) -> Callable[[], Iterator[bytes]]:
    """large_image 1.35 goes through each coordinate in Python, which takes four times as long."""
    is_for_all = params.keys() == {"nephroloop"}
    stock = proceed()  # It has not read any element yet.
    annotation = Annotation().load(id_, getElements=False, force=True) if is_for_all else None
    if annotation is None:
        return stock
    owner = annotation.get("_annotationId", annotation["_id"])
    query = {"annotationId": owner, "_version": annotation["_version"]}
    document = Annotation().filter(annotation, getCurrentUser())

    def reply() -> Iterator[bytes]:
        if (elements := _elements(query)) is None:
            yield from stock()
        else:
            document["annotation"]["elements"] = orjson.Fragment(elements)
            yield orjson.dumps(document, JsonEncoder().default, orjson.OPT_PASSTHROUGH_DATETIME)

    return reply


@_collector_paused()
def _elements(query: Document) -> bytes | None:
    """As JSON. None if one is so large that it is kept in a file."""
    texts = []
    for batch in Annotationelement().collection.find_raw_batches(
        query, ["element", "datafile"], sort=[("_id", 1)], batch_size=_ELEMENTS_AT_ONCE
    ):
        entries = bson.decode_all(batch)
        if any("datafile" in entry for entry in entries):
            return None
        elements = [{"id": entry["_id"]} | entry["element"] for entry in entries]
        texts.append(orjson.dumps(elements, default=str)[1:-1])
    return b"[%b]" % b",".join(filter(None, texts))
