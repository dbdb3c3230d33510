"""Ask another layer's network whether an instance is its own, as a tubule can pass for a vessel."""

import math

from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import Shape
from nephroloop.models.card import LayerCard
from nephroloop.segmentation.augmented_inference import Predict
from nephroloop.segmentation.blobs import foreground
from nephroloop.segmentation.windows import square_around
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

_WIDEST_UM = 300
_LIKELY = 0.7  # Chosen on the held-out fields. An arteriole is often half like a tubule.


def is_look_alike(shape: Shape, other: LayerCard, slide: Slide, predict: Predict) -> bool:
    """Whether the `other` layer's classes are likely, on average, inside the outline."""
    step = other.um_per_px / slide.um_per_px
    left, top, right, bottom = (edge / step for edge in shape.geometry.bounds)
    if max(right - left, bottom - top) * other.um_per_px > _WIDEST_UM:
        return False
    crop = square_around(
        Box(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))
    )
    inside = rasterise([shape.geometry], crop, step)
    anything = foreground(predict(slide.read(crop, other.um_per_px)))
    return bool(anything[inside].sum() > _LIKELY * inside.sum())
