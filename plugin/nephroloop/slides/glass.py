"""Estimate the colour of bare glass across an overview: it may be dim, tinted or vignetted."""

import cv2
import numpy as np

_SAMPLES_PER_SIDE = 100
_FLAT = 0.025  # Roughness, as a share of the brightness.
_DARKEST = 45
_FEWEST_SAMPLES = 0.002
# Light that varies by less than this share is taken as even, as a scanner's is.
_EVEN = 0.03


def estimate_glass(overview: np.ndarray, gray: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """RGB uint8 (rows, columns, 3): a coarse map of the glass's colour, or one pixel if it is even.

    A smooth surface is fitted to the brightest of what is flat and unstained. Pure white is left
    out, since scanners fill the tiles that they skipped with it.
    """
    step = max(1, round(np.sqrt(gray.size) / _SAMPLES_PER_SIDE))
    colours, gray, roughness = (plane[::step, ::step] for plane in (overview, gray, roughness))
    is_flat = roughness <= np.maximum(2, _FLAT * gray)
    is_sample = is_flat & _could_be_glass(colours, gray) & (gray > _DARKEST) & (gray < 254)
    brightest = max(np.quantile(gray, 0.995), _DARKEST)
    if is_sample.mean() < _FEWEST_SAMPLES or gray[is_sample].max() < 0.7 * brightest:
        return np.full((1, 1, 3), brightest, np.uint8)

    y, x = np.indices(gray.shape) / max(gray.shape)
    x, y = x - x[is_sample].mean(), y - y[is_sample].mean()
    terms = np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])
    surface, is_glass = _upper_surface(terms[is_sample], np.log(colours[is_sample] + 0.5))
    samples = colours[is_sample][is_glass]
    if np.ptp(np.quantile(terms[is_sample][is_glass] @ surface[:, 1], [0.02, 0.98])) < _EVEN:
        return np.median(samples, axis=0).astype(np.uint8).reshape(1, 1, 3)
    # Far from any sample the surface is a guess, so it is kept within what the picture shows.
    return np.exp(terms @ surface).clip(0.8 * samples.min(0), colours.max((0, 1))).astype(np.uint8)


def is_dark_field(overview: np.ndarray) -> bool:
    """Whether the picture glows on black, and has none of brightfield's pale glass or lumens.

    A scanner's black borders, or the black around an eyepiece's circle, do not make it so.
    """
    step = max(1, round(np.sqrt(overview[..., 0].size) / _SAMPLES_PER_SIDE / 3))
    red, green, blue = cv2.split(np.ascontiguousarray(overview[::step, ::step]))
    brightest, darkest = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    is_lit = brightest > _DARKEST
    if not is_lit.any():
        return bool(brightest.max() > 2 * np.median(brightest) + 10)
    is_flat = cv2.morphologyEx(brightest, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < 6
    is_pale = is_lit & (darkest > 0.55 * brightest)
    if (is_pale & is_flat).sum() > 0.03 * is_lit.sum():
        return False
    is_mostly_dark = np.median(darkest) < 0.35 * np.quantile(brightest, 0.995)
    is_one_channel = np.array_equal(brightest, darkest)
    is_green = np.mean(cv2.subtract(green, cv2.max(red, blue))[is_lit] > 10) > 0.5
    is_pure_colour = (
        np.median(darkest[is_lit] / brightest[is_lit]) < 0.3 and is_pale.sum() < 0.01 * is_lit.sum()
    )
    return bool(is_mostly_dark and (is_one_channel or is_green or is_pure_colour))


def _could_be_glass(colours: np.ndarray, gray: np.ndarray) -> np.ndarray:
    """A lamp or a camera's white balance makes glass yellow or blue, and stains are magenta."""
    red, green, blue = np.moveaxis(colours / np.maximum(gray, 1)[..., None], 2, 0)
    is_magenta = np.minimum(red, blue) - green > 0.1
    is_warm = (red >= green) & (green >= blue + 0.4 * (red - green))
    return ~is_magenta & (np.ptp([red, green, blue], axis=0) < np.where(is_warm, 0.6, 0.22))


def _upper_surface(terms: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least squares, again and again without the samples that lie well beneath the last fit."""
    ridge = np.diag([0, *[1e-5] * (terms.shape[1] - 1)])
    kept = colours[:, 1] >= np.median(colours[:, 1])
    for _ in range(6):
        used = terms[kept]
        surface = np.linalg.solve(used.T @ used + len(used) * ridge, used.T @ colours[kept])
        kept = (colours - terms @ surface)[:, 1] > -0.03
    return surface, kept
