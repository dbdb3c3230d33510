"""An outline that a person drew or reshaped, and then accepted by moving it to `reviewed`.

The move erases its class, so it looks like a reviewed region with nothing in it. Taken for one, it
would teach the model that a glomerulus is background.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.classes import GLOMERULI, GLOMERULUS
from nephroloop.annotations.layer import Layer, Shape

_GLOMERULUS_UM = (30, 450)
_SAME_OUTLINE_IOU = 0.5
# Of the smallest rectangle around it. A circle fills 0.79.
_BOX_FILL = 0.93
_LEAST_SOLIDITY = 0.8
_SIZE_RATIO = 5


def as_object(
    mark: Shape, layer: Layer, removed: Sequence[Shape], under: Sequence[Shape]
) -> Shape | None:
    """The object that a `reviewed` shape was, or None if it is a reviewed region.

    `removed` are the objects gone from its annotation, and `under` those that it touches now.
    """
    outline = mark.geometry
    is_the_panels = ((mark.element or {}).get("user") or {}).get("panel")
    if is_the_panels or any(outline.intersects(s.geometry.centroid) for s in under):
        return None
    is_box = _is_box(outline)
    for before in (shape for shape in removed if shape.is_object):
        if (
            _iou(before.geometry, outline) > _SAME_OUTLINE_IOU
            and _is_box(before.geometry) >= is_box
        ):
            return replace(mark, group=before.group, element=None)
    if layer.name == GLOMERULI and not is_box and _looks_like_a_glomerulus(outline, layer):
        return replace(mark, group=GLOMERULUS, undecided=True, element=None)
    return None


def _is_box(outline: Geometry) -> bool:
    return outline.area > _BOX_FILL * shapely.oriented_envelope(outline).area


def _iou(first: Geometry, second: Geometry) -> float:
    return (first & second).area / (first | second).area if first.intersects(second) else 0


def _looks_like_a_glomerulus(outline: Geometry, layer: Layer) -> bool:
    if outline.area < _LEAST_SOLIDITY * outline.convex_hull.area:
        return False
    if origin := layer.origin:
        is_the_region = origin.region and _iou(origin.region, outline) > 0.99
        diameter_um = 2 * math.sqrt(outline.area / math.pi) * origin.um_per_px
        return not is_the_region and _GLOMERULUS_UM[0] <= diameter_um <= _GLOMERULUS_UM[1]
    # With no model there is no scale, but there may be other glomeruli to compare it with.
    areas = shapely.area([shape.geometry for shape in layer.objects])
    return bool(len(areas)) and 1 / _SIZE_RATIO < outline.area / np.median(areas) < _SIZE_RATIO
