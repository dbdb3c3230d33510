"""Label masks: pictures whose value is 0 for background, 1 for the first class, and so on."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from nephroloop.annotations.geometry import scaled, trace
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.annotations.vocabulary import layer_of
from nephroloop.errors import LabelError


def from_mask(path: Path, classes: Sequence[str], size: tuple[int, int] | None) -> list[Layer]:
    """Read a mask of a slide `size` (width, height) large, which it may be a reduced copy of."""
    values = _read_values(path, classes)
    height, width = values.shape
    step = size[0] / width if size else 1
    if size and abs(height * step - size[1]) > step + step * height / width:
        raise LabelError(
            path,
            f"is {width} x {height}, and its slide is {size[0]} x {size[1]}. "
            "A mask must cover the whole slide, at any scale.",
        )
    shapes = []
    for value, group in enumerate(classes, 1):
        _, labels, boxes, _ = cv2.connectedComponentsWithStats((values == value).view(np.uint8))
        for label, (x, y, w, h, _) in enumerate(boxes[1:], 1):
            outlines = trace(labels[y : y + h, x : x + w] == label, x, y)
            shapes += [Shape(scaled(outline, step), group) for outline in outlines]
    return [Layer(layer_of(classes[0]) or "", tuple(shapes))]


def _read_values(path: Path, classes: Sequence[str]) -> np.ndarray:
    with Image.open(path) as image:
        values = np.asarray(image)
    order = ", ".join(f"{value} for {name}" for value, name in enumerate(classes, 1))
    cure = f"A mask's values are 0 for background, {order}."
    if values.ndim == 3:
        if values.shape[2] >= 3 and np.ptp(values[..., :3], axis=2).any():
            raise LabelError(path, f"is in colour. {cure}")
        values = values[..., 0]
    present = set(np.unique(values).tolist())
    if present <= {0, 255}:
        return values // 255 if values.dtype != bool else values
    if max(present) > len(classes):
        raise LabelError(path, f"has the value {max(present)}. {cure}")
    return values
