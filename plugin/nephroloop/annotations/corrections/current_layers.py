"""A slide's current layers, merged from all of its annotations."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from nephroloop.annotations.class_map import ClassMap
from nephroloop.annotations.classes import ARTERIES, REVIEWED, TUBULES, name_key
from nephroloop.annotations.corrections.edit_merger import EditMerger
from nephroloop.annotations.corrections.edits import Annotation
from nephroloop.annotations.corrections.routing import parts_by_layer
from nephroloop.annotations.layer import Layer

logger = logging.getLogger(__name__)


def current_layers(
    source: str, annotations: Sequence[Annotation], class_map: ClassMap | None = None
) -> list[Layer]:
    """Each layer of one slide. Only a person's shapes and reviews in them count as truth."""
    by_layer: dict[str, list[Annotation]] = {}
    for part in parts_by_layer(source, annotations, class_map or ClassMap()):
        by_layer.setdefault(name_key(part.name), []).append(part)
    _move_review_of_arteries(by_layer)
    layers = []
    for own in map(_without_deleted_copies, by_layer.values()):
        if sources := [annotation for annotation in own if annotation.vouches_for is None]:
            merger = EditMerger(sources)
            for annotation in sources:
                merger.take_edits(annotation)
            for review in (annotation for annotation in own if annotation not in sources):
                merger.take_review(review)
            layers.append(merger.layer())
            _note_uncounted(source, layers[-1])
            if len(sources) < len(own) and layers[-1].awaits_review:
                logger.warning(
                    "%s, %s: its review has lapsed, since an annotation that it vouched for is "
                    "gone. Mark it reviewed again.", source, layers[-1].name,
                )  # fmt: skip
    return layers


def _without_deleted_copies(parts: list[Annotation]) -> list[Annotation]:
    """A shape that was deleted in a round that carried it is gone where it was drawn too."""
    if not (gone := {shape.key for part in parts for shape in part.deleted}):
        return parts
    return [
        part
        if part.posted
        else replace(part, shapes=tuple(s for s in part.shapes if s.key not in gone))
        for part in parts
    ]


def _move_review_of_arteries(by_layer: dict[str, list[Annotation]]) -> None:
    """Up to version 0.3, one who outlined only arteries marked them reviewed as Tubules."""
    tubules, arteries = (by_layer.get(name_key(name), []) for name in (TUBULES, ARTERIES))
    if arteries and all(annotation.vouches_for is not None for annotation in tubules):
        arteries += tubules


def _note_uncounted(source: str, layer: Layer) -> None:
    if flat := sum(not s.has_area and s.group != REVIEWED for s in layer.shapes):
        logger.warning(
            "%s, %s: %d points or open lines are kept, but have no area to count or learn. "
            "A point accepts an object only in the group 'reviewed'.", source, layer.name, flat,
        )  # fmt: skip
    unclassed = [s for s in layer.shapes if s.undecided and not s.by_model]
    for shape in unclassed if layer.awaits_review else ():
        logger.warning(
            "%s, %s: the outline at %.0f, %.0f was moved to the group 'reviewed', which erased its "
            "class. It is taken for a glomerulus. Delete it if it is none, or choose its class.",
            source, layer.name, *shape.geometry.centroid.coords[0],
        )  # fmt: skip
    if misplaced := layer.misplaced:
        x, y = misplaced[0].geometry.centroid.coords[0]
        logger.warning(
            "%s, %s: %d shapes have no class of this layer (the first is at %.0f, %.0f). "
            "They are kept, but not counted or learned. Right-click each to choose its group.",
            source, layer.name, len(misplaced), x, y,
        )  # fmt: skip
