"""Which of a slide's annotations hold each layer's current version.

A job never changes an annotation: it posts a new version of the layer, in one part or several. The
choice among versions is the one that nephroloop's own reader makes: see
docs/explanation/corrections.md.
"""

import base64
import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC
from functools import lru_cache
from typing import Any, NamedTuple

from bson import ObjectId
from girder_large_image_annotation.models.annotation import Annotation

Document = dict[str, Any]
RECORD = "annotation.attributes.nephroloop"
ACTIVE = {"_active": {"$ne": False}}
_MAX_RECORD_BYTES = 256 * 1024**2


class VersionStatus(NamedTuple):
    is_superseded: bool
    held_by: list[str]
    """For a person's own annotation: the layers whose current version has copied its shapes."""


class _History(NamedTuple):
    number: int
    seen: frozenset[str]


def annotations_of(item_id: ObjectId) -> list[Document]:
    """Oldest first, with neither their elements nor their long record of the proposal."""
    fields = {f"{RECORD}.proposal": False, "nephroloopSaves": False}
    return list(Annotation().collection.find({"itemId": item_id, **ACTIVE}, fields).sort("created"))


def record_of(annotation: Document) -> Document:
    """What nephroloop wrote in its attributes. It is empty for anyone else's annotation."""
    record = (annotation["annotation"].get("attributes") or {}).get("nephroloop")
    return record if isinstance(record, dict) and isinstance(record.get("layer"), str) else {}


def version_statuses(annotations: Sequence[Document]) -> dict[ObjectId, VersionStatus]:
    result = {a["_id"]: VersionStatus(True, []) for a in _of_a_replaced_slide(annotations)}
    annotations = [annotation for annotation in annotations if annotation["_id"] not in result]
    current = _current_versions(annotations)
    current_ids = {part["_id"] for parts in current.values() for part in parts}
    for annotation in annotations:
        record = record_of(annotation)
        if _is_proposal(record):
            result[annotation["_id"]] = VersionStatus(annotation["_id"] not in current_ids, [])
        elif "vouches_for" in record:
            result[annotation["_id"]] = VersionStatus(False, [])
        else:
            held_by = [layer for layer, (part, *_) in current.items() if _holds(part, annotation)]
            result[annotation["_id"]] = VersionStatus(record.get("layer") in held_by, held_by)
    return result


def _of_a_replaced_slide(annotations: Sequence[Document]) -> list[Document]:
    """When the item's file becomes another slide, a layer starts again at its first version."""
    replaced: list[Document] = []
    for index, annotation in enumerate(annotations):
        record = record_of(annotation)
        if _is_proposal(record) and _history(annotation["_id"]).number == 1:
            replaced += [
                earlier
                for earlier in annotations[:index]
                if record_of(earlier).get("layer") == record["layer"]
                and _fingerprint(earlier) not in (None, _fingerprint(annotation))
                and _fingerprint(annotation)
            ]
    return replaced


def _fingerprint(annotation: Document) -> str | None:
    stamp = record_of(annotation).get("slide")
    return stamp.get("fingerprint") if isinstance(stamp, dict) else None


def _is_proposal(record: Document) -> bool:
    part = record.get("part")
    return isinstance(record.get("round_id"), str) and isinstance(part, list) and len(part) == 2


def _current_versions(annotations: Sequence[Document]) -> dict[str, list[Document]]:
    versions: dict[str, dict[str, dict[str, Document]]] = defaultdict(lambda: defaultdict(dict))
    for annotation in annotations:
        if _is_proposal(record := record_of(annotation)):
            parts = versions[record["layer"]][record["round_id"]]
            parts.setdefault(str(record["part"]), annotation)  # Not a later copy of it.
    return {
        layer: max((list(parts.values()) for parts in own.values()), key=_precedence)
        for layer, own in versions.items()
    }


def _precedence(parts: list[Document]) -> tuple[bool, int, str]:
    record = record_of(parts[0])
    return len(parts) == record["part"][1], _history(parts[0]["_id"]).number, record["round_id"]


def _holds(proposal: Document, own: Document) -> bool:
    was_read = (
        f"@{own['created'].replace(tzinfo=UTC).isoformat()}" in _history(proposal["_id"]).seen
    )
    return was_read and own["updated"] <= proposal["created"]


@lru_cache(maxsize=4096)
def _history(annotation_id: ObjectId) -> _History:
    annotation = Annotation().collection.find_one({"_id": annotation_id})
    try:
        packed = base64.b64decode(record_of(annotation)["proposal"])
        record = json.loads(zlib.decompressobj().decompress(packed, _MAX_RECORD_BYTES))
        return _History(int(record["round"]), frozenset(record["seen"]))
    except (KeyError, TypeError, ValueError, zlib.error):  # The tasks say that it is damaged.
        return _History(0, frozenset())
