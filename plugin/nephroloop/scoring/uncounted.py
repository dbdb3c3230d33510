"""Shapes that a layer's figures leave out or may count wrongly. Each makes them provisional."""

from collections import Counter
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import shapely
from cachetools import cached

from nephroloop.annotations.class_map import ClassMap, how_to_map
from nephroloop.annotations.classes import (
    COMPONENTS,
    GLOMERULI,
    GLOMERULUS,
    IMPORTED,
    NO_CLASS,
    REVIEWED,
    SCLEROTIC,
    base_class,
    class_name,
    classes_of,
    is_a,
    is_unmapped,
    layer_of,
)
from nephroloop.annotations.counting import glomeruli_of, not_ignored
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.plurals import counted
from nephroloop.scoring.annotated_slide import AnnotatedSlide

_SPECK_UM2, _LARGEST_GLOMERULUS_UM2 = 100, 500_000
# Two parts of this size, this far apart, are hardly the halves of one torn glomerulus.
_WHOLE_PART_UM2, _APART_UM = 1500, 50
_MOSTLY_SCLEROSIS = 0.9
_MOST_NAMES = 5


def caveat_of(annotated: AnnotatedSlide, name: str) -> str:
    """Why shapes make the figures of one of our layers provisional, or "" if none does."""
    layer = annotated.trust[name].layer
    reasons = [*_unmapped(annotated, layer), *_not_outlines(layer), *_relabelled(layer)]
    if layer.history and layer.history.rivals:
        reasons.append(
            f"two people outlined the same places, in {' and '.join(layer.history.rivals)}. Delete "
            f"one or, if they are ratings, name each '{name} by' its rater"
        )
    if name == GLOMERULI:
        reasons += [*_odd_glomeruli(annotated, layer), *_odd_components(annotated)]
    return "; ".join(reasons)


def caveat_of_layers(annotated: AnnotatedSlide, *names: str) -> str:
    """Why a figure that rests on all the outlines of those layers is provisional, or ""."""
    for name in names:
        trust = annotated.trust[name]
        groups = {base_class(shape.group) for shape in trust.layer.objects} or classes_of(name)[:1]
        if caveat := caveat_of(annotated, name) or trust.caveat(*groups):
            return caveat
    return ""


def flags_of(annotated: AnnotatedSlide) -> list[str]:
    """The names that hold back grades, and how to map them."""
    shapes = [shape for layer in annotated.layers for shape in _unmapped_in(layer)]
    flags = [f"Unmapped classes: {_names(shapes)}. {how_to_map(shapes[0].group)}"] if shapes else []
    return flags + _odd_components(annotated)


def _unmapped_in(layer: Layer) -> list[Shape]:
    """A model's layer of a lab's own is about something else, as is a sketch with no class."""
    is_ours = bool(classes_of(layer.name))
    names = {name for name in layer.groups if is_unmapped(name) and (is_ours or not layer.origin)}
    if not is_ours and layer.name not in ("", IMPORTED):
        names -= set(NO_CLASS)
    if not names:
        return []
    return [s for s in layer.shapes if s.group in names and (s.has_area or s.group not in NO_CLASS)]


def _unmapped(annotated: AnnotatedSlide, layer: Layer) -> Iterator[str]:
    """A name in another of our layers is about that layer. One in no layer may be about any."""
    layers = [m for m in annotated.layers if m is layer or not classes_of(m.name)]
    shapes = [shape for own in layers for shape in _unmapped_in(own)]
    if shapes := shapes + [shape for shape in layer.misplaced if shape.group not in NO_CLASS]:
        yield f"it leaves out {counted(len(shapes), 'shape')} ({_names(shapes)}){_place(shapes)}"


def _not_outlines(layer: Layer) -> Iterator[str]:
    """People count with dots, and forget to close an outline."""
    flat = [s for s in layer.shapes if not s.has_area and layer_of(s.group) == layer.name]
    tree = shapely.STRtree([shape.geometry for shape in layer.objects] if flat else [])
    alone = [
        shape
        for shape in flat
        if not any(
            is_a(layer.objects[index].group, shape.group)
            for index in tree.query(shape.geometry, "intersects")
        )
    ]
    if alone:
        yield (
            f"it leaves out {counted(len(alone), 'shape')} with no area ({_names(alone)})"
            f"{_place(alone)}. Outline or delete each"
        )


def _relabelled(layer: Layer) -> Iterator[str]:
    """Some people class every glomerulus alike, and type "sclerotic" as its name."""

    def names_a_kind(shape: Shape) -> bool:
        named = ClassMap().class_of(class_name(f"{shape.group}: {shape.note}"))
        return layer_of(named) == layer.name and not is_a(shape.group, named)

    if shapes := [shape for shape in layer.objects if shape.note and names_a_kind(shape)]:
        first = shapes[0]
        yield (
            f"a shape of the class {first.group!r} is labelled {first.note!r}{_place(shapes)}. "
            "Change its class or its label"
        )


def _odd_glomeruli(annotated: AnnotatedSlide, layer: Layer) -> Iterator[str]:
    """Each of these is counted as it was drawn, but was probably not meant so."""
    um = annotated.slide.um_per_px
    outlines = sum(is_a(shape.group, GLOMERULUS) for shape in not_ignored(layer))
    if nested := outlines - len(glomeruli_of(layer)):
        yield f"the count leaves out {counted(nested, 'outline')} inside others"

    def is_several(shape: Shape) -> bool:
        parts = shapely.get_parts(shape.geometry)
        parts = parts[shapely.area(parts) * um**2 >= _WHOLE_PART_UM2]
        grown = shapely.union_all(shapely.buffer(parts, _APART_UM / 2 / um))
        return shapely.get_num_geometries(grown) > 1

    drawn = np.array([shape for shape in annotated.glomeruli if not shape.by_model], object)
    geometries = [shape.geometry for shape in drawn]
    areas = shapely.area(geometries) * um**2
    shapely.prepare(annotated.tissue)
    for what, shapes in {
        f"of under {_SPECK_UM2} µm²": drawn[areas < _SPECK_UM2],
        "of over 0.5 mm²": drawn[areas > _LARGEST_GLOMERULUS_UM2],
        "on bare glass": drawn[shapely.disjoint(annotated.tissue, geometries)],
        "in parts that lie far apart": list(
            filter(is_several, drawn[shapely.get_num_geometries(geometries) > 1])
        ),
    }.items():
        if len(shapes):
            yield f"it counts {counted(len(shapes), 'glomerulus')} {what}{_place(list(shapes))}"


@cached(WeakKeyDictionary(), key=lambda annotated: annotated)
def _odd_components(annotated: AnnotatedSlide) -> list[str]:
    """A lab may use the name of a component, such as "sclerosis", for a whole glomerulus."""
    layer, components = annotated.layer(GLOMERULI), annotated.layer(COMPONENTS)
    if not (layer and components):
        return []
    drawn = [shape for shape in not_ignored(components) if not shape.by_model]
    drawn = annotated.in_region([shape for shape in drawn if layer_of(shape.group)])
    hosts = [shape for shape in layer.shapes if shape.has_area and shape.group != REVIEWED]
    tree = shapely.STRtree([shape.geometry for shape in hosts])
    odd = []
    for shape in drawn:
        near = [hosts[index] for index in tree.query(shape.geometry, "intersects")]
        shared = [(shape.geometry & host.geometry).area for host in near]
        covers = is_a(shape.group, "sclerosis") and any(
            host.is_object and not is_a(host.group, SCLEROTIC)
            and area > _MOSTLY_SCLEROSIS * host.geometry.area
            for host, area in zip(near, shared, strict=True)
        )  # fmt: skip
        odd += [shape] * (covers or sum(shared) < shape.geometry.area / 2)
    if not odd:
        return []
    example = SCLEROTIC if is_a(odd[0].group, "sclerosis") else GLOMERULUS
    return [
        f"{counted(len(odd), 'shape')} of {COMPONENTS} ({_names(odd)}) may be whole glomeruli"
        f"{_place(odd)}. {how_to_map(odd[0].group, example)}"
    ]


def _names(shapes: Sequence[Shape]) -> str:
    counts = Counter("no class" if s.group in NO_CLASS else s.group for s in shapes)
    names = sorted(name for name, _ in counts.most_common(_MOST_NAMES))
    return ", ".join(names) + f" and {len(counts) - len(names)} more" * (len(counts) > len(names))


def _place(shapes: Sequence[Shape]) -> str:
    x, y = shapes[0].geometry.representative_point().coords[0]
    return f", {'the first ' * (len(shapes) > 1)}at {x:.0f}, {y:.0f}"
