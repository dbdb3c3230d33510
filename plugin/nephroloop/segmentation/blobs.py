"""Connected foreground. A blob that a window's edge cuts is joined again, so no seam shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np
import shapely

from nephroloop.slides.box import Box

_RIM_PX = 2


@dataclass(frozen=True, eq=False)
class Blob:
    box: Box
    """At the working scale, with a rim of the background around the blob."""
    probabilities: np.ndarray
    """uint8 (classes, height, width), and zero on other blobs."""

    def placed_in(self, box: Box) -> np.ndarray:
        """Its probabilities in another box, with zeros around them."""
        placed = np.zeros((len(self.probabilities), box.height, box.width), np.uint8)
        if not (shared := self.box.clipped(box)).is_empty:
            placed[:, *shared.within(box)] = self.probabilities[:, *shared.within(self.box)]
        return placed

    def touches_edge_of(self, core: Box) -> bool:
        return self.box.clipped(core.grown(-1)) != self.box


def foreground(probabilities: np.ndarray) -> np.ndarray:
    """float32 (height, width): the probability of any class."""
    return probabilities.sum(0, dtype=np.float32) / 255


def find_blobs(probabilities: np.ndarray, box: Box, threshold: float) -> Iterator[Blob]:
    """The connected parts over `threshold` of the probabilities (classes, height, width)."""
    mask = probabilities.sum(0, dtype=np.uint16) > int(255 * threshold)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    for label, (x, y, width, height, _) in enumerate(statistics[1:].tolist(), 1):
        own = Box(x, y, x + width, y + height).moved(box.left, box.top).grown(_RIM_PX).clipped(box)
        rows, columns = own.within(box)
        near = labels[rows, columns]
        yield Blob(own, probabilities[:, rows, columns] * ((near == label) | (near == 0)))


def join_blobs(parts: Sequence[Blob], threshold: float) -> Iterator[Blob]:
    """Whole blobs, from those that lay on the edges of windows."""
    outlines = np.array([shapely.box(*part.box.grown(1)) for part in parts], object)
    clusters = [[part] for part in parts]
    cluster_of = dict(zip(parts, clusters, strict=True))
    for first, second in shapely.STRtree(outlines).query(outlines).T.tolist():
        own, other = cluster_of[parts[first]], cluster_of[parts[second]]
        if first < second and own is not other and _meet(parts[first], parts[second], threshold):
            cluster_of |= dict.fromkeys(other, own)
            own += other
            other.clear()
    for cluster in filter(None, clusters):
        edges = np.array([part.box for part in cluster])
        box = Box(*edges[:, :2].min(0).tolist(), *edges[:, 2:].max(0).tolist()).grown(1)
        yield from find_blobs(
            reduce(np.maximum, (p.placed_in(box) for p in cluster)), box, threshold
        )


def _meet(first: Blob, second: Blob, threshold: float) -> bool:
    shared = first.box.grown(1).clipped(second.box.grown(1))
    if shared.is_empty:
        return False
    own, other = (foreground(blob.placed_in(shared)) > threshold for blob in (first, second))
    return bool(cv2.dilate(own.view(np.uint8), np.ones((3, 3), np.uint8))[other].any())
