"""A slide's current layers, merged from all of its annotations."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from nephroloop.annotations.classes import (
    MARKS,
    REVIEWED,
    classes_of,
    layer_name,
    layer_of,
    name_key,
)
from nephroloop.annotations.corrections.edit_merger import EditMerger
from nephroloop.annotations.corrections.edits import Annotation
from nephroloop.annotations.layer import Layer, sort_into_layers

logger = logging.getLogger(__name__)


def current_layers(source: str, annotations: Sequence[Annotation]) -> list[Layer]:
    """Each layer of one slide. Only a person's shapes and reviews in them count as truth."""
    proposed = {annotation.name for annotation in annotations if annotation.posted}
    by_layer: dict[str, list[Annotation]] = {}
    for annotation in sorted(annotations, key=lambda annotation: annotation.updated):
        for part in _by_layer(source, annotation, proposed):
            by_layer.setdefault(name_key(part.name), []).append(part)
    layers = []
    for own in by_layer.values():
        if sources := [annotation for annotation in own if annotation.vouches_for is None]:
            merger = EditMerger(sources)
            for annotation in sources:
                merger.take_edits(annotation)
            for review in (annotation for annotation in own if annotation not in sources):
                merger.take_review(review)
            layers.append(merger.layer())
            _note_misplaced(source, layers[-1])
            if len(sources) < len(own) and layers[-1].awaits_review:
                logger.warning(
                    "%s, %s: its review has lapsed, since an annotation that it vouched for is "
                    "gone. Mark it reviewed again.", source, layers[-1].name,
                )  # fmt: skip
    return layers


def _by_layer(source: str, annotation: Annotation, proposed: set[str]) -> list[Annotation]:
    """A person's own annotation may hold several layers. Its marks are for only one of them."""
    if annotation.posted or annotation.vouches_for is not None:
        return [annotation]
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
    layers = sort_into_layers([Layer(name, shapes)]) or [Layer(name, shapes)]
    return [replace(annotation, name=layer.name, shapes=layer.shapes) for layer in layers]


def _note_misplaced(source: str, layer: Layer) -> None:
    if flat := sum(not s.geometry.area and s.group != REVIEWED for s in layer.shapes):
        logger.warning(
            "%s, %s: %d points or open lines are kept, but have no area to count or learn. "
            "A point accepts an object only in the group 'reviewed'.", source, layer.name, flat,
        )  # fmt: skip
    if misplaced := [shape for shape in layer.objects if layer.is_misplaced(shape)]:
        x, y = misplaced[0].geometry.centroid.coords[0]
        logger.warning(
            "%s, %s: %d shapes have no group, or another layer's (the first is at %.0f, %.0f). "
            "They are kept, but not counted or learned. Right-click each to choose its group.",
            source, layer.name, len(misplaced), x, y,
        )  # fmt: skip
