"""A quick measure of a network on fixed squares of tissue, to choose among a run's networks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from nephroloop.annotations.geometry import rasterise
from nephroloop.evaluation.metrics import ANY, dice
from nephroloop.models.card import LayerCard, LayerKind
from nephroloop.models.network import Network
from nephroloop.segmentation.blobs import find_blobs, foreground
from nephroloop.segmentation.instances import read_blob
from nephroloop.slides.box import Box
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import ArrayPyramid, Slide
from nephroloop.training.device import autocast, to_device
from nephroloop.training.loss import class_truth, possible_classes
from nephroloop.training.rasters import TrainingRaster

_SQUARE_PX = 192
_MARGIN_PX = 32
_SIDE_PX = _SQUARE_PX + 2 * _MARGIN_PX
_CORE = ..., slice(_MARGIN_PX, -_MARGIN_PX), slice(_MARGIN_PX, -_MARGIN_PX)


@dataclass(frozen=True, eq=False)
class Measurement:
    """Each array has an entry for each class, and then one for any class."""

    names: tuple[str, ...]
    truth_um2: np.ndarray
    missed_um2: np.ndarray
    false_um2: np.ndarray
    tissue_um2: float = 0
    """All that was judged, where that is known."""

    @property
    def wrong_um2(self) -> np.ndarray:
        return self.missed_um2 + self.false_um2

    @property
    def false_shares(self) -> dict[str, float]:
        """How much of what was outlined as each class is false."""
        outlined = self.truth_um2 - self.missed_um2 + self.false_um2
        return dict(zip(self.names, (self.false_um2 / outlined.clip(min=1)).tolist(), strict=True))

    @property
    def dice(self) -> dict[str, float]:
        """Of each class that the held-out truth has."""
        overlap = self.truth_um2 - self.missed_um2
        rows = zip(self.names, overlap, self.wrong_um2, self.truth_um2, strict=True)
        return {name: float(dice(o, wrong) or 0) for name, o, wrong, truth in rows if truth}


class Validation:
    def __init__(self, rasters: Sequence[TrainingRaster], card: LayerCard, most: int) -> None:
        """Keep up to `most` squares, spread evenly over the known tissue."""
        self._card = card
        squares = [
            (raster, corner - _MARGIN_PX)
            for raster in rasters
            for corner in np.unique(raster.anchors[:, :2] // _SQUARE_PX, axis=0) * _SQUARE_PX
        ]
        chosen = np.linspace(0, len(squares) - 1, min(most, len(squares))).astype(int)
        self._patches = [
            raster.cut(np.column_stack([np.eye(2), corner]), _SIDE_PX)
            for raster, corner in (squares[index] for index in chosen)
        ]

    def measure(self, network: Network | None) -> Measurement:
        """None stands for a parent that lacks the layer, and so finds nothing."""
        names = (*self._card.classes, ANY)
        device = network.mean.device.type if network else "cpu"
        sums = np.zeros((3, len(names)))
        for start in range(0, len(self._patches), 4):
            pixels, bits = map(np.stack, zip(*self._patches[start : start + 4], strict=True))
            rgb, ruled_out = to_device(pixels, bits.astype(np.int16), device)
            objects = _probabilities(network, rgb, len(names))[:, 1:]
            levels = (objects * 255).round().byte().cpu().numpy()
            truth = class_truth(possible_classes(ruled_out[_CORE], len(names)))
            certain, judged = (mask.cpu().numpy() for mask in truth)
            kind = np.stack([_as_proposed(square, self._card) for square in levels])[_CORE]
            found = np.stack([*(kind == i for i in range(1, len(names))), kind > 0], 1)
            areas = certain, certain & ~found, found & judged & ~certain
            sums += [np.count_nonzero(area, (0, 2, 3)) for area in areas]
        return Measurement(names, *(sums * self._card.um_per_px**2))


def _as_proposed(probabilities: np.ndarray, card: LayerCard) -> np.ndarray:
    """The class, or 0, of each pixel of a square. Instances follow Segment's rules."""
    if card.kind != LayerKind.INSTANCES:
        return (probabilities.argmax(0) + 1) * (foreground(probabilities) > 0.5)
    box, kinds = Box(0, 0, _SIDE_PX, _SIDE_PX), np.zeros((_SIDE_PX, _SIDE_PX), np.uint8)
    square = Slide("", ArrayPyramid(kinds), Scale(card.um_per_px, "given"))
    for blob in find_blobs(probabilities, box, 0.5):
        for shape in read_blob(blob, card, square)[0]:
            kinds[rasterise([shape.geometry], box)] = 1 + card.classes.index(shape.group)
    return kinds


def _probabilities(network: Network | None, rgb: torch.Tensor, outputs: int) -> torch.Tensor:
    if network is None:
        return torch.zeros(len(rgb), outputs, *rgb.shape[2:])
    with torch.no_grad(), autocast(rgb.device.type):
        return network.eval()(rgb).float().contiguous().softmax(1)
