"""Shapes, and the layers that hold them."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import shapely
from shapely import Geometry, MultiPolygon, Polygon

from nephroloop.annotations.classes import (
    ARTERIES,
    COUNTABLE_LAYERS,
    INFLAMMATION,
    MARKS,
    NO_CLASS,
    REVIEWED,
    TUBULES,
    base_class,
    classes_of,
    layer_name,
    layer_of,
    may_hold,
)
from nephroloop.annotations.views import LayerViews
from nephroloop.slides.source import SlideSource

_AREAS = Polygon, MultiPolygon
_IN_KEY = frozenset(("geometry", "group", "drawn_as"))


@dataclass(frozen=True)
class Shape:
    """One outlined object, or one `reviewed` or `ignore` mark."""

    geometry: Geometry
    """A valid shapely polygon, in full-resolution pixels. A shape that a person drew may have
    several parts, or be a point or a line.
    """
    group: str
    """Its class, such as "sclerotic glomerulus"."""
    area_um2: float | None = None
    """Its area in µm², if that is known."""
    confidence: float | None = None
    """The model's mean probability of that class inside the shape. None if a person drew it."""
    undecided: bool = False
    """True if no class had a majority of its pixels. `group` is then the layer's first class."""
    note: str = ""
    """A label that a person typed."""
    made: str = ""
    """Who drew it and when, where the archive said so."""
    element: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    """The viewer's own form of a person's shape, so that a circle is carried on as a circle."""
    measures: Mapping[str, float] | None = field(default=None, compare=False, repr=False)
    """What Measure found, for the viewer's plots."""
    by_model: bool = field(default=False, kw_only=True)
    """True if a model drew it and nobody has changed it."""
    description: str = field(default="", kw_only=True)
    """A longer note, from a label file."""
    drawn_as: str | None = field(default=None, kw_only=True)
    """The lab's own name, if a class map gave it `group`. It is stored under that name."""
    presence: float | None = field(default=None, kw_only=True, compare=False, repr=False)
    """An instance's mean probability of any class, which the threshold applies to. Not stored."""

    def __post_init__(self) -> None:
        if self.confidence is not None and not self.by_model:
            raise ValueError("only a model's shape has a confidence")

    def __repr__(self) -> str:
        place = "".join(
            f" at {x:.0f}, {y:.0f}" for x, y in shapely.get_coordinates(self.geometry.centroid)
        )
        area = "" if self.area_um2 is None else f", {self.area_um2:,.0f} µm²"
        confidence = "" if self.confidence is None else f", confidence {self.confidence:.2f}"
        return f"<Shape {self.group}{place}{area}{confidence}>"

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return self.geometry.__geo_interface__

    @property
    def shows_its_measures(self) -> bool:
        if not self.measures:
            return True
        return self.measures.items() <= ((self.element or {}).get("user") or {}).items()

    @property
    def by_panel(self) -> bool:
        """The panel made this mark, as she swept the tissue or accepted an outline."""
        return bool(self.element and (self.element.get("user") or {}).get("panel"))

    @property
    def stored_group(self) -> str:
        return self.group if self.drawn_as is None else self.drawn_as

    @property
    def has_area(self) -> bool:
        return isinstance(self.geometry, _AREAS)

    @property
    def is_object(self) -> bool:
        return self.group not in MARKS and self.has_area

    def with_details(self, **details: Any) -> "Shape":
        """As `dataclasses.replace`, for fields that leave its class and outline as they are.

        It is five times as fast, and the copy keeps the key.
        """
        assert _IN_KEY.isdisjoint(details)
        copy = object.__new__(Shape)
        vars(copy).update(vars(self), **details)
        copy.__post_init__()
        return copy

    @cached_property
    def key(self) -> str:
        """The same for the same class and outline, in whichever annotation."""
        return vars(keyed([self])[0])["key"]


def keyed(shapes: Iterable[Shape]) -> list[Shape]:
    """The same shapes. Their keys are worked out at once, in a tenth of the time."""
    shapes = list(shapes)
    new = [shape for shape in shapes if "key" not in vars(shape)]
    outlines = shapely.transform([s.geometry for s in new], lambda points: points.round(2) + 0.0)
    for shape, outline in zip(new, shapely.to_wkb(shapely.normalize(outlines)), strict=True):
        vars(shape)["key"] = hashlib.sha256(shape.stored_group.encode() + outline).hexdigest()[:16]
    return shapes


@dataclass(frozen=True)
class Provenance:
    """What makes a layer a proposal: the model that drew it, and what it looked at."""

    model_id: str
    model_name: str
    classes: tuple[str, ...]
    region: Geometry | None = None
    um_per_px: float = 1.0
    slide_size: tuple[int, int] = (0, 0)
    countable: bool = True
    """Its shapes are instances, such as glomeruli, and not regions, such as fibrosis."""
    scope: Geometry | None = None
    """Roughly, the part of another layer that it was found in, such as the cortex."""
    trusted: tuple[str, ...] = ()
    """The classes that the model has proved itself on, in this lab."""
    unfamiliar: tuple[str, ...] = ()
    """How the slide is unlike those that the model learned from, or what else is amiss."""
    model_labelled: bool = False
    """The model learned in part from outlines that no pathologist has checked."""
    unassessable_stains: tuple[str, ...] = ()
    """The stains in which the layer gives no figure until it is reviewed."""


@dataclass(frozen=True)
class MergedEdits:
    """The keys of what had been added to and removed from an annotation when it was last read."""

    added: frozenset[str] = frozenset()
    removed: frozenset[str] = frozenset()


@dataclass(frozen=True)
class History:
    """What a layer that people correct has beside its shapes."""

    round: int = 0
    """How many proposals there have been."""
    rejected: tuple[Shape, ...] = ()
    """Objects that a person deleted, reshaped or reclassified, as they were before."""
    seen: Mapping[str, MergedEdits] = field(default_factory=dict)
    """For each annotation that this layer was read from, the edits that it already holds."""
    reviewed: str = ""
    """Who reviewed the layer on the whole slide, and when."""
    shown_in: tuple[str, ...] = ()
    """The annotations that show it in the viewer: the latest round, and any manual ones."""
    is_shown: bool = False
    """The latest round holds it all, with nothing still to be taken in from another annotation."""
    has_late_edits: bool = False
    """An older round was edited after the latest was made, so the latest does not show it all."""
    rivals: tuple[str, ...] = ()
    """The names of manual annotations in which different people outlined the same places."""


@dataclass(frozen=True)
class Layer(LayerViews):
    """One kind of outline on one slide, such as Glomeruli.

    `len(layer)` counts its objects, and `for shape in layer` goes through them. Like `Layers`, it
    also has `slide`, `__geo_interface__`, `to_dataframe` and `plot`.
    """

    name: str
    """Such as "Glomeruli" or "IFTA"."""
    shapes: tuple[Shape, ...]
    origin: Provenance | None = None
    history: History | None = None
    """None for plain labels, which are taken as reviewed all over."""
    likely_misses: tuple[Shape, ...] = ()
    """Places that the model suspected, but not enough to propose."""
    source: SlideSource | None = field(default=None, compare=False, kw_only=True)

    def __len__(self) -> int:
        return len(self.objects)

    def __iter__(self) -> Iterator[Shape]:
        return iter(self.objects)

    def __bool__(self) -> bool:
        """An empty layer still says something: that it was looked for."""
        return True

    def __repr__(self) -> str:
        return f"<Layer {self.name}: {self._in_words()}>"

    def _layers(self) -> Sequence["Layer"]:
        return (self,)

    @cached_property
    def objects(self) -> tuple[Shape, ...]:
        """The shapes that outline something, without `reviewed` and `ignore` marks."""
        return tuple(shape for shape in self.shapes if shape.is_object)

    @cached_property
    def groups(self) -> frozenset[str]:
        return frozenset(shape.group for shape in self.shapes)

    @cached_property
    def misplaced(self) -> tuple[Shape, ...]:
        """The objects with no class, or with another layer's."""
        groups = set(filter(self._is_foreign, self.groups))
        return tuple(shape for shape in self.objects if shape.group in groups) if groups else ()

    @property
    def is_known(self) -> bool:
        """A model proposed it, or it has one of our layers' names. A heat map is only a picture."""
        return bool(self.origin or classes_of(self.name)) and self.name != INFLAMMATION

    @property
    def awaits_review(self) -> bool:
        """Only its corrections and `reviewed` shapes are vouched for. Every export says so."""
        return self.history is not None and not self.history.reviewed

    @property
    def is_reviewed_all_over(self) -> bool:
        """Plain labels are, unless they have `reviewed` shapes."""
        return bool(self.history.reviewed) if self.history else not self.of(REVIEWED)

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(shape.key for shape in keyed(self.shapes))

    @property
    def is_countable(self) -> bool:
        return self.origin.countable if self.origin else self.name in COUNTABLE_LAYERS

    def of(self, *groups: str) -> tuple[Shape, ...]:
        """Return the shapes of those classes, or of a lab's own kinds of them."""
        own = {name for name in self.groups if name in groups or base_class(name) in groups}
        return tuple(shape for shape in self.shapes if shape.group in own) if own else ()

    def is_misplaced(self, shape: Shape) -> bool:
        """An object with no class, or with another layer's."""
        return self._is_foreign(shape.group) and shape.is_object

    def _is_foreign(self, group: str) -> bool:
        return group in NO_CLASS or not may_hold(self.name, group)


def plain_layer(name: str, shapes: Iterable[Shape], awaits_review: bool) -> Layer:
    return Layer(name, tuple(shapes), history=History() if awaits_review else None)


def union_of(shapes: Iterable[Shape]) -> Geometry:
    geometries = [shape.geometry for shape in shapes]
    return shapely.union_all(geometries) if geometries else Polygon()


def sort_into_layers(annotations: Iterable[Layer]) -> list[Layer]:
    """Regroup plain labels by the layer that their class belongs to, however a file grouped them.

    A class that we do not know stays in its annotation's layer, which is named "" where the format
    has no names. Marks go to the layer that their annotation is named for, or else to those that it
    holds, or else to every layer.
    """
    layers: dict[str, Layer] = {}
    loose_marks: list[Shape] = []
    for annotation in annotations:
        own = layer_name(annotation.name)
        if own == TUBULES and {layer_of(g) for g in annotation.groups - set(MARKS)} == {ARTERIES}:
            own = ARTERIES  # It does not say that there are no tubules.
        parts: dict[str, list[Shape]] = {own: []} if classes_of(own) else {}
        for shape in (shape for shape in annotation.shapes if shape.group not in MARKS):
            parts.setdefault(layer_of(shape.group) or own, []).append(shape)
        if not parts:
            loose_marks += annotation.of(*MARKS)
        for name, shapes in parts.items():
            before = layers.get(name, Layer(name, ()))
            is_own = name == own or (own, name) == (TUBULES, ARTERIES)  # See `may_hold`.
            marks = annotation.of(*MARKS) if is_own or not classes_of(own) else ()
            layers[name] = plain_layer(
                name,
                (*before.shapes, *shapes, *marks),
                before.awaits_review or (annotation.awaits_review and is_own),
            )
    if loose_marks and not layers:
        return [Layer("", tuple(loose_marks))]
    return [replace(layer, shapes=(*layer.shapes, *loose_marks)) for layer in layers.values()]
