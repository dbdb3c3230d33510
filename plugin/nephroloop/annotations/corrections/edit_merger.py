"""The latest proposal of one layer, to which the edits of each annotation are applied in turn.

A job never changes an annotation, and a person may go on editing an old one. So each proposal
records which edits of each older annotation it already holds, and a reader applies all the others.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from shapely import Geometry

from nephroloop.annotations.classes import GLOMERULI, REVIEWED
from nephroloop.annotations.corrections.accepted_outlines import as_object
from nephroloop.annotations.corrections.edits import Annotation
from nephroloop.annotations.corrections.precedence import (
    mostly_inside,
    rival_titles,
    yield_to_corrections,
)
from nephroloop.annotations.corrections.shape_grid import ShapeGrid
from nephroloop.annotations.layer import History, Layer, MergedEdits, Provenance, Shape, keyed

_INCOMPLETE = "a part of its outlines is missing, until Segment is run again"


def _latest_round(annotations: Iterable[Annotation]) -> list[Annotation]:
    """The parts of the newest proposal. One that lacks a part is used only if all of them do."""
    proposals = {a.part_id: a for a in _newest_first(annotations) if a.posted}.values()
    ordered = sorted(proposals, key=lambda annotation: annotation.round_id)
    rounds = [list(parts) for _, parts in groupby(ordered, lambda annotation: annotation.round_id)]
    return max(
        rounds, key=lambda r: (len(r) == r[0].parts, _number(r[0]), r[0].round_id), default=[]
    )


def _newest_first(annotations: Iterable[Annotation]) -> list[Annotation]:
    return sorted(annotations, key=lambda annotation: annotation.created, reverse=True)


def _number(annotation: Annotation) -> int:
    return annotation.posted.history.round if annotation.posted and annotation.posted.history else 0


class EditMerger:
    def __init__(self, sources: Sequence[Annotation]) -> None:
        """`sources` are the layer's annotations, apart from its reviews of the whole slide."""
        self._sources, name = sources, sources[0].name
        self._current = current = _latest_round(sources)
        self._base = (current[0].posted if current else None) or Layer(name, ())
        self._history = self._base.history or History()
        self._origin = self._base.origin or Provenance("", "", ())
        self._is_whole = not current or len(current) == current[0].parts
        self._shapes = ShapeGrid(s for a in current for s in (*a.edits.kept, *a.edits.removed))
        self._rejected = {shape.key: shape for shape in self._history.rejected}
        self._seen = dict(self._history.seen)
        self._added_in: dict[str, str] = {}
        self._reviewed = ""
        self._shown_in: list[str] = []
        self._is_shown = self._is_whole
        self._has_late_edits = False

    def take_edits(self, annotation: Annotation) -> None:
        edits, before = annotation.edits, self._history.seen.get(annotation.key, MergedEdits())
        now = self._seen[annotation.key] = edits.seen()
        is_current = annotation in self._current
        if is_current or (not annotation.posted and now != before):
            self._shown_in.append(annotation.key)
        self._is_shown &= is_current or now == before
        # The viewer hides an older version, and a manual annotation that a later one should hold.
        is_older = any("" < annotation.updated <= part.created for part in self._current)
        is_hidden = not is_current and (bool(annotation.posted or annotation.drawn_in) or is_older)
        self._has_late_edits |= is_hidden and now != before
        withdrawn = self._added_as(before.added - now.added)
        if annotation.is_rating:  # Version 0.3 merged ratings into the slide's own layers.
            self._is_shown &= not withdrawn
            return self._shapes.remove(withdrawn)
        held = before if is_current else self._held_of(annotation)
        removed = [shape for shape in edits.removed if shape.key not in held.removed]
        for shape in (*withdrawn, *removed):
            self._remove(shape, is_current)
        restored = [_as_manual(s, annotation.made) for s in edits.kept if s.key in before.removed]
        added = (*restored, *(s for s in edits.added if s.key not in held.added))
        for shape in sorted(added, key=lambda shape: shape.group == REVIEWED):
            if shape.group == REVIEWED:
                shape = self._as_object(shape, (*withdrawn, *edits.removed), annotation) or shape
            self._add(shape, annotation, is_current)
            if shape.group == REVIEWED and not is_current:
                self._vouch(self._shown_with(annotation), shape.geometry)

    def take_review(self, review: Annotation) -> None:
        """It lapses if what it vouched for is discarded before a later round holds it."""
        vouched = list(filter(None, (self._vouched(k, review) for k in review.vouches_for or ())))
        if review.key not in self._history.seen:
            if not vouched or len(vouched) < len(review.vouches_for or ()):
                return
            if self._current and not any(annotation in vouched for annotation in self._current):
                self._is_shown = False
                self._shapes.remove(s for s in self._shapes.by_key.values() if s.by_model)
                self._restore([s for a in vouched for s in a.edits.kept if s.by_model])
        self._reviewed = review.made or "a person"
        self._seen[review.key] = MergedEdits()

    def _added_as(self, keys: frozenset[str]) -> list[Shape]:
        """The shapes that edits of those keys put here, even those taken out of `reviewed`."""
        there = self._shapes.by_key
        found = [there[key] for key in sorted(keys) if key in there]
        if len(found) < len(keys):
            manual = [s for s in there.values() if s.is_object and not s.by_model]
            marks = keyed(Shape(shape.geometry, REVIEWED) for shape in manual)
            found += [shape for shape, mark in zip(manual, marks, strict=True) if mark.key in keys]
        return found

    def _as_object(
        self, mark: Shape, removed: Sequence[Shape], annotation: Annotation
    ) -> Shape | None:
        if not (mark.has_area and (removed or self._base.name == GLOMERULI)):
            return None
        near, shown = self._shapes.objects_under(mark.geometry), self._shown_with(annotation)
        if not any(own in self._current for own in shown):
            manual = [shape for shape in near if not shape.by_model]
            near = [s for own in shown for s in own.edits.kept if s.is_object] + manual
        layer = self._base if self._base.origin else self.layer()
        return as_object(mark, layer, removed, near)

    def _vouched(self, key: str, review: Annotation) -> Annotation | None:
        """An upload gives annotations new keys. A round then goes by its own id."""
        part_id = key.partition("@")[0]
        copies = (a for a in self._sources if a.posted and a.part_id == part_id)
        uploaded = _newest_first(a for a in copies if a.created <= review.created)
        return next(iter([a for a in self._sources if a.key == key] or uploaded), None)

    def _rejected_since_download(self, annotation: Annotation) -> frozenset[str]:
        """A person's annotation that holds half of one that was seen is an upload of that one."""
        drawn, rejected = annotation.edits.seen().added, self._history.rejected
        originals = [seen.added for key, seen in self._history.seen.items() if key.startswith("@")]
        uploaded = (own for own in originals if 2 * len(own & drawn) >= len(own))
        return frozenset().union(*uploaded) & {shape.key for shape in rejected}

    def _held_of(self, annotation: Annotation) -> MergedEdits:
        """Its edits that the latest round holds, from it or from a copy of it."""
        own = annotation.part_id
        if not own and annotation.key not in self._history.seen:
            return MergedEdits(self._rejected_since_download(annotation))
        copies = [
            seen
            for key, seen in self._history.seen.items()
            if key == annotation.key or (own and key.partition("@")[0] == own)
        ]
        return MergedEdits(
            frozenset().union(*(seen.added for seen in copies)),
            frozenset().union(*(seen.removed for seen in copies)),
        )

    def _shown_with(self, annotation: Annotation) -> list[Annotation]:
        """The proposal that the viewer showed when this annotation was saved."""
        if annotation.posted:
            return [a for a in self._sources if a.round_id == annotation.round_id]
        return _latest_round(a for a in self._sources if a.created <= annotation.updated)

    def layer(self) -> Layer:
        # With a part missing, a reviewed region would call that part's objects background.
        shapes = [s for s in self._shapes.by_key.values() if self._is_whole or s.group != REVIEWED]
        history = History(
            self._history.round,
            tuple(self._rejected.values()),
            self._seen,
            self._reviewed if self._is_whole else "",
            tuple(self._shown_in),
            self._is_shown,
            self._has_late_edits and self._is_whole,
            rival_titles(self._sources),
        )
        origin = self._base.origin
        if origin and not self._is_whole:
            origin = replace(origin, unfamiliar=(*origin.unfamiliar, _INCOMPLETE))
        return replace(self._base, shapes=tuple(shapes), origin=origin, history=history)

    def _remove(self, shape: Shape, is_current: bool) -> None:
        was_there = self._shapes.by_key.pop(shape.key, None)
        if shape.is_object and not self._base.is_misplaced(shape):
            self._rejected[shape.key] = shape
            if not (is_current and was_there):  # The model's version of it may be another.
                self._clear(closed=[shape.geometry])

    def _add(self, shape: Shape, annotation: Annotation, is_current: bool) -> None:
        if shape.is_object and not self._base.is_misplaced(shape):
            for other in self._shapes.objects_under(shape.geometry):
                is_added_with_it = self._added_in.get(other.key) == annotation.key
                side_by_side = is_added_with_it or other.key in annotation.edits.kept_keys
                if side_by_side and not other.by_model:
                    continue
                covered = mostly_inside(other.geometry, shape.geometry)
                if other.by_model:  # An area that is drawn over keeps the rest of itself.
                    is_replaced = covered and self._origin.countable
                else:  # Of two versions in different annotations, the one saved last wins.
                    is_replaced = covered or mostly_inside(shape.geometry, other.geometry)
                if is_replaced:
                    self._shapes.remove([other])
            if not is_current:
                self._clear(objects=[shape])
        self._rejected.pop(shape.key, None)
        self._shapes.add([shape])
        self._added_in[shape.key] = annotation.key

    def _clear(self, objects: Sequence[Shape] = (), closed: Sequence[Geometry] = ()) -> None:
        """Drop or trim the model's shapes under `objects` and in `closed` areas."""
        areas = (*(shape.geometry for shape in objects), *closed)
        near = {s.key: s for area in areas for s in self._shapes.objects_under(area) if s.by_model}
        self._shapes.remove(near.values())
        self._shapes.add(yield_to_corrections(near.values(), self._origin, objects, closed))

    def _vouch(self, shown: Sequence[Annotation], region: Geometry) -> None:
        """A review accepts the outlines that were there, and not those of a later round."""
        if not any(annotation in self._current for annotation in shown):
            kept = (shape for annotation in shown for shape in annotation.edits.kept)
            accepted = [s for s in kept if s.by_model and s.geometry.intersects(region)]
            self._clear(accepted, [region])
            self._restore(accepted)

    def _restore(self, accepted: Sequence[Shape]) -> None:
        manual = [
            shape
            for shape in self._shapes.by_key.values()
            if shape.is_object and not shape.by_model
        ]
        rejected = [shape.geometry for shape in self._rejected.values()]
        self._shapes.add(yield_to_corrections(accepted, self._origin, manual, rejected))


def _as_manual(shape: Shape, made: str) -> Shape:
    return shape.with_details(
        area_um2=None, confidence=None, undecided=False, made=made, by_model=False
    )
