"""A layer as it stands: its latest proposal, with the edits made to any of its annotations.

A job never changes an annotation, and a person may go on editing an old one. So each proposal
records which edits of each older annotation it already holds, and a reader applies all the others.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from shapely import Geometry

from nephroloop.annotations.annotation import Annotation
from nephroloop.annotations.layer import History, Layer, Origin, Seen, Shape, sort_into_layers
from nephroloop.annotations.precedence import give_way, mostly_inside
from nephroloop.annotations.vocabulary import REVIEWED, layer_name, name_key

logger = logging.getLogger(__name__)


def standing_layers(source: str, annotations: Sequence[Annotation]) -> list[Layer]:
    """Each layer of one slide. Only a person's shapes and reviews in them count as truth."""
    by_layer: dict[str, list[Annotation]] = {}
    for annotation in annotations:
        for part in _by_layer(annotation):
            by_layer.setdefault(name_key(part.name), []).append(part)
    layers = []
    for own in by_layer.values():
        if layer := _stand(sorted(own, key=lambda annotation: annotation.updated)):
            layers.append(layer)
            _note_strays(source, layer)
    return layers


def _by_layer(annotation: Annotation) -> list[Annotation]:
    """A person's own annotation may hold several layers."""
    if annotation.posted or annotation.vouches_for is not None:
        return [annotation]
    named = layer_name(annotation.name)
    layers = sort_into_layers([Layer(named, annotation.shapes)]) or [
        Layer(named, annotation.shapes)
    ]
    return [replace(annotation, name=layer.name, shapes=layer.shapes) for layer in layers]


def _note_strays(source: str, layer: Layer) -> None:
    if flat := sum(not s.geometry.area and s.group != REVIEWED for s in layer.shapes):
        logger.warning(
            "%s, %s: %d points or open lines are kept, but have no area to count or learn. "
            "A point accepts an object only in the group 'reviewed'.", source, layer.name, flat,
        )  # fmt: skip
    if strays := [shape for shape in layer.objects if layer.is_stray(shape)]:
        x, y = strays[0].geometry.centroid.coords[0]
        logger.warning(
            "%s, %s: %d shapes have no group, or another layer's (the first is at %.0f, %.0f). "
            "They are kept, but not counted or learned. Right-click each to choose its group.",
            source, layer.name, len(strays), x, y,
        )  # fmt: skip


def _stand(annotations: list[Annotation]) -> Layer | None:
    """`annotations` are one layer's, from the least recently saved."""
    reviews = [a for a in annotations if a.vouches_for is not None]
    sources = [a for a in annotations if a.vouches_for is None]
    current = _latest_round(sources)
    if not sources:
        return None
    state = _State(annotations[0].name, current)
    for annotation in sources:
        state.take_edits(annotation)
    for review in reviews:
        state.take_review(review, sources)
    return state.layer()


def _latest_round(annotations: Iterable[Annotation]) -> list[Annotation]:
    """The parts of the newest proposal. One that lacks a part is used only if all of them do."""
    proposals = {a.key: a for a in annotations if a.posted}.values()
    ordered = sorted(proposals, key=lambda annotation: annotation.round_id)
    rounds = [list(parts) for _, parts in groupby(ordered, lambda annotation: annotation.round_id)]
    return max(
        rounds, key=lambda r: (len(r) == r[0].parts, _number(r[0]), r[0].round_id), default=[]
    )


def _number(annotation: Annotation) -> int:
    return annotation.posted.history.round if annotation.posted and annotation.posted.history else 0


class _State:
    def __init__(self, name: str, current: list[Annotation]) -> None:
        self._current = current
        self._base = (current[0].posted if current else None) or Layer(name, ())
        self._history = self._base.history or History()
        self._origin = self._base.origin or Origin("", "", ())
        self._is_whole = not current or len(current) == current[0].parts
        self._shapes = {s.key: s for a in current for s in (*a.edits.kept, *a.edits.removed)}
        self._rejected = {shape.key: shape for shape in self._history.rejected}
        self._seen = dict(self._history.seen)
        self._added_in: dict[str, str] = {}
        self._reviewed = ""
        self._shown_in: list[str] = []
        self._is_shown = self._is_whole

    def take_edits(self, annotation: Annotation) -> None:
        edits, before = annotation.edits, self._history.seen.get(annotation.key, Seen())
        now = self._seen[annotation.key] = edits.seen()
        is_current = annotation in self._current
        if is_current or (not annotation.posted and now != before):
            self._shown_in.append(annotation.key)
        self._is_shown &= is_current or now == before
        withdrawn = [
            self._shapes[key] for key in sorted(before.added - now.added) if key in self._shapes
        ]
        removed = [shape for shape in edits.removed if shape.key not in before.removed]
        for shape in (*withdrawn, *removed):
            self._remove(shape, is_current)
        restored = [_hers(s, annotation.made) for s in edits.kept if s.key in before.removed]
        for shape in (*restored, *(s for s in edits.added if s.key not in before.added)):
            self._add(shape, annotation, is_current)
            if shape.group == REVIEWED and annotation.posted and not is_current:
                self._vouch(annotation, shape.geometry)

    def take_review(self, review: Annotation, sources: Sequence[Annotation]) -> None:
        """It lapses when what it vouched for has been discarded."""
        if review.vouches_for and self._seen.keys() >= set(review.vouches_for):
            self._reviewed = review.made or "a person"
            older = [a for a in sources if a.key in review.vouches_for and a not in self._current]
            if self._current and review.key not in self._history.seen:
                self._vouch_for_all(review, older)
            self._seen[review.key] = Seen()

    def layer(self) -> Layer:
        # With a part missing, a reviewed region would call that part's objects background.
        shapes = [s for s in self._shapes.values() if self._is_whole or s.group != REVIEWED]
        history = History(
            self._history.round,
            tuple(self._rejected.values()),
            self._seen,
            self._reviewed if self._is_whole else "",
            tuple(self._shown_in),
            self._is_shown,
        )
        return replace(self._base, shapes=tuple(shapes), history=history)

    def _remove(self, shape: Shape, is_current: bool) -> None:
        self._shapes.pop(shape.key, None)
        if shape.is_object and not self._base.is_stray(shape):
            self._rejected[shape.key] = shape
            if not is_current:
                self._clear(closed=[shape.geometry])

    def _add(self, shape: Shape, annotation: Annotation, is_current: bool) -> None:
        if shape.is_object and not self._base.is_stray(shape):
            for other in self._objects_under(shape.geometry):
                side_by_side = self._added_in.get(other.key) == annotation.key or any(
                    other.key == kept.key for kept in annotation.edits.kept
                )
                covered = mostly_inside(other.geometry, shape.geometry)
                # Of two versions in different annotations, the one saved last stands.
                rival = not side_by_side and (
                    covered or mostly_inside(shape.geometry, other.geometry)
                )
                if (other.by_model and covered) or (rival and not other.by_model):
                    del self._shapes[other.key]
            if not is_current:
                self._clear(objects=[shape])
        self._rejected.pop(shape.key, None)
        self._shapes[shape.key] = shape
        self._added_in[shape.key] = annotation.key

    def _objects_under(self, geometry: Geometry) -> list[Shape]:
        return [s for s in self._shapes.values() if s.is_object and s.geometry.intersects(geometry)]

    def _clear(self, objects: Sequence[Shape] = (), closed: Sequence[Geometry] = ()) -> None:
        """Make the model's shapes give way."""
        areas = (*(shape.geometry for shape in objects), *closed)
        near = {s.key: s for area in areas for s in self._objects_under(area) if s.by_model}
        for key in near:
            del self._shapes[key]
        self._shapes |= {s.key: s for s in give_way(near.values(), self._origin, objects, closed)}

    def _vouch(self, older: Annotation, region: Geometry) -> None:
        """A review of an older proposal accepts the outlines that were there, not newer ones."""
        accepted = [s for s in older.edits.kept if s.by_model and s.geometry.intersects(region)]
        self._clear(accepted, [region])
        self._restore(accepted)

    def _vouch_for_all(self, review: Annotation, older: Sequence[Annotation]) -> None:
        if not any(annotation.key in (review.vouches_for or ()) for annotation in self._current):
            self._is_shown = False
            self._shapes = {key: s for key, s in self._shapes.items() if not s.by_model}
            last = _latest_round(older)
            self._restore([s for annotation in last for s in annotation.edits.kept if s.by_model])

    def _restore(self, accepted: Sequence[Shape]) -> None:
        hers = [shape for shape in self._shapes.values() if shape.is_object and not shape.by_model]
        rejected = [shape.geometry for shape in self._rejected.values()]
        self._shapes |= {s.key: s for s in give_way(accepted, self._origin, hers, rejected)}


def _hers(shape: Shape, made: str) -> Shape:
    return replace(shape, area_um2=None, confidence=None, undecided=False, made=made)
