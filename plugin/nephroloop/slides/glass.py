"""Estimate the colour of bare glass across an overview: it may be dim, tinted or vignetted."""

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
