"""Whether a layer's figures can be relied on: a person reviewed it, or its model is proven."""

from dataclasses import dataclass

import shapely
from shapely import Geometry

from nephroloop.annotations.classes import (
    ABNORMAL_TUBULES,
    ATROPHIC_WITH_CAST,
    COMPONENTS,
    REVIEWED,
    TUBULES,
    WITH_CAST,
    is_a,
)
from nephroloop.annotations.counting import ignored_area
from nephroloop.annotations.geometry import solid
from nephroloop.annotations.layer import Layer, union_of
from nephroloop.scoring.score_builder import NOT_TRAINED

UNREVIEWED = "proposed by a model and not reviewed"
_LEFT_OVER, _OVERHANG_UM = 0.01, 100
_SOUGHT_TOGETHER = (WITH_CAST, ATROPHIC_WITH_CAST), (*ABNORMAL_TUBULES, ATROPHIC_WITH_CAST)


@dataclass(frozen=True)
class Trust:
    layer: Layer
    reviewed_share: float
    """Of where the layer applies."""
    objections: tuple[str, ...]
    """Why even a trusted model is not trusted on this slide."""

    @property
    def is_reviewed(self) -> bool:
        return self.reviewed_share >= 1 - _LEFT_OVER

    def knows(self, group: str) -> bool:
        """Whether the absence of that class means anything.

        Someone who checks a model's outlines need not have looked for a class that it lacks, nor
        someone who outlines tubules or tufts for their lesions.
        """
        layer = self.layer
        if layer.origin:
            return group in layer.origin.classes or any(is_a(own, group) for own in layer.groups)
        related = next((own for own in _SOUGHT_TOGETHER if group in own), (group,))
        return layer.name not in (TUBULES, COMPONENTS) or bool(layer.of(*related))

    def lacks(self, lesions: str) -> str:
        """Why there is no figure for a class that it does not know."""
        if self.layer.origin:
            return f"the model is {NOT_TRAINED} for {lesions}"
        return f"the outlines do not show that anyone looked for {lesions}"

    def caveat(self, *groups: str) -> str:
        """Why a figure from these classes is provisional, or "" if it is not."""
        if self.is_reviewed:
            return ""
        if self.objections:
            return f"not reviewed, and {' and '.join(self.objections)}"
        origin = self.layer.origin
        if not origin:
            return "not reviewed"
        return "" if set(groups) <= set(origin.trusted) else UNREVIEWED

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
    marks, origin = layer.of(REVIEWED), layer.origin
    if layer.is_reviewed_all_over:
        return Trust(layer, 1, ())
    if ignored := ignored_area(layer):
        applies = solid(applies - ignored)
    reviewed = solid(union_of(marks))
    share = (applies & reviewed).area / applies.area if applies.area else 0
    objections = flags + (origin.unfamiliar if origin else ())
    limits = {
        "only a region was segmented": origin and origin.region,
        "the cortex has grown since it was segmented": origin and origin.scope,
    }
    for objection, limit in limits.items():
        if origin and limit is not None:
            unseen = applies - shapely.buffer(limit, _OVERHANG_UM / origin.um_per_px)
            objections += (objection,) * (unseen.area > _LEFT_OVER * applies.area)
    return Trust(layer, share, objections)
