"""One annotation as it is now, and how that differs from what was posted."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import shapely

from nephroloop.annotations.classes import REVIEWED
from nephroloop.annotations.layer import Layer, MergedEdits, Shape, keyed

# The viewer may round an outline to whole pixels when it saves. That is not an edit.
_SAME_PX = 0.75


@dataclass(frozen=True)
class Edits:
    kept: tuple[Shape, ...]
    """As they were posted, but with any label that a person has typed since."""
    added: tuple[Shape, ...]
    removed: tuple[Shape, ...]
    """A reshaped or reclassified object is both removed and added."""

    @cached_property
    def kept_keys(self) -> frozenset[str]:
        return frozenset(shape.key for shape in self.kept)

    def seen(self) -> MergedEdits:
        return MergedEdits(
            *(frozenset(s.key for s in shapes) for shapes in (self.added, self.removed))
        )


@dataclass(frozen=True, eq=False)
class Annotation:
    name: str
    """Its layer's name, if it is ours."""
    shapes: tuple[Shape, ...]
    created: str = ""
    updated: str = ""
    made: str = ""
    """Who saved it last, and when."""
    creator: str = ""
    title: str = ""
    """The name that the viewer shows."""
    posted: Layer | None = None
    """If it is a proposal, or one part of a large one: what it held when it was posted."""
    round_id: str = ""
    part: int = 1
    parts: int = 1
    vouches_for: tuple[str, ...] | None = None
    """If it marks a layer as reviewed on the whole slide: the keys of the annotations then."""

    drawn_in: str = ""
    """If these are shapes of this layer in another layer's round: that annotation's key."""
    deleted: tuple[Shape, ...] = ()
    """Those of them that were posted in that round, and are gone from it."""
    is_rating: bool = False
    """One rater's version of the layer. Its shapes are left out."""

    @property
    def part_id(self) -> str:
        """Names one part of one proposal, and any copy of it."""
        return f"{self.round_id}/{self.part}" if self.posted else ""

    @cached_property
    def key(self) -> str:
        """Unlike its id, this stays the same when the slide is copied."""
        if self.drawn_in:
            return f"@{self.drawn_in}"
        if not (self.created or self.posted or self.vouches_for is not None):
            # In a file it has no date, and the next one of its name is not a new version of it.
            keys = "".join(sorted(shape.key for shape in keyed(self.shapes)))
            return f"{self.name}:{hashlib.sha256(keys.encode()).hexdigest()[:16]}@"
        return f"{self.part_id or ('' if self.created else self.name)}@{self.created}"

    @cached_property
    def edits(self) -> Edits:
        """Found by geometry alone."""
        now = {shape.key: shape for shape in keyed(self.shapes)}
        kept, gone = [], []
        for before in keyed(self.posted.shapes if self.posted else ()):
            if same := now.pop(before.key, None):
                kept.append(before if same is before else _as_kept(before, same))
            else:
                gone.append(before)
        new = list(now.values())
        nearby = shapely.STRtree([shape.geometry for shape in new])
        removed, accepted = [], []
        for before in gone:
            close = (new[i] for i in nearby.query(before.geometry.buffer(_SAME_PX)))
            same = next((s for s in close if s.key in now and _is_unchanged(before, s)), None)
            if same is None:
                removed.append(before)
                continue
            kept.append(before.with_details(note=now.pop(same.key).note))
            if same.group != before.group:
                accepted.append(Shape(before.geometry.representative_point(), REVIEWED))
        added = (shape.with_details(made=self.made) for shape in (*now.values(), *accepted))
        return Edits(tuple(kept), tuple(added), (*removed, *self.deleted))


def _as_kept(before: Shape, now: Shape) -> Shape:
    """A typed label may look like one of ours, which `from_element` takes for no note."""
    label = ((now.element or {}).get("label") or {}).get("value")
    note = before.note if label == before.note else now.note
    return before.with_details(note=note, element=now.element)


def _is_unchanged(before: Shape, now: Shape) -> bool:
    """Moving an object to the group `reviewed` accepts it. It does not make an empty region."""
    same_class = now.group == before.group or (before.is_object and now.group == REVIEWED)
    return same_class and before.geometry.hausdorff_distance(now.geometry) <= _SAME_PX
