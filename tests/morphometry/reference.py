"""Basso's features as one would first write them, with scikit-image and SciPy."""

from itertools import combinations, permutations

import numpy as np
from scipy import ndimage, stats
from skimage import color, feature, measure

from nephroloop.morphometry import compartments as model
from nephroloop.morphometry.glomerular_features import (
    CHANNELS,
    GLCM_DISTANCES_UM,
    GRAY_LEVELS,
    WAVELET_LEVELS,
)


def normalised(pixels):
    """RGB uint8, and each pixel's compartment."""
    scale, offset = np.array([2.55, 1, 1]), np.array([0, 128, 128])
    lab = color.rgb2lab(pixels) * scale + offset
    stained = lab[lab[..., 0] < model.GLASS_LIGHTNESS]
    lab = (lab - stained.mean(0)) / stained.std(0) * model.TARGET_DEVIATION + model.TARGET_MEAN
    lab = lab.clip(0, 255)
    classes = zip(model.CLASS_MEANS, model.CLASS_DEVIATIONS, model.CLASS_PRIORS, strict=True)
    likelihoods = [stats.norm.logpdf(lab, m, s).sum(2) + np.log(p) for m, s, p in classes]
    rgb = color.lab2rgb((lab - offset) / scale)
    return (255 * rgb).round().astype(np.uint8), np.argmax(likelihoods, 0).astype(np.uint8)


def features(rgb, mask, kinds, um):
    mask = mask > 0
    parts = {name: mask & (kinds == index) for index, name in enumerate(model.PARTS)}
    gray = (rgb @ [0.299, 0.587, 0.114]).round().astype(np.uint8)
    return _colour(rgb, mask, parts) | _shape(mask, parts, um) | _texture(rgb, gray, mask, um)


def _colour(rgb, mask, parts):
    found = {}
    channels = np.dstack([rgb, (color.rgb2hsv(rgb) * [256, 255, 255]).round().clip(0, 255)])
    for region, own in ({"glomerulus": mask} | parts).items():
        for name, values in zip(CHANNELS, channels[own].T, strict=True):
            shares = np.histogram(values, 256, (0, 256))[0] / len(values)
            figures = {
                "mean": values.mean(), "variance": values.var(), "skewness": stats.skew(values),
                "kurtosis": stats.kurtosis(values, fisher=False), "energy": (shares**2).sum(),
                "entropy": stats.entropy(shares, base=2),
            }  # fmt: skip
            found |= {f"{region}_{name}_{figure}": value for figure, value in figures.items()}
    return found


def _shape(mask, parts, um):
    (whole,) = measure.regionprops(mask.astype(int))
    area = whole.area * um**2
    found = {
        "glomerulus_area_um2": area,
        "glomerulus_diameter_um": whole.equivalent_diameter_area * um,
        "glomerulus_circularity": 4 * np.pi * whole.area / whole.perimeter**2,
    }
    inward = ndimage.distance_transform_edt(mask) * um
    away = {name: ndimage.distance_transform_edt(~part) * um for name, part in parts.items()}
    for name, part in parts.items():
        pieces = measure.regionprops(measure.label(part))
        thickness = 2 * um * ndimage.distance_transform_edt(part)[part]
        found |= {
            f"{name}_share": part.sum() / mask.sum(),
            f"{name}_pieces_per_1000_um2": 1000 * len(pieces) / area,
            f"{name}_piece_diameter_um": um * np.mean([p.equivalent_diameter_area for p in pieces]),
            f"{name}_to_capsule_mean_um": inward[part].mean(),
            f"{name}_thickness_max_um": thickness.max(),
            f"{name}_thickness_median_um": np.median(thickness),
            f"{name}_thickness_total_um3": thickness.sum() * um**2,
        }
    for first, second in combinations(parts, 2):
        found[f"{first}_against_{second}"] = (
            parts[first].sum() / (parts[first] | parts[second]).sum()
        )
    for first, second in permutations(parts, 2):
        gaps = away[second][parts[first]]
        found |= {
            f"{first}_to_{second}_mean_um": gaps.mean(),
            f"{first}_to_{second}_max_um": gaps.max(),
        }
    return found


def _texture(rgb, gray, mask, um):
    found = {}
    levels = np.where(mask, gray // (256 // GRAY_LEVELS), GRAY_LEVELS).astype(np.uint8)
    for distance in GLCM_DISTANCES_UM:
        steps, angles = [max(1, round(distance / um))], [0, np.pi / 2]
        matrix = feature.graycomatrix(levels, steps, angles, GRAY_LEVELS + 1, symmetric=True)
        matrix = matrix[:-1, :-1].sum(3, keepdims=True)
        for name in ("contrast", "dissimilarity", "homogeneity", "ASM", "correlation", "entropy"):
            key = f"glcm_{distance}um_{name.replace('ASM', 'uniformity')}"
            found[key] = feature.graycoprops(matrix, name).item()
    length = np.linalg.norm(rgb, axis=2)
    angle = 1 - rgb.sum(2) / (3**0.5 * length + 1e-6)
    for name, plane in (("length", length), ("angle", angle)):
        codes = feature.local_binary_pattern((plane * 1e7).astype(int), 8, 1, "uniform")[mask]
        found |= {f"lbp_{name}_{code}": (codes == code).mean() for code in range(10)}
    plane = gray.astype(float)
    kernels = {
        "horizontal": [[1, 1], [-1, -1]],
        "vertical": [[1, -1]] * 2,
        "diagonal": [[1, -1], [-1, 1]],
    }
    for level in range(1, WAVELET_LEVELS + 1):
        even = np.s_[: len(plane) - 1 : 2, : plane.shape[1] - 1 : 2]
        mask = mask[even]
        for name, kernel in kernels.items():
            detail = ndimage.correlate(plane, kernel, origin=-1)[even][mask] / 2
            found[f"wavelet_{level}_{name}_magnitude"] = abs(detail).mean()
            found[f"wavelet_{level}_{name}_energy"] = (detail**2).mean()
        plane = ndimage.correlate(plane, np.ones((2, 2)), origin=-1)[even] / 2
    return found
