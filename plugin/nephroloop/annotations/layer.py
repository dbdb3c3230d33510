"""Shapes, and the layers that hold them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from shapely import MultiPolygon, Point, Polygon

from nephroloop.annotations.vocabulary import MARKS, classes_of, layer_name, layer_of


@dataclass(frozen=True)
class Shape:
    """One object, or one `reviewed` or `ignore` mark."""

    geometry: Polygon | Point
    """Valid, and in full-resolution pixels. Only a `reviewed` mark is ever a point."""
    group: str
    area_um2: float | None = None
    confidence: float | None = None
    """The model's mean probability for `group` inside the shape."""
    undecided: bool = False
    """No class won the vote, so `group` is only the layer's first class."""


@dataclass(frozen=True)
class Origin:
    """What makes a layer a proposal: the model that drew it, and where it looked."""

    model_id: str
    model_name: str
    classes: tuple[str, ...]
    region: Polygon | MultiPolygon | None = None


@dataclass(frozen=True)
class Layer:
    name: str
    shapes: tuple[Shape, ...]
    origin: Origin | None = None

    @property
    def objects(self) -> tuple[Shape, ...]:
        """The shapes that are not marks."""
        return tuple(shape for shape in self.shapes if shape.group not in MARKS)

    def of(self, *groups: str) -> tuple[Shape, ...]:
        return tuple(shape for shape in self.shapes if shape.group in groups)


def sort_into_layers(annotations: Iterable[Layer]) -> list[Layer]:
    """Regroup shapes by the layer that their class belongs to, however a file grouped them.

    A class that we do not know stays in its annotation's layer, which is named "" where the format
    has no names. Marks go to the layers that their annotation holds, or else to every layer.
    """
    layers: dict[str, Layer] = {}
    loose_marks: list[Shape] = []
    for annotation in annotations:
        own = layer_name(annotation.name)
        parts: dict[str, list[Shape]] = {own: []} if annotation.origin or classes_of(own) else {}
        for shape in annotation.objects:
            parts.setdefault(layer_of(shape.group) or own, []).append(shape)
        if not parts:
            loose_marks += annotation.of(*MARKS)
        for name, shapes in parts.items():
            before = layers.get(name, Layer(name, ()))
            merged = (*before.shapes, *shapes, *annotation.of(*MARKS))
            layers[name] = Layer(name, merged, before.origin or annotation.origin)
    return [replace(layer, shapes=(*layer.shapes, *loose_marks)) for layer in layers.values()]
