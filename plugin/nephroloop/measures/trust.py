"""Whether a layer's figures can be relied on: a person reviewed it, or its model is proven."""

from dataclasses import dataclass

import shapely
from shapely import Geometry

from nephroloop.annotations.counting import ignored_area
from nephroloop.annotations.geometry import solid
from nephroloop.annotations.layer import Layer, union_of
from nephroloop.annotations.vocabulary import REVIEWED

UNREVIEWED = "proposed by a model and not reviewed"
_LEFT_OVER = 0.01


@dataclass(frozen=True)
class Trust:
    layer: Layer
    reviewed_share: float
    """Of where the layer applies."""
    objections: tuple[str, ...]
    """What makes even a proven model doubtful on this slide."""

    @property
    def is_reviewed(self) -> bool:
        return self.reviewed_share >= 1 - _LEFT_OVER

    def knows(self, group: str) -> bool:
        """Whether the absence of that class means anything.

        Someone who checks a model's outlines need not have looked for a class that it lacks.
        """
        origin = self.layer.origin
        return not origin or group in origin.classes or bool(self.layer.of(group))

    def doubt(self, *groups: str) -> str:
        """Why a figure from these classes is provisional, or "" if it is not."""
        if self.is_reviewed:
            return ""
        if self.objections:
            return f"not reviewed, and {' and '.join(self.objections)}"
        origin = self.layer.origin
        return "" if origin and set(groups) <= set(origin.trusted) else UNREVIEWED

    def __str__(self) -> str:
        if self.is_reviewed:
            history = self.layer.history
            return "reviewed" + (f" by {history.reviewed}" if history and history.reviewed else "")
        origin = self.layer.origin
        share = f"{self.reviewed_share:.0%} reviewed" if self.reviewed_share else "not reviewed"
        trusted = origin.trusted if origin and not self.objections else ()
        return share + (f"; its model is trusted for {', '.join(trusted)}" if trusted else "")


def trust_in(layer: Layer, applies: Geometry, flags: tuple[str, ...] = ()) -> Trust:
    """`applies` is where the layer is measured, and `flags` are about the slide as a whole."""
    marks, history, origin = layer.of(REVIEWED), layer.history, layer.origin
    if history.reviewed if history else not marks:
        return Trust(layer, 1, ())
    applies = solid(applies - ignored_area(layer))
    reviewed = solid(union_of(marks))
    share = (applies & reviewed).area / applies.area if applies.area else 0
    objections = flags + (origin.unfamiliar if origin else ())
    if origin and origin.scope is not None:
        unseen = applies - shapely.buffer(origin.scope, 100 / origin.um_per_px)
        if unseen.area > _LEFT_OVER * applies.area:
            objections += ("the cortex has grown since it was segmented",)
    return Trust(layer, share, objections)
