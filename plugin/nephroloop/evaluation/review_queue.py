"""The review queue: what is most worth a person's look, of all that nobody has checked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import shapely
from shapely import Point, Polygon

from nephroloop.annotations.classes import MARKS, REVIEWED
from nephroloop.annotations.corrections.precedence import yield_to_corrections
from nephroloop.annotations.layer import Layer, Provenance, Shape, union_of

Owner = TypeVar("Owner")
_CONTEXT_UM = 250
_REGION_UM = 1000


@dataclass(frozen=True)
class QueueEntry:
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


def review_queue(layers: Iterable[Layer]) -> list[QueueEntry]:
    """One slide's unreviewed objects and likely misses, the most uncertain first."""
    entries = [entry for layer in layers for entry in _entries(layer)]
    return sorted(entries, key=lambda entry: -entry.score)


def region_queue(layers: Iterable[Layer]) -> list[QueueEntry]:
    """The squares that hold the most uncertainty. Reviewing one also labels its background."""
    regions = []
    for layer in layers:
        inside = defaultdict(list)
        for entry in _entries(layer):
            assert layer.origin
            inside[square_at(entry.shape.geometry.centroid, layer.origin)].append(entry.score)
        for square, scores in inside.items():
            reason = f"region with {len(scores)} to check"
            regions.append(
                QueueEntry("region", layer.name, Shape(square, REVIEWED), sum(scores), reason)
            )
    return sorted(regions, key=lambda region: -region.score)


def across_slides(queues: Mapping[Owner, Sequence[QueueEntry]]) -> list[tuple[Owner, QueueEntry]]:
    """Several slides' queues as one."""
    entries = [(owner, entry) for owner, queue in queues.items() for entry in queue]
    return sorted(entries, key=lambda pair: -pair[1].score)


def square_at(point: Point, origin: Provenance) -> Polygon:
    """The cell that holds a point, in an even grid of about a millimetre over the slide."""
    corners = []
    for at, size in zip((point.x, point.y), origin.slide_size, strict=True):
        side = size / max(1, round(size * origin.um_per_px / _REGION_UM))
        corners.append((at // side * side, (at // side + 1) * side))
    (left, right), (top, bottom) = corners
    return shapely.box(left, top, right, bottom)


def _entries(layer: Layer) -> list[QueueEntry]:
    if layer.origin is None or (layer.history and layer.history.reviewed):
        return []
    marks = layer.of(*MARKS)
    points = union_of(mark for mark in marks if isinstance(mark.geometry, Point))
    regions = union_of(mark for mark in marks if mark.geometry.area)
    entries = []
    for shape in layer.objects:
        outline, confidence = shape.geometry, shape.confidence
        if confidence is None or points.intersects(outline) or regions.intersects(outline.centroid):
            continue
        certainty = "its kind is undecided" if shape.undecided else f"{confidence:.0%} sure"
        score = 1 if shape.undecided else 1 - confidence
        entries.append(
            QueueEntry("object", layer.name, shape, score, f"{shape.group}, {certainty}")
        )
    rejected = layer.history.rejected if layer.history else ()
    closed = [shape.geometry for shape in (*marks, *rejected)]
    for miss in yield_to_corrections(layer.likely_misses, layer.origin, layer.objects, closed):
        reason = f"{miss.group}, possibly missed"
        entries.append(QueueEntry("miss", layer.name, miss, miss.confidence or 0, reason))
    return entries
