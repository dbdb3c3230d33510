"""Score a network on fixed patches of the held-out tissue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from nephroloop.measures.metrics import ANY
from nephroloop.models.network import Network
from nephroloop.training.device import autocast, to_device
from nephroloop.training.loss import class_truth, possible_classes
from nephroloop.training.sheets import Sheet

SQUARE_PX = 192
_MARGIN_PX = 32


@dataclass(frozen=True)
class Dice:
    by_class: dict[str, float]
    overall: float
    """The mean, in which a class counts by the root of its area. 0 if there is nothing to find."""

    def __str__(self) -> str:
        figures = ", ".join(f"{name} {dice:.3f}" for name, dice in self.by_class.items())
        return f"{self.overall:.3f} ({figures})" if figures else "unknown: no object is held out"


class Validation:
    def __init__(self, sheets: Sequence[Sheet], classes: Sequence[str], most: int) -> None:
        """Keep up to `most` squares, spread evenly over the known tissue."""
        self._names = (*classes, ANY)
        squares = [
            (sheet, corner)
            for sheet in sheets
            for corner in np.unique(sheet.anchors[:, :2] // SQUARE_PX, axis=0) * SQUARE_PX
        ]
        chosen = np.linspace(0, len(squares) - 1, min(most, len(squares))).astype(int)
        self._patches = [
            sheet.cut(np.column_stack([np.eye(2), corner - _MARGIN_PX]), SQUARE_PX + 2 * _MARGIN_PX)
            for sheet, corner in (squares[index] for index in chosen)
        ]

    def dice(self, network: Network, device: str) -> Dice:
        """Pixel Dice of each class that the held-out truth has, and of any class."""
        core = ..., slice(_MARGIN_PX, -_MARGIN_PX), slice(_MARGIN_PX, -_MARGIN_PX)
        outputs = len(self._names)
        overlap, found, truth = torch.zeros(3, outputs, device=device)
        network.eval()
        for start in range(0, len(self._patches), 4):
            pixels, bits = map(np.stack, zip(*self._patches[start : start + 4], strict=True))
            rgb, ruled_out = to_device(pixels, bits.astype(np.int16), device)
            with torch.no_grad(), autocast(device):
                probability = network(rgb)[core].float().softmax(1)
            inside = probability[:, :1] < 0.5
            objects = probability[:, 1:]
            predicted = torch.cat([objects == objects.amax(1, keepdim=True), inside], 1) & inside
            certain, judged = class_truth(possible_classes(ruled_out[core], outputs))
            overlap += (predicted & certain).sum((0, 2, 3))
            found += (predicted & judged).sum((0, 2, 3))
            truth += certain.sum((0, 2, 3))
        dice, weights = (2 * overlap / (found + truth).clamp(min=1)), truth.sqrt()
        scores = zip(self._names, dice.tolist(), truth.tolist(), strict=True)
        overall = (dice * weights).sum() / weights.sum().clamp(min=1)
        return Dice({name: round(d, 4) for name, d, pixels in scores if pixels}, float(overall))
