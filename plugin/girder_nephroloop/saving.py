"""Apply a viewer's edits to an annotation: element by element, all or none, and only once."""

from typing import Any

from girder.constants import AccessType
from girder.exceptions import RestException
from girder_large_image_annotation.models.annotation import Annotation

from girder_nephroloop.locking import slide_lock
from girder_nephroloop.versions import Document, annotations_of, version_statuses

_REMEMBERED_SAVES = 500
_CHANGE = {
    "type": "object",
    "required": ["id"],
    "additionalProperties": False,
    "properties": {
        "id": {"type": "string", "pattern": "^[0-9a-f]{24}$"},
        "add": {"type": "object"},
        "set": {"type": "object"},
        "unset": {"type": "array", "items": {"type": "string"}},
        "remove": {"const": True},
    },
}
_PROPERTIES = {
    "type": "object",
    "additionalProperties": False,
    "properties": {"name": {}, "description": {}, "display": {}, "attributes": {"type": "object"}},
}
SAVES_SCHEMA = {
    "type": "array",
    "items": {
        "type": "object",
        "required": ["id", "changes"],
        "additionalProperties": False,
        "properties": {
            "id": {"type": "string", "maxLength": 64},
            "changes": {"type": "array", "items": _CHANGE},
            "properties": _PROPERTIES,
        },
    },
}


def save(annotation: Document, saves: list[Document], user: Document) -> dict[str, Any]:
    """Returns the versions before and after, and the ids of changed elements that were gone."""
    with slide_lock(annotation["itemId"]):
        stored = Annotation().load(annotation["_id"], user=user, level=AccessType.WRITE)
        if stored is None or stored.get("_active") is False:
            raise RestException("The annotation has been deleted.", 409)
        previous, done = stored["_version"], stored.get("nephroloopSaves", [])
        # A save whose reply was lost comes again. By then it could undo someone else's edit.
        if not (new := [one for one in saves if one["id"] not in done]):
            return {"previous": None, "version": previous, "missing": []}
        if _is_superseded(stored, user):
            raise RestException("The layer has a newer version.", 409)
        missing = [id_ for one in new for id_ in _apply(stored["annotation"], one)]
        stored["nephroloopSaves"] = [*done, *(one["id"] for one in new)][-_REMEMBERED_SAVES:]
        try:
            version = Annotation().updateAnnotation(stored, updateUser=user)["_version"]
        except (TypeError, KeyError, IndexError) as error:  # A 500 would be sent again for ever.
            raise RestException(f"An element is malformed: {error}") from error
    return {"previous": previous if new == saves else None, "version": version, "missing": missing}


def _is_superseded(annotation: Document, user: Document) -> bool:
    listed = [a for a in annotations_of(annotation["itemId"]) if Annotation().hasAccess(a, user)]
    return version_statuses(listed)[annotation["_id"]].is_superseded


def _apply(body: Document, one: Document) -> list[str]:
    elements = {str(element["id"]): element for element in body["elements"]}
    missing = []
    for change in one["changes"]:
        id_ = change["id"]
        if "add" in change:
            elements[id_] = change["add"] | {"id": id_}
        elif "remove" in change:
            elements.pop(id_, None)
        elif id_ in elements:
            fields = elements[id_] | change.get("set", {})
            unset = change.get("unset", ())
            elements[id_] = {k: v for k, v in fields.items() if k not in unset} | {"id": id_}
        else:
            missing.append(id_)
    body["elements"] = list(elements.values())
    for key, value in one.get("properties", {}).items():
        if key == "attributes":  # Key by key, since the viewer does not have our whole record.
            merged = body.get(key, {}) | {k: v for k, v in value.items() if k != "nephroloop"}
            value = {k: v for k, v in merged.items() if v is not None}
        body[key] = value
    return missing
