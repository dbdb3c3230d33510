"""Digital Slide Archive's annotation documents."""

import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from msgspec import Raw

from nephroloop.annotations.classes import class_name, name_key
from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.corrections.edits import Annotation
from nephroloop.annotations.corrections.routing import rated_layer
from nephroloop.annotations.formats.dsa_elements import element_texts, from_element, simple_outlines
from nephroloop.annotations.formats.elements import explained, read_elements
from nephroloop.annotations.formats.json_text import encoded, parsed
from nephroloop.annotations.formats.limits import check_shapes
from nephroloop.annotations.formats.proposal_record import pack, unpack
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.errors import LabelError

FORMAT_VERSION = 4
# The viewer pages an annotation that has over 5,000 elements and 500,000 vertices, and can then
# lose edits. These leave room for what people add.
MAX_ELEMENTS = 4000
MAX_VERTICES = 400_000
MAX_SHOWN_ON_OPENING = 2500  # More take the viewer seconds to draw.


def to_dsa(layers: Iterable[Layer]) -> list[dict[str, Any]]:
    """Their annotations, as plain lists and dictionaries."""
    return parsed(encoded([annotation for layer in layers for annotation in annotations_of(layer)]))


def annotations_of(layer: Layer) -> Iterator[dict[str, Any]]:
    """One annotation, or several where the layer is large, for `encoded`.

    Each is made when it is asked for, so the one before can be on its way meanwhile.
    """
    parts = [_in_list_order(part) for part in _split(layer.shapes)]
    round_id = f"{time.time_ns():x}-{uuid.uuid4().hex[:8]}"
    for number, part in enumerate(parts, 1):
        record: dict[str, Any] = {}
        texts = element_texts(part)
        if layer.origin or layer.history:
            record = {
                "model": layer.origin.model_name if layer.origin else "",
                "round_id": round_id,
                "part": [number, len(parts)],
                "proposal": pack(replace(layer, shapes=tuple(part)), texts),
            }
        name = _title(layer) + (f" ({number} of {len(parts)})" if len(parts) > 1 else "")
        document = _document(layer.name, name, _describe(layer), record, list(map(Raw, texts)))
        # A job cannot hide older versions, since that would save them and could undo an edit.
        is_shown_on_opening = len(layer.shapes) <= MAX_SHOWN_ON_OPENING
        yield document | {"display": {"visible": is_shown_on_opening or "new"}}


def to_dsa_file(layers: Sequence[Layer]) -> list[dict[str, Any]]:
    """As `annotations_of`, for a self-contained file: a review of the whole slide is included."""
    documents = []
    for layer in layers:
        documents += (parts := list(annotations_of(layer)))
        if layer.history and layer.history.reviewed:
            (written,) = current_layers("", from_dsa("", parts))
            documents.append(review_to_dsa(written))
    return documents


def review_to_dsa(layer: Layer) -> dict[str, Any]:
    """An annotation that marks a layer's current shapes as reviewed on the whole slide."""
    assert layer.history
    return _document(
        layer.name,
        f"{layer.name}: whole slide reviewed",
        "Delete this annotation to undo the review.",
        {"vouches_for": list(layer.history.shown_in)},
        [],
    )


def _document(
    layer: str, name: str, description: str, record: dict[str, Any], elements: list[Raw]
) -> dict[str, Any]:
    return {
        "name": name or "Outlines",
        "description": description,
        "attributes": {"nephroloop": {"format": FORMAT_VERSION, "layer": layer, **record}},
        "elements": elements,
    }


def _split(shapes: Sequence[Shape]) -> Iterator[list[Shape]]:
    """In bands down the slide, so that neighbours are edited in one annotation."""
    outlines = [shape.geometry for shape in shapes]
    counts = shapely.get_num_coordinates(outlines).tolist()
    part: list[Shape] = []
    vertices = 0
    for index in np.argsort(shapely.bounds(outlines)[:, 1], kind="stable").tolist():
        if part and (len(part) == MAX_ELEMENTS or vertices + counts[index] > MAX_VERTICES):
            yield part
            part, vertices = [], 0
        part.append(shapes[index])
        vertices += counts[index]
    yield part


def _in_list_order(shapes: list[Shape]) -> list[Shape]:
    """The server validates about 20 times faster when like elements are next to each other.

    Within a group the most uncertain come first, which is the order of the viewer's list.
    """
    return sorted(shapes, key=lambda s: (s.stored_group, not s.undecided, s.confidence or 2))


def _title(layer: Layer) -> str:
    is_rerun = layer.history is not None and layer.history.round > 1
    return (
        f"{layer.name}, version {layer.history.round}" if layer.history and is_rerun else layer.name
    )


def _describe(layer: Layer) -> str:
    if layer.origin is None:
        return ""
    return (
        f"Proposed by the nephroloop model {layer.origin.model_name}, with all earlier "
        "corrections. Edit the highest version. For research use only."
    )


def from_dsa(source: str, document: Any, as_labels: bool = True) -> list[Annotation]:
    """Read one annotation or a list, bare or wrapped as the server returns them.

    Other kidney tools write one annotation for each class, with no groups. `as_labels` takes the
    document on trust, and gives such elements their annotation's name. Without it, what a program
    seems to have drawn gets no class, and so is never truth.
    """
    entries = document if isinstance(document, list) else [document]
    with explained(source):
        return [_read(source, entry, as_labels) for entry in entries]


def holds_proposals(document: Any) -> bool:
    """Whether a model of ours drew any of it, even if its record of that has been lost."""
    entries = document if isinstance(document, list) else [document]
    return any(
        "proposal" in _record(body) or any("undecided" in _user(e) for e in body["elements"])
        for body in (entry.get("annotation", entry) for entry in entries)
    )


def check_whole(source: str, document: Any) -> None:
    """The server can be asked for one page, or one view, of an annotation's elements."""
    for entry in document if isinstance(document, list) else [document]:
        query = entry.get("_elementQuery") or {}
        stated = max(entry.get("_elementCount", 0), query.get("count", 0))
        if (held := query.get("returned", stated)) < stated:
            raise LabelError(
                source, f"has only {held} of an annotation's {stated} shapes. Download all of it."
            )


def _record(body: dict[str, Any]) -> dict[str, Any]:
    return (body.get("attributes") or {}).get("nephroloop", {})


def _read(source: str, entry: dict[str, Any], as_labels: bool) -> Annotation:
    body = entry.get("annotation", entry)
    record = _record(body)
    name = str(record.get("layer", body.get("name") or ""))
    source = f"{source} ({body.get('name', '')})"
    if record.get("format", 0) > FORMAT_VERSION:
        raise LabelError(source, "was written by a newer nephroloop. Upgrade nephroloop.")
    is_proposal = "proposal" in record
    fallback = rated_layer(name) or name if as_labels and not record else ""
    elements, updated = body["elements"], str(entry.get("updated", ""))
    if not (is_proposal or as_labels):
        elements = [e | {"group": ""} if _is_a_programs(e) else e for e in elements]
    with explained(source):
        posted, unchanged = (
            unpack(name, record["proposal"], elements) if is_proposal else (None, {})
        )
    author = entry.get("updatedBy") or f"user {entry.get('updatedId')}"
    annotation = Annotation(
        created=str(entry.get("created", "")),
        name=name,
        shapes=_shapes_of(source, elements, unchanged, fallback, is_proposal),
        title=str(body.get("name", "")),
        updated=updated,
        creator=str(entry.get("creatorId", "")),
        made=f"{author}, {updated[:16].replace('T', ' ')} UTC" if "updatedId" in entry else "",
        vouches_for=tuple(map(str, record["vouches_for"])) if "vouches_for" in record else None,
    )
    if not is_proposal:
        return annotation
    round_id, (number, parts) = str(record["round_id"]), map(int, record["part"])
    return replace(annotation, posted=posted, round_id=round_id, part=number, parts=parts)


def _shapes_of(
    source: str, elements: Sequence[Any], unchanged: Mapping[int, Shape], group: str, in_round: bool
) -> tuple[Shape, ...]:
    """Only the elements whose places are not in `unchanged` are read. `group` is the fallback."""
    check_shapes(source, len(elements))
    others = {
        place: parsed(element) if isinstance(element, Raw) else element
        for place, element in enumerate(elements)
        if place not in unchanged
    }
    simple = dict(zip(others, simple_outlines(list(others.values())), strict=True))

    def read(place: int) -> list[Shape]:
        if place in unchanged:
            return [unchanged[place]]
        return from_element(others[place], group, in_round, simple[place])

    return read_elements(source, range(len(elements)), read)


def _user(element: Any) -> dict[str, Any]:
    return element.get("user") or {} if isinstance(element, dict) else {}


def _is_a_programs(element: Any) -> bool:
    """The viewer's tools write no user data but ours, and our groups have no other tool's names."""
    group = str(element.get("group", ""))
    return bool(_user(element).keys() - {"description", "panel"}) or class_name(group) != name_key(
        group
    )
