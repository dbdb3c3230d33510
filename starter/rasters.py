"""Training images with their labels, as plain arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Raster:
    name: str
    pixels: np.ndarray
    """RGB uint8 (height, width, 3)."""
    ruled_out: np.ndarray
    """uint8 (height, width): bit 0 rules out background, and bit i the i-th class. 0 is unknown."""
    um_per_px: float
    anchors: np.ndarray
    """float32 (count, 4): where patches are cut. Each is x, y, a sampling weight and a kind.

    Weights are compared across all rasters. A kind is any number that a layer's recipe cares to
    give, so that it can ask for patches of that kind alone.
    """


def balance(rasters: Sequence[tuple[str, Raster]], shares: Mapping[int, float]) -> None:
    """Weigh the anchors of each patient's rasters, in place.

    Each kind gets its share of the patches, and within it a patient the root of its count.
    """
    counts: Counter[tuple[str, int]] = Counter()
    for patient, raster in rasters:
        for _, _, weight, kind in raster.anchors.tolist():
            counts[patient, kind] += weight
    roots = {k: sum(n**0.5 for (_, kind), n in counts.items() if kind == k) for k in shares}
    for patient, raster in rasters:
        kinds = raster.anchors[:, 3].tolist()
        raster.anchors[:, 2] *= [shares[k] / roots[k] / counts[patient, k] ** 0.5 for k in kinds]
