"""The overview as optical density, and the steps that every kind of artefact shares."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from nephroloop.slides.box import Box
from nephroloop.slides.morphology import disc
from nephroloop.slides.optical_density import optical_density
from nephroloop.slides.resampling import reduced
from nephroloop.slides.tissue import USUAL_UM_PER_PX, Tissue

_PALEST_STAINED = 0.4  # Of the typical density. What is paler is lumen.
_MOST_SAMPLES = 50_000


@dataclass(frozen=True, eq=False)
class DensityMap:
    """The part of the slide that has tissue or ink, in cells of about 16 µm."""

    density: np.ndarray
    """float32 (height, width, 3)."""
    tissue: np.ndarray
    """bool (height, width), as `ink` and `at_edge` are."""
    ink: np.ndarray
    at_edge: np.ndarray
    """The picture's outermost cells."""
    box: Box
    um_per_px: float

    @classmethod
    def of(cls, tissue: Tissue) -> "DensityMap":
        factor = max(1, round(USUAL_UM_PER_PX / tissue.um_per_px))
        mask, ink = (reduced(own.view(np.uint8), factor) for own in (tissue.mask, tissue.ink))
        left, top, width, height = cv2.boundingRect(mask | ink)
        box = Box(left, top, left + width, top + height)
        pixels = np.ascontiguousarray(tissue.overview[box.scaled(factor).slices])
        density = reduced(optical_density(pixels, tissue.glass), factor)
        at_edge = np.ones(mask.shape, bool)
        at_edge[1:-1, 1:-1] = False
        mask, ink, at_edge = (own[box.slices] > 0 for own in (mask, ink, at_edge))
        return cls(density, mask, ink, at_edge, box, tissue.um_per_px * factor)

    @cached_property
    def stained(self) -> np.ndarray:
        """The tissue, without its lumens."""
        green = self.density[..., 1]
        return self.tissue & (green >= _PALEST_STAINED * np.median(sample(green, self.tissue)))

    @cached_property
    def typical(self) -> np.ndarray:
        """The stained tissue's median red, green and blue density."""
        return np.median(sample(self.density, self.stained), axis=0)

    def disc(self, diameter_um: float) -> np.ndarray:
        return disc((diameter_um / self.um_per_px - 1) / 2)

    def closed(self, mask: np.ndarray, gap_um: float) -> np.ndarray:
        return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, self.disc(gap_um)).view(bool)

    def opened(self, mask: np.ndarray, width_um: float) -> np.ndarray:
        """Without the parts that are narrower."""
        return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, self.disc(width_um)).view(bool)

    def pieces(self, mask: np.ndarray, least_um2: float) -> Iterator[tuple[Box, np.ndarray]]:
        """Each connected piece of that area or more: its box, and its mask in that box."""
        _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        is_large = statistics[:, cv2.CC_STAT_AREA] * self.um_per_px**2 >= least_um2
        for label in np.flatnonzero(is_large[1:]) + 1:
            left, top, width, height, _ = statistics[label].tolist()
            box = Box(left, top, left + width, top + height)
            yield box, labels[box.slices] == label


def sample(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Enough of the values in `where` to give their quantiles."""
    places = np.flatnonzero(where)
    return values.reshape(where.size, *values.shape[2:])[
        places[:: len(places) // _MOST_SAMPLES + 1]
    ]
