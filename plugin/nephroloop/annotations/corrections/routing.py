"""Which layer each shape of an annotation belongs to, wherever it was drawn."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nephroloop.annotations.class_map import ClassMap
from nephroloop.annotations.classes import MARKS, classes_of, layer_name, layer_of, name_key
from nephroloop.annotations.corrections.edits import Annotation
from nephroloop.annotations.layer import Layer, Shape, sort_into_layers

logger = logging.getLogger(__name__)


def rated_layer(name: str) -> str:
    """The layer that an annotation such as "IFTA by Ann" is one rater's version of, or ""."""
    words = re.fullmatch(r"(.+?) by .+", name_key(name))
    layer = layer_name(words[1]) if words else ""
    return layer if classes_of(layer) else ""


def needs_class_map(annotations: Sequence[Annotation]) -> bool:
    """False if every shape is in its class's own layer, where no map changes it."""
    return any(
        layer_of(group) != annotation.name and group not in MARKS
        for annotation in annotations
        for group in {shape.group for shape in annotation.shapes}
    )


def parts_by_layer(
    source: str, annotations: Sequence[Annotation], class_map: ClassMap
) -> Iterator[Annotation]:
    """Each annotation as one part for each layer that it has a say in, oldest save first."""
    proposed = {annotation.name for annotation in annotations if annotation.posted}
    present = {key for own in annotations for key in (own.key, f"@{own.key}")}
    merged_into = defaultdict(set)
    for posted in (annotation.posted for annotation in annotations if annotation.posted):
        for key in posted.history.seen if posted.history else ():
            merged_into[key].add(posted.name)
    for annotation in sorted(annotations, key=lambda annotation: annotation.updated):
        if annotation.vouches_for is not None:
            yield annotation
            continue
        annotation = _mapped(annotation, class_map)
        empty = replace(annotation, shapes=())
        if annotation.posted:
            parts, empty = _of_round(annotation, present), _drawn_in(annotation, "", (), ())
        elif rated_layer(annotation.name):
            logger.info("%s: %r is a rating, which only Agree reads.", source, annotation.name)
            parts, empty = [], replace(empty, is_rating=True)
        else:
            parts = _of_manual(source, annotation, proposed)
        yield from parts
        # An empty part tells a layer that the shapes that it took from here are gone.
        for name in sorted(merged_into[empty.key] - {part.name for part in parts}):
            yield replace(empty, name=name)


def _mapped(annotation: Annotation, class_map: ClassMap) -> Annotation:
    name, posted = layer_name(annotation.name), annotation.posted
    shapes = class_map.applied(annotation.shapes, name)
    if posted and (before := class_map.applied(posted.shapes, name)) is not posted.shapes:
        posted = replace(posted, shapes=before)
    if shapes is annotation.shapes and posted is annotation.posted:
        return annotation
    return replace(annotation, shapes=shapes, posted=posted)


def _of_round(annotation: Annotation, present: set[str]) -> list[Annotation]:
    """An artery that is drawn while Glomeruli is open is a correction of Arteries.

    A round may also carry another layer's shapes, as Tubules carried arteries up to version 0.3.
    While the annotation that one was drawn in is `present`, that one says if it is still there.
    """
    posted = annotation.posted
    assert posted
    groups = {shape.group for shape in (*annotation.shapes, *posted.shapes)}
    foreign = {group for group in groups if layer_of(group) not in (None, annotation.name)}
    if foreign:
        foreign -= {shape.group for shape in posted.shapes if shape.by_model}
        foreign -= set(posted.origin.classes if posted.origin else ())
    if not foreign:
        return [annotation]

    def of(layer: str | None, shapes: Sequence[Shape]) -> tuple[Shape, ...]:
        return tuple(
            s for s in shapes if (layer_of(s.group) if s.group in foreign else None) == layer
        )

    edits, stays = annotation.edits, replace(posted, shapes=of(None, posted.shapes))
    seen = posted.history.seen if posted.history else {}
    copies = {key for source in present & seen.keys() for key in seen[source].added}
    drawn = (*(shape for shape in edits.kept if shape.key not in copies), *edits.added)
    return [
        replace(annotation, shapes=of(None, annotation.shapes), posted=stays),
        *(
            _drawn_in(annotation, name, of(name, drawn), of(name, edits.removed))
            for name in sorted(set(filter(None, map(layer_of, foreign))))
        ),
    ]


def _drawn_in(
    host: Annotation, layer: str, shapes: tuple[Shape, ...], deleted: tuple[Shape, ...]
) -> Annotation:
    return Annotation(
        layer, shapes, host.created, host.updated, host.made, drawn_in=host.key, deleted=deleted
    )


def _of_manual(source: str, annotation: Annotation, proposed: set[str]) -> list[Annotation]:
    """A person's own annotation may hold several layers. Its marks are for only one of them."""
    name, shapes = layer_name(annotation.name), annotation.shapes
    if not (classes_of(name) or name_key(name) in map(name_key, proposed)):
        held = Counter(filter(None, (layer_of(shape.group) for shape in shapes)))
        if held:
            name = held.most_common(1)[0][0]
        elif all(shape.group in MARKS for shape in shapes):
            if len(proposed) != 1:
                if shapes:
                    logger.warning(
                        "%s: the marks in %r are not used. Draw them in a layer's annotation.",
                        source, name,
                    )  # fmt: skip
                return []
            (name,) = proposed
    layers = [Layer(name, shapes)]
    if any(shape.group not in MARKS for shape in shapes):
        layers = sort_into_layers(layers)
    return [replace(annotation, name=layer.name, shapes=layer.shapes) for layer in layers]
