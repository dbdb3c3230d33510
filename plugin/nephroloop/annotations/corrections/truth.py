"""Truth: what a person vouched for in one layer of one slide. All the rest is unknown."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely
from shapely import Geometry, Point, Polygon

from nephroloop.annotations.class_map import how_to_map
from nephroloop.annotations.classes import (
    ARTERIAL_COMPONENTS,
    ARTERIES,
    ARTERIOLE,
    COMPONENTS,
    CORTEX,
    GLOMERULI,
    IFTA,
    IGNORE,
    INTIMA,
    LUMEN,
    NORMAL_TUBULES,
    OTHER,
    REVIEWED,
    TUBULES,
    classes_of,
    is_a,
    lineage,
    name_key,
)
from nephroloop.annotations.corrections.precedence import is_lumen_in
from nephroloop.annotations.geometry import polygons_in, rasterise, solid
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)

MAX_CLASSES = 14
ANY_CLASS = "?"
"""The group of an object whose class is not known."""
# To draw or accept an outline also says that the object ends there.
_MARGIN_UM = 25
# People outline tubules and crescents without looking for their kinds. The gallery offers every
# class of glomerulus and of vessel.
_OUTLINED_WITHOUT_KINDS = TUBULES, COMPONENTS
_MAIN_CLASS = {
    CORTEX: "cortex",
    TUBULES: "tubule",
    COMPONENTS: "tuft",
    ARTERIES: ARTERIOLE,
    ARTERIAL_COMPONENTS: INTIMA,
}


@dataclass(frozen=True)
class Truth:
    objects: tuple[Shape, ...]
    known: Geometry
    """Where `objects` is the whole truth, in full-resolution pixels."""
    complete_for: frozenset[str] | None = None
    """The classes that every object is outlined for. None means all of them."""
    reviewed: Geometry = field(default_factory=Polygon)
    """The part of `known` that was looked over whole, and not just where something was wrong."""
    corrections: tuple[Geometry, ...] = ()
    """Where each object was added, deleted, reshaped or reclassified."""
    suspected: tuple[Shape, ...] = ()
    """The likely misses of the model whose proposal this was."""
    shown: frozenset[str] | None = None
    """The classes that the person had to choose from. None means all of them."""

    def is_complete_for(self, group: str) -> bool:
        return self.complete_for is None or group in self.complete_for

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree([shape.geometry for shape in self.objects])

    def has_objects_in(self, area: Geometry) -> bool:
        return len(self._tree.query(area, "intersects")) > 0

    def shrunk(self, distance_px: float) -> "Truth":
        """With each object drawn in, so that neighbours never touch."""
        outlines = shapely.buffer([shape.geometry for shape in self.objects], -distance_px)
        pairs = zip(self.objects, outlines, strict=True)
        return replace(self, objects=tuple(replace(s, geometry=g) for s, g in pairs if g.area))

    def within(self, area: Geometry) -> "Truth":
        known = solid(self.known & area)
        shapely.prepare(known)
        return replace(
            self,
            objects=tuple(shape for shape in self.objects if known.intersects(shape.geometry)),
            known=known,
            reviewed=solid(self.reviewed & area),
            corrections=tuple(
                c for c in self.corrections if known.intersects(c.representative_point())
            ),
        )

    def possible_classes(self, classes: Sequence[str], box: Box, step: float) -> np.ndarray:
        """uint16 (height, width): what each pixel of `box`, `step` wide, may be.

        Bit 0 is background and bit i is `classes[i - 1]`. Where nothing is known all bits are set.
        """
        unlabelled = 1 + sum(2 << i for i, c in enumerate(classes) if not self.is_complete_for(c))
        bits = np.full((box.height, box.width), unlabelled, np.uint16)
        anything = all_bits(len(classes))
        values = {
            label: sum(2 << i for i, name in enumerate(classes) if self._may_be(label, name))
            for label in classes
        } | {ANY_CLASS: anything - 1}
        outline = shapely.box(*(edge * step for edge in box))
        inside = (self.objects[i] for i in sorted(self._tree.query(outline)))
        # A person's shape is painted over a model's.
        for shape in sorted(inside, key=lambda shape: not shape.by_model):
            near = Box(*(int(edge / step) for edge in shape.geometry.bounds)).grown(1).clipped(box)
            if not near.is_empty:
                value = values.get(shape.group, anything)
                bits[near.within(box)][rasterise([shape.geometry], near, step)] = value
        if not self.known.contains(outline):
            bits[~rasterise(shapely.get_parts(self.known), box, step)] = anything
        return bits

    def _may_be(self, label: str, group: str) -> bool:
        """Whether an object labelled `label` may be a `group`, which is then a kind of it.

        A label rules out only the kinds that the person could have chosen instead.
        """
        if not is_a(group, label):
            return False
        finer = lineage(group)[: lineage(group).index(label)]
        is_ruled_out = bool(finer) if self.shown is None else not self.shown.isdisjoint(finer)
        return group in NORMAL_TUBULES or not is_ruled_out


def all_bits(class_count: int) -> int:
    """The value of a pixel that may be background or any class."""
    return (2 << class_count) - 1


def truth_of(layer: Layer, slide: Slide) -> Truth | None:
    """The corrections, and all inside reviewed regions. None if nothing is known.

    Plain labels are reviewed all over, unless they have `reviewed` shapes.
    """
    history, extent = layer.history, shapely.box(0, 0, slide.width, slide.height)
    objects = [shape for shape in layer.objects if not layer.is_misplaced(shape)]
    if layer.of(INTIMA):
        objects = [_less_lumens(shape, layer.of(LUMEN)) for shape in objects]
    marks = [mark.geometry for mark in layer.of(REVIEWED)]
    regions = shapely.union_all([Polygon(), *(mark for mark in marks if mark.area)])
    reviewed = extent if layer.is_reviewed_all_over else regions
    points = shapely.MultiPoint([mark for mark in marks if isinstance(mark, Point)])

    shapely.prepare(points)
    drawn = [shape for shape in objects if history and not shape.by_model]
    others = [shape for shape in objects if not history or shape.by_model]
    accepted = [shape for shape in others if points.intersects(shape.geometry)]
    rejected = history.rejected if history else ()
    changed, outlined = union_of((*drawn, *rejected)), union_of((*drawn, *accepted))
    if layer.origin and not layer.origin.countable:
        changed = _changed_part(drawn, rejected)
        outlined = solid(outlined & changed) | union_of(accepted)
    around = outlined.buffer(_MARGIN_UM / slide.um_per_px) | changed
    shapely.prepare(around)
    unchecked = union_of(s for s in others if around.intersects(s.geometry))
    known = reviewed | outlined | (around - unchecked)
    left_out = union_of(s for s in (*layer.of(IGNORE), *layer.misplaced) if s.geometry.area)

    corrections = tuple(polygons_in(changed))
    if classes_of(layer.name):
        objects = [shape for shape in objects if not is_a(shape.group, OTHER)]
    shown = frozenset(s.group for s in objects).union(layer.origin.classes if layer.origin else ())
    complete_for = _classes_looked_for(layer, shown)
    truth = Truth(tuple(objects), known, complete_for, reviewed, corrections, layer.likely_misses)
    if layer.name in _OUTLINED_WITHOUT_KINDS:
        truth = replace(truth, shown=shown)
    truth = truth.within(extent - left_out)
    return truth if truth.known.area else None


def _less_lumens(shape: Shape, lumens: Sequence[Shape]) -> Shape:
    inside = union_of(lumen for lumen in lumens if is_lumen_in(lumen, shape))
    return replace(shape, geometry=solid(shape.geometry - inside)) if inside else shape


def _classes_looked_for(layer: Layer, shown: frozenset[str]) -> frozenset[str] | None:
    """A review vouches only for the classes that were shown or drawn, and their relatives.

    So someone who outlines arteries has not said that the arterioles between them are background.
    """
    roots = {lineage(group)[-1] for group in shown}
    is_plain = not layer.history and _MAIN_CLASS.get(layer.name) in (*roots, None)
    if layer.name in (GLOMERULI, IFTA) or is_plain or not (layer.history or shown):
        return None
    return shown | {c for c in classes_of(layer.name) if lineage(c)[-1] in roots}


def _changed_part(drawn: Sequence[Shape], rejected: Sequence[Shape]) -> Geometry:
    """To move one edge of a cortex a centimetre long is not to vouch for all of it."""
    changes = [
        union_of(s for s in drawn if s.group == group)
        ^ union_of(s for s in rejected if s.group == group and s.by_model)
        for group in {shape.group for shape in (*drawn, *rejected)}
    ]
    # The viewer may round the points that were not moved.
    return solid(shapely.union_all([Polygon(), *changes]).buffer(-1).buffer(1))


def has_truth(layer: Layer) -> bool:
    """Whether a layer of the archive is worth opening its slide for."""
    history = layer.history
    manual = any(
        not (s.by_model or s.group == IGNORE or layer.is_misplaced(s)) for s in layer.shapes
    )
    return manual or bool(history and (history.rejected or history.reviewed))


def pick_layer(
    source: str, layers: Sequence[Layer], name: str, complete_for: Sequence[str] = ()
) -> Layer | None:
    """The layer `name` of a label file. Shapes that may be its objects by another name are ignored.

    The classes of `complete_for` join the layer, and make the file hold it even if it is empty.
    """
    layer = next((layer for layer in layers if name_key(layer.name) == name_key(name)), None)
    if layer is None:
        if not complete_for:
            return None
        layer = Layer(name, tuple(s for other in layers for s in other.of(REVIEWED, IGNORE)))
    loose = [s for o in layers if o is not layer and not classes_of(o.name) for s in o.objects]
    claimed = [shape for shape in loose if shape.group in complete_for]
    foreign = [s for s in loose if s.group not in complete_for and not is_a(s.group, OTHER)]
    unknown = foreign + [s for s in layer.objects if layer.is_misplaced(s) and not layer.history]
    if unknown:
        names = ", ".join(sorted({shape.group or "no class" for shape in unknown}))
        cure = how_to_map(unknown[0].group)
        logger.warning(
            "%s: %d shapes (%s) are left unknown. %s.", source, len(unknown), names, cure
        )
    ignored = (replace(shape, group=IGNORE) for shape in foreign)
    return replace(layer, shapes=(*layer.shapes, *claimed, *ignored))
