"""The slides of one case, by the same rule as the case's report."""

from girder.models.item import Item

from girder_nephroloop.ids import BIOPSY, PATIENT, case_keys, given_in
from girder_nephroloop.versions import Document

_FIELDS = {"meta.nephroloop_panel": False, "meta.nephroloop_sources": False}


def slides_of_case(item: Document) -> list[Document]:
    """Those of its folder, with or without scores. Empty if it names no biopsy and no patient."""
    if not any(_ids(item)):
        return []
    viewable = {"largeImage.fileId": {"$exists": True}, "largeImage.expected": {"$ne": True}}
    query = {"folderId": item["folderId"], "$or": [viewable, {"_id": item["_id"]}]}
    slides = list(Item().find(query, fields=_FIELDS, sort=[("lowerName", 1)]))
    keys = dict(zip((s["_id"] for s in slides), case_keys(list(map(_ids, slides))), strict=True))
    return [_listed(slide) for slide in slides if keys[slide["_id"]] == keys[item["_id"]]]


def _ids(item: Document) -> tuple[str, str]:
    return given_in(item.get("meta", {}), *PATIENT), given_in(item.get("meta", {}), *BIOPSY)


def _listed(item: Document) -> Document:
    """Its label is its stain as she named it, or else as it was recognised."""
    meta = item.get("meta", {})
    named, recognised = given_in(meta, "stain"), (meta.get("nephroloop") or {}).get("stain")
    label = named or recognised or item["name"]
    return {"_id": item["_id"], "name": item["name"], "label": label, "stain": recognised or named}
