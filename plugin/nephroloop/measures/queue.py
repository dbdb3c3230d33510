"""The review queue: what is most worth a person's look, of all that nobody has checked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import shapely
from shapely import Point, Polygon

from nephroloop.annotations.layer import Layer, Origin, Shape, union_of
from nephroloop.annotations.precedence import give_way
from nephroloop.annotations.vocabulary import MARKS, REVIEWED

Owner = TypeVar("Owner")
_CONTEXT_UM = 250
_REGION_UM = 1000


@dataclass(frozen=True)
class Doubt:
    kind: Literal["object", "miss", "region"]
    layer: str
    shape: Shape
    score: float
    """About the chance that it needs correcting. For a region, the sum over what is in it."""
    reason: str

    def view(self, um_per_px: float) -> tuple[float, ...]:
        """Bounds for the viewer, with room to see what is around it."""
        context = 0 if self.kind == "region" else _CONTEXT_UM / um_per_px
        return self.shape.geometry.envelope.buffer(context).bounds


def review_queue(layers: Iterable[Layer]) -> list[Doubt]:
    """One slide's unreviewed objects and likely misses, the most doubtful first."""
    doubts = [doubt for layer in layers for doubt in _doubts(layer)]
    return sorted(doubts, key=lambda doubt: -doubt.score)


def region_queue(layers: Iterable[Layer]) -> list[Doubt]:
    """The squares that hold the most doubt. Reviewing one whole also teaches what is background."""
    regions = []
    for layer in layers:
        inside = defaultdict(list)
        for doubt in _doubts(layer):
            assert layer.origin
            inside[square_at(doubt.shape.geometry.centroid, layer.origin)].append(doubt.score)
        for square, scores in inside.items():
            reason = f"region with {len(scores)} to check"
            regions.append(
                Doubt("region", layer.name, Shape(square, REVIEWED), sum(scores), reason)
            )
    return sorted(regions, key=lambda region: -region.score)


def across_slides(queues: Mapping[Owner, Sequence[Doubt]]) -> list[tuple[Owner, Doubt]]:
    """Several slides' queues as one. A slide's later regions wait, since variety teaches more."""
    ranked = [
        (doubt.score / (place if doubt.kind == "region" else 1), owner, doubt)
        for owner, queue in queues.items()
        for place, doubt in enumerate(queue, 1)
    ]
    return [(owner, doubt) for _, owner, doubt in sorted(ranked, key=lambda row: -row[0])]


def square_at(point: Point, origin: Origin) -> Polygon:
    """The cell that holds a point, in an even grid of about a millimetre over the slide."""
    corners = []
    for at, size in zip((point.x, point.y), origin.slide_size, strict=True):
        side = size / max(1, round(size * origin.um_per_px / _REGION_UM))
        corners.append((at // side * side, (at // side + 1) * side))
    (left, right), (top, bottom) = corners
    return shapely.box(left, top, right, bottom)


def _doubts(layer: Layer) -> list[Doubt]:
    if layer.origin is None or (layer.history and layer.history.reviewed):
        return []
    marks = layer.of(*MARKS)
    points = union_of(mark for mark in marks if isinstance(mark.geometry, Point))
    regions = union_of(mark for mark in marks if mark.geometry.area)
    doubts = []
    for shape in layer.objects:
        outline, confidence = shape.geometry, shape.confidence
        if confidence is None or points.intersects(outline) or regions.intersects(outline.centroid):
            continue
        sureness = "its kind is undecided" if shape.undecided else f"{confidence:.0%} sure"
        score = 1 if shape.undecided else 1 - confidence
        doubts.append(Doubt("object", layer.name, shape, score, f"{shape.group}, {sureness}"))
    rejected = layer.history.rejected if layer.history else ()
    closed = [shape.geometry for shape in (*marks, *rejected)]
    for miss in give_way(layer.likely_misses, layer.origin, layer.objects, closed):
        reason = f"{miss.group}, possibly missed"
        doubts.append(Doubt("miss", layer.name, miss, miss.confidence or 0, reason))
    return doubts
