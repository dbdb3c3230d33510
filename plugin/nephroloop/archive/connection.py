"""Reach an archive from outside it, with an API key, and find things in it."""

import os
from collections.abc import Iterator
from urllib.parse import urlsplit

from nephroloop.archive.client import Archive, Document
from nephroloop.errors import ArchiveError, InputError, OptionError

KEY_VARIABLE, URL_VARIABLE = "GIRDER_API_KEY", "GIRDER_API_URL"
_PAGE = 250  # A scored item holds what the panel shows, which can be 100 kB in memory.


def log_in(api_url: str | None) -> Archive:
    url, key = api_url or os.environ.get(URL_VARIABLE, ""), os.environ.get(KEY_VARIABLE, "").strip()
    address = urlsplit(url.strip())
    if address.scheme not in ("http", "https") or not address.netloc:
        raise OptionError(
            "--api-url",
            f"is not an address. Give one such as https://host/api/v1, or set {URL_VARIABLE}.",
        )
    if not key:
        raise InputError(
            KEY_VARIABLE, "is not set. Make a key in the archive: My account > API keys."
        )
    root = address.path.partition("/api/v1")[0].rstrip("/").removesuffix("/histomics")
    archive = Archive(f"{address.scheme}://{address.netloc}{root}/api/v1")
    try:
        # In the body, since servers and proxies log a query.
        archive.setToken(archive.post("api_key/token", data={"key": key})["authToken"]["token"])
    except ArchiveError as error:
        if error.status in (400, 401, 403):
            raise InputError(
                KEY_VARIABLE, f"is not a key that {archive.urlBase} knows. Make a new one there."
            ) from None
        raise
    return archive


def find_place(archive: Archive, place: str) -> Document:
    """A folder or collection, by its id or by a path such as /collection/Kidney/Biopsies."""
    lookups = [("resource/lookup", {"path": place})] if "/" in place else [
        (f"{kind}/{place}", {}) for kind in ("folder", "collection") if place.isalnum()
    ]  # fmt: skip
    for path, parameters in lookups:
        try:
            found = archive.get(path, parameters)
        except ArchiveError as error:
            if error.status not in (400, 401, 403, 404):
                raise
        else:
            if found and found["_modelType"] in ("folder", "collection"):
                return found
    raise InputError(
        place,
        "is no folder or collection that this key can see. Give its id, or a path such as "
        "/collection/Kidney/Biopsies.",
    )


def walk(archive: Archive, place: Document, path: str = "") -> Iterator[tuple[str, Document]]:
    """Every folder in a place, itself included, with its path from there."""
    path = f"{path}/{place['name']}".lstrip("/")
    if place["_modelType"] == "folder":
        yield path, place
    parent = {"parentType": place["_modelType"], "parentId": place["_id"], "limit": 0}
    for folder in archive.get("folder", parent):
        yield from walk(archive, folder, path)


def items_in(archive: Archive, folder: Document) -> Iterator[Document]:
    """girder-client's own listing asks for fifty at a time."""
    query = {"folderId": folder["_id"], "limit": _PAGE, "offset": 0, "sort": "_id"}
    while page := archive.get("item", query):
        yield from page
        if len(page) < _PAGE:
            return
        query["offset"] += _PAGE
