"""A glomerulus's colour, shape and texture, by the families of Basso et al. 2022.

docs/reference/measurements.md names them all.
"""

# With scikit-image 0.26 (regionprops, local_binary_pattern, graycomatrix) a glomerulus takes five
# times as long, so these use OpenCV. The tests hold each to its scikit-image version.

import math
from collections.abc import Iterator
from itertools import combinations, permutations

import cv2
import numpy as np

from nephroloop.morphometry.compartments import PARTS, Crop, compartments, normalised_lab

Features = Iterator[tuple[str, float]]
CHANNELS = ("red", "green", "blue", "hue", "saturation", "value")
GRAY_LEVELS, GLCM_DISTANCES_UM, WAVELET_LEVELS = 32, (1, 4), 3
_AROUND = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
_BITS = (np.arange(256)[:, None] >> np.arange(8)) & 1
_UNIFORM = np.where((np.roll(_BITS, 1, 1) != _BITS).sum(1) <= 2, _BITS.sum(1), 9)


def features_of(crop: Crop) -> dict[str, float]:
    """A feature of a compartment that is absent is 0."""
    lab = normalised_lab(crop.pixels)
    x, y, width, height = cv2.boundingRect(crop.mask)
    lab, mask = (_framed(plane[y : y + height, x : x + width]) for plane in (lab, crop.mask))
    mask[[0, -1]] = mask[:, [0, -1]] = 0
    return features_from(
        cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), mask, compartments(lab), crop.um_per_px
    )


def features_from(
    rgb: np.ndarray, mask: np.ndarray, kinds: np.ndarray, um: float
) -> dict[str, float]:
    """From normalised colours, the glomerulus's mask and each pixel's compartment."""
    parts = {name: (kinds == index).view(np.uint8) & mask for index, name in enumerate(PARTS)}
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    families = (
        _colour(rgb, mask, kinds), _containment(mask, parts), _shape(mask, parts, um),
        _distances(mask, parts, um), _co_occurrence(gray, mask, um), _patterns(rgb, mask),
        _wavelets(gray, mask),
    )  # fmt: skip
    return {name: float(value) for family in families for name, value in family}


def _framed(plane: np.ndarray) -> np.ndarray:
    return cv2.copyMakeBorder(plane, 1, 1, 1, 1, cv2.BORDER_REPLICATE)


def _histogram(picture: np.ndarray, channel: int, mask: np.ndarray) -> np.ndarray:
    return cv2.calcHist([picture], [channel], mask, [256], [0, 256]).ravel().astype(float)


def _colour(rgb: np.ndarray, mask: np.ndarray, kinds: np.ndarray) -> Features:
    planes = kinds.astype(np.uint8, copy=False), rgb, cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
    bins, ranges = [len(PARTS), 256], [0, len(PARTS), 0, 256]
    by_channel = [cv2.calcHist(planes, [0, c], mask, bins, ranges) for c in range(1, 7)]
    counts = dict(zip(PARTS, np.stack(by_channel, 1).astype(float), strict=True))
    for region, own in ({"glomerulus": np.sum(list(counts.values()), 0)} | counts).items():
        shares = own / own.sum(1, keepdims=True).clip(min=1)
        mean = shares @ np.arange(256)
        apart = np.arange(256) - mean[:, None]
        variance = (squares := shares * apart * apart).sum(1)
        spread = np.where(variance > 0, variance, np.inf)
        figures = {
            "mean": mean,
            "variance": variance,
            "skewness": (squares * apart).sum(1) / spread**1.5,
            "kurtosis": (squares * apart * apart).sum(1) / spread**2,
            "energy": (shares**2).sum(1),
            "entropy": -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(1),
        }
        for figure, values in figures.items():
            yield from (
                (f"{region}_{c}_{figure}", v) for c, v in zip(CHANNELS, values, strict=True)
            )


def _containment(mask: np.ndarray, parts: dict[str, np.ndarray]) -> Features:
    areas = {name: cv2.countNonZero(part) for name, part in parts.items()}
    yield from ((f"{name}_share", area / cv2.countNonZero(mask)) for name, area in areas.items())
    for first, second in combinations(PARTS, 2):
        yield f"{first}_against_{second}", areas[first] / max(1, areas[first] + areas[second])


def _shape(mask: np.ndarray, parts: dict[str, np.ndarray], um: float) -> Features:
    area = cv2.countNonZero(mask) * um**2
    outline = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    yield "glomerulus_area_um2", area
    yield "glomerulus_diameter_um", 2 * math.sqrt(area / math.pi)
    yield (
        "glomerulus_circularity",
        4 * math.pi * area / max(um, um * cv2.arcLength(outline, True)) ** 2,
    )
    for name, part in parts.items():
        sizes = np.bincount(cv2.connectedComponents(part)[1][part.view(bool)])[1:] * um**2
        yield f"{name}_pieces_per_1000_um2", 1000 * len(sizes) / area
        yield f"{name}_piece_diameter_um", np.sqrt(4 * sizes / math.pi).sum() / max(1, len(sizes))


def _depth(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5)


def _distances(mask: np.ndarray, parts: dict[str, np.ndarray], um: float) -> Features:
    """The distances between compartments, and the thickness of each."""
    places = {name: np.flatnonzero(part.view(bool)) for name, part in parts.items()}
    away = {name: _depth(1 - part).ravel() for name, part in parts.items()}
    for first, second in permutations(PARTS, 2):
        gaps = away[second][places[first]] * um if len(places[second]) else np.empty(0)
        yield f"{first}_to_{second}_mean_um", gaps.sum() / max(1, len(gaps))
        yield f"{first}_to_{second}_max_um", gaps.max(initial=0)
    inward = _depth(mask).ravel()
    for name, own in places.items():
        yield f"{name}_to_capsule_mean_um", um * inward[own].sum() / max(1, len(own))
        thickness = 2 * um * _depth(parts[name]).ravel()[own]
        yield f"{name}_thickness_max_um", thickness.max(initial=0)
        yield f"{name}_thickness_median_um", np.median(thickness) if len(own) else 0
        yield f"{name}_thickness_total_um3", thickness.sum() * um**2


def _co_occurrence(gray: np.ndarray, mask: np.ndarray, um: float) -> Features:
    """Grey-level co-occurrence, across and down. Pixels outside get a level that is not counted."""
    levels = gray // (256 // GRAY_LEVELS) | (1 - mask) * np.uint8(128)
    first, second = np.indices((GRAY_LEVELS, GRAY_LEVELS))
    bins, ranges = [GRAY_LEVELS] * 2, [0, GRAY_LEVELS] * 2
    for distance_um in GLCM_DISTANCES_UM:
        step = min(max(1, round(distance_um / um)), min(levels.shape) - 1)
        pairs = (levels[:, :-step], levels[:, step:]), (levels[:-step], levels[step:])
        counts = np.sum([cv2.calcHist(pair, [0, 1], None, bins, ranges) for pair in pairs], 0)
        shares = (counts + counts.T).astype(float) / max(1, 2 * counts.sum())
        mean = (shares * first).sum()
        variance = (shares * (first - mean) ** 2).sum()
        figures = {
            "contrast": (first - second) ** 2,
            "dissimilarity": abs(first - second),
            "homogeneity": 1 / (1 + (first - second) ** 2),
            "uniformity": shares,
            "correlation": (first - mean) * (second - mean) / max(variance, 1e-9),
            "entropy": -np.log(np.where(shares > 0, shares, 1)),
        }
        yield from ((f"glcm_{distance_um}um_{n}", (shares * f).sum()) for n, f in figures.items())


def _patterns(rgb: np.ndarray, mask: np.ndarray) -> Features:
    """Uniform local binary patterns of the colour vector's length, and of its angle from gray."""
    colour = rgb.astype(np.float32)
    length = cv2.sqrt(cv2.transform(colour * colour, np.ones((1, 3))))
    cosine = cv2.transform(colour, np.full((1, 3), 3**-0.5)) / (length + 1e-6)
    for name, plane in (("length", length), ("angle", 1 - cosine)):
        codes = np.zeros(plane.shape, np.uint8)
        for bit, kernel in enumerate(_neighbour_kernels()):
            codes |= (cv2.filter2D(plane, -1, kernel) >= 0).view(np.uint8) * np.uint8(1 << bit)
        counts = np.bincount(_UNIFORM, _histogram(codes, 0, mask))
        yield from ((f"lbp_{name}_{n}", count / counts.sum()) for n, count in enumerate(counts))


def _neighbour_kernels() -> Iterator[np.ndarray]:
    """Each gives a point on the unit circle, between pixels, minus the centre."""
    for down, across in _AROUND:
        reach, kernel = 1 / math.hypot(down, across), np.zeros((3, 3), np.float32)
        rows, columns = ([(0, 1 - reach * abs(d)), (d, reach * abs(d))] for d in (down, across))
        for row, row_weight in rows:
            for column, column_weight in columns:
                kernel[1 + row, 1 + column] += row_weight * column_weight
        kernel[1, 1] -= 1
        yield kernel


def _wavelets(gray: np.ndarray, mask: np.ndarray) -> Features:
    """Haar details inside the glomerulus, the finest first."""
    plane: np.ndarray = gray.astype(np.float32)
    for level in range(1, WAVELET_LEVELS + 1):
        height, width = (size // 2 * 2 for size in plane.shape)
        a, b, c, d = (plane[y:height:2, x:width:2] for y in (0, 1) for x in (0, 1))
        plane, mask = (a + b + c + d) / 2, mask[:height:2, :width:2]
        details = {
            "horizontal": a + b - c - d,
            "vertical": a - b + c - d,
            "diagonal": a - b - c + d,
        }
        for name, detail in details.items():
            own = detail[mask > 0] / 2
            yield f"wavelet_{level}_{name}_magnitude", abs(own).sum() / max(1, len(own))
            yield f"wavelet_{level}_{name}_energy", (own * own).sum() / max(1, len(own))
