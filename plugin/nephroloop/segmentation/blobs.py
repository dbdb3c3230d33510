"""Connected foreground. A blob that a window's edge cuts is joined again, so no seam shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from nephroloop.slides.box import Box

# Blobs reach down to this probability, so that those too faint to propose are seen as well.
SUSPECTED = 0.15
_RIM_PX = 2


@dataclass(frozen=True, eq=False)
class Blob:
    box: Box
    """At the working scale, with a rim of the background around the blob."""
    probabilities: np.ndarray
    """uint8 (classes, height, width), and zero on other blobs."""

    def touches_edge_of(self, core: Box) -> bool:
        return self.box.clipped(core.grown(-1)) != self.box


def foreground(probabilities: np.ndarray) -> np.ndarray:
    """float32 (height, width): the probability of any class."""
    return probabilities.sum(0, dtype=np.float32) / 255


def find_blobs(probabilities: np.ndarray, box: Box, threshold: float = SUSPECTED) -> Iterator[Blob]:
    """The blobs in the probabilities (classes, height, width) of `box`."""
    mask = probabilities.sum(0, dtype=np.uint16) > int(255 * threshold)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    for label, (x, y, width, height, _) in enumerate(statistics[1:].tolist(), 1):
        own = Box(x, y, x + width, y + height).moved(box.left, box.top).grown(_RIM_PX).clipped(box)
        rows, columns = own.within(box)
        near = labels[rows, columns]
        yield Blob(own, probabilities[:, rows, columns] * ((near == label) | (near == 0)))


def join_blobs(parts: Sequence[Blob]) -> Iterator[Blob]:
    """Whole blobs, from those that lay on the edges of windows."""
    outlines = [shapely.box(*part.box.grown(1)) for part in parts]
    tree = shapely.STRtree(outlines)
    for cluster in shapely.get_parts(shapely.union_all(outlines)) if parts else ():
        box = Box(*map(int, cluster.bounds))
        probabilities = np.zeros((len(parts[0].probabilities), box.height, box.width), np.uint8)
        for index in tree.query(cluster, "covers"):
            rows, columns = parts[index].box.within(box)
            area = probabilities[:, rows, columns]
            np.maximum(area, parts[index].probabilities, out=area)
        yield from find_blobs(probabilities, box)
