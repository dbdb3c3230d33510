"""Means, medians and pooled figures over slides, with intervals from resampling the patients.

One patient's slides are alike, so they are drawn together. A resample is a weight for each slide,
which lets all the resamples be worked out at once.
"""

from collections.abc import Sequence

import numpy as np

from nephroloop.evaluation.metrics import rounded

RESAMPLES = 2000
FEWEST_PATIENTS = 3


def resample_weights(patients: Sequence[str]) -> np.ndarray:
    """(1 + RESAMPLES, slides): how often each slide is drawn. Row 0 is the sample itself."""
    names, of_slide = np.unique(patients, return_inverse=True)
    draws = np.random.default_rng(0).integers(0, len(names), (RESAMPLES, len(names)))
    counts = np.zeros((1 + RESAMPLES, len(names)))
    counts[0] = 1
    np.add.at(counts[1:], (np.arange(RESAMPLES)[:, None], draws), 1)
    return counts[:, of_slide]


def means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One for each resample. A slide's value is NaN if it has none."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return weights @ np.where(known, values, 0) / (weights @ known)


def medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """As `means`. At least one value must be known."""
    order = np.argsort(values)[: np.isfinite(values).sum()]
    running = weights[:, order].cumsum(1)
    half = running[:, -1:] / 2
    lower, upper = (values[order][past.argmax(1)] for past in (running >= half, running > half))
    return np.where(half[:, 0] > 0, (lower + upper) / 2, np.nan)


def estimate(name: str, resampled: np.ndarray, patients: int) -> dict[str, object]:
    """The sample's own figure, and its 95% percentile interval, as two cells of a row."""
    others, interval = resampled[1:][np.isfinite(resampled[1:])], None
    if patients >= FEWEST_PATIENTS and len(others) > RESAMPLES / 2:
        interval = list(map(rounded, np.quantile(others, [0.025, 0.975])))
    return {name: rounded(resampled[0]), f"{name}_interval": interval}
