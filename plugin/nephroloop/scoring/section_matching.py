"""Tell whether two pieces of tissue are sections of one core, by what is in them.

Needle cores all have about one shape, so shape only suggests how two might line up. They are the
same core if, lined up, their glomeruli, vessels and scars lie in the same places.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import cv2
import numpy as np

_SAME_CORE = 0.33
_BLOCK_PX, _SLACK_PX = 44, 8
_MOST_BLOCKS = 12
_FINE_PX, _COARSE_PX = 1.0, 7.0
_LIKE_AREA = 0.6


@dataclass(frozen=True, eq=False)
class PieceTexture:
    """One piece, cut from the overview."""

    gray: np.ndarray
    mask: np.ndarray
    """uint8, 0 or 1, as large as `gray`."""

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def inner(self) -> np.ndarray:
        return cv2.erode(self.mask, np.ones((5, 5), np.uint8), borderValue=0)

    @cached_property
    def texture(self) -> np.ndarray:
        """float32: detail from about 40 to 250 µm, and zero at the edge, which all cores share."""
        weight = self.inner.astype(np.float32)
        fine, coarse = (
            cv2.GaussianBlur(self.gray * weight, (0, 0), sigma)
            / cv2.GaussianBlur(weight, (0, 0), sigma).clip(min=1e-3)
            for sigma in (_FINE_PX, _COARSE_PX)
        )
        detail = (fine - coarse) * weight
        spread = max(float(detail[self.inner > 0].std()), 1e-3) if self.inner.any() else 1
        return (detail / spread).clip(-2.5, 2.5)

    @cached_property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Its centre, and its principal directions as columns."""
        moments = cv2.moments(self.mask, binaryImage=True)
        spread = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        return centre, np.linalg.eigh(spread)[1]

    @cached_property
    def landmarks(self) -> tuple[np.ndarray, np.ndarray]:
        """Places (count, 2), and for each 256 bits that describe it at whatever angle."""
        picture = np.pad((128 + 50 * self.texture).astype(np.uint8), 16, constant_values=128)
        finder = cv2.ORB.create(1500, nlevels=1, edgeThreshold=16, patchSize=25, fastThreshold=25)
        points, bits = finder.detectAndCompute(picture, None)
        places = np.array([point.pt for point in points], np.float32).reshape(-1, 2) - 16
        packed = np.array(bits if points else (), np.uint8).reshape(-1, 32)
        return places, np.unpackbits(packed, axis=1).astype(np.float32)

    @cached_property
    def blocks(self) -> list[tuple[slice, slice]]:
        """Squares that are mostly tissue, spread over the piece."""
        cover = cv2.blur(
            self.inner * np.float32(1), (_BLOCK_PX,) * 2, borderType=cv2.BORDER_CONSTANT
        )
        blocks: list[tuple[slice, slice]] = []
        half, least = _BLOCK_PX // 2, max(0.3, 0.6 * float(cover.max()))
        reach = max(_BLOCK_PX * 3 // 4, round(0.7 * (self.area / _MOST_BLOCKS) ** 0.5))
        while len(blocks) < _MOST_BLOCKS:
            _, best, _, (x, y) = cv2.minMaxLoc(cover)
            if best < least:
                break
            blocks.append((slice(max(0, y - half), y + half), slice(max(0, x - half), x + half)))
            cover[max(0, y - reach) : y + reach, max(0, x - reach) : x + reach] = 0
        return blocks


def are_one_core(first: PieceTexture, second: PieceTexture) -> bool:
    """Whether their textures correlate, in any way that they might line up."""
    small, large = sorted((first, second), key=lambda section: section.area)
    return bool(small.blocks) and any(_agree(small, large, own) for own in _placings(small, large))


def _placings(small: PieceTexture, large: PieceTexture) -> Iterator[np.ndarray]:
    """Matrices (2, 3) that may lay the small one on the large: by shape, and then by landmarks."""
    if small.area > _LIKE_AREA * large.area:
        (start, own), (end, theirs) = small.axes, large.axes
        for signs in product((1, -1), repeat=2):
            turn = theirs @ np.diag(signs) @ own.T
            yield np.column_stack([turn, end - turn @ start])
    (points, descriptions), (targets, known) = small.landmarks, large.landmarks
    if not (len(points) and len(targets)):
        return
    distances = hamming_distances(descriptions, known)
    best = distances.argmin(1)
    mutual = distances.min(1) == distances.min(0)[best]
    if mutual.sum() >= 4:
        source, target = points[mutual], targets[best[mutual]]
        matrix, _ = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=6)
        if matrix is not None and 0.8 < np.linalg.det(matrix[:, :2]) < 1.25:
            yield matrix


def hamming_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """uint8 (count, count), from two sets of 256 bits, which are float32 (count, 256).

    A distance is a dot product, and a float32 holds three bytes exactly. So each product here gives
    three distances, which is ten times as fast as OpenCV's Hamming matcher.
    """
    width = -(-len(second) // 3)
    thirds = np.resize(second, (3, width, 256))
    packed = thirds[0] + 2**8 * thirds[1] + 2**16 * thirds[2]
    products = (first @ (1 + 2**8 + 2**16 - 2 * packed).T).astype(np.int32)
    products += packed.sum(1).astype(np.int32)
    parts = [(products >> shift).astype(np.uint8) for shift in (0, 8, 16)]
    return np.hstack(parts)[:, : len(second)]


def _agree(small: PieceTexture, large: PieceTexture, placing: np.ndarray) -> bool:
    """Each block may shift a little by itself, since a section warps on the water bath."""
    peaks, least = [], _SAME_CORE + 0.12 / len(small.blocks)  # Few agree by chance more easily.
    for rows, columns in small.blocks:
        block = small.texture[rows, columns]
        corner = placing @ [columns.start - _SLACK_PX, rows.start - _SLACK_PX, 1]
        size = block.shape[1] + 2 * _SLACK_PX, block.shape[0] + 2 * _SLACK_PX
        matrix = np.column_stack([placing[:, :2], corner])
        under = cv2.warpAffine(large.texture, matrix, size, flags=cv2.WARP_INVERSE_MAP | 1)
        peaks.append(cv2.matchTemplate(under, block, cv2.TM_CCOEFF_NORMED).max())
        if sum(peak <= least for peak in peaks) > len(small.blocks) / 2:
            return False
    return bool(np.median(peaks) > least)
