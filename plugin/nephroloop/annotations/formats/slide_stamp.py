"""Which slide a DSA annotation of ours was made on, noted in its attributes."""

from collections.abc import Iterable
from typing import Any

from nephroloop.errors import LabelError
from nephroloop.slides.slide import Slide

Document = dict[str, Any]


def stamp_for(slide: Slide, file_version: str = "") -> Document:
    """`file_version` lets a reader see that the slide is unchanged without opening it."""
    return {"fingerprint": slide.fingerprint, "file": file_version}


def stamped(annotation: Document, slide: Slide, file_version: str = "") -> Document:
    attributes = annotation["attributes"]
    record = attributes["nephroloop"] | {"slide": stamp_for(slide, file_version)}
    return annotation | {"attributes": attributes | {"nephroloop": record}}


def stamp_of(entry: Document) -> Document:
    """Empty for a person's own annotation, and for one that was written before version 0.4."""
    attributes = entry.get("annotation", entry).get("attributes") or {}
    return attributes.get("nephroloop", {}).get("slide") or {}


def fingerprints_in(document: Any) -> set[str]:
    """Of one annotation or a list."""
    entries = document if isinstance(document, list) else [document]
    return {str(stamp["fingerprint"]) for stamp in map(stamp_of, entries) if stamp}


def check_fingerprints(source: str, fingerprints: Iterable[str], slide: Slide) -> None:
    if not all(map(slide.has_fingerprint, fingerprints)):
        raise LabelError(
            source,
            f"holds the outlines of another slide than {slide.name}. If it is the same scan saved "
            "anew, convert the file to .geojson and use that.",
        )
