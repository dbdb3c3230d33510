"""Connected foreground. A blob that a window's edge cuts is joined again, so no seam shows."""

from collections.abc import Iterable, Iterator, Sequence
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


def over(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    """uint8 (height, width): 1 where the probability of any class is over `threshold`."""
    return (reduce(cv2.add, probabilities) > int(255 * threshold)).view(np.uint8)


def find_blobs(probabilities: np.ndarray, box: Box, threshold: float) -> Iterator[Blob]:
    """The connected parts over `threshold` of the probabilities (classes, height, width)."""
    labels = label_blobs(probabilities, threshold)
    return cut_out_blobs(probabilities, box, labels, range(1, labels.max() + 1))


def label_blobs(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    """int32 (height, width): each pixel's blob, from 1."""
    return cv2.connectedComponents(over(probabilities, threshold), connectivity=4)[1]


def cut_out_blobs(
    probabilities: np.ndarray, box: Box, labels: np.ndarray, chosen: Iterable[int]
) -> Iterator[Blob]:
    bounds = bounds_by_label(labels)
    for label in chosen:
        own = Box(*bounds[label].tolist()).moved(box.left, box.top).grown(_RIM_PX).clipped(box)
        rows, columns = own.within(box)
        near = labels[rows, columns]
        yield Blob(own, probabilities[:, rows, columns] * ((near == label) | (near == 0)))


def bounds_by_label(labels: np.ndarray) -> np.ndarray:
    """(labels, 4): the edges of each one's box. Only the ends of its runs are looked at."""
    is_end = np.ones(labels.shape, bool)
    steps = labels[:, 1:] != labels[:, :-1]
    np.logical_or(steps[:, 1:], steps[:, :-1], out=is_end[:, 1:-1])
    places = np.flatnonzero(is_end)
    owners, (rows, columns) = labels.ravel()[places], np.divmod(places, labels.shape[1])
    bounds = np.repeat([[labels.size], [labels.size], [0], [0]], owners.max() + 1, axis=1)
    for first, last, values in zip(bounds[:2], bounds[2:], (columns, rows), strict=True):
        np.minimum.at(first, owners, values)
        np.maximum.at(last, owners, values + 1)
    return bounds.T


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
