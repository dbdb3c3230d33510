"""Cohen's kappa for two raters and Fleiss' kappa for several, with 95% intervals."""

from collections.abc import Callable

import numpy as np
from statsmodels.stats.inter_rater import cohens_kappa, fleiss_kappa

from nephroloop.study.result import Row

RESAMPLES = 2000


def cohen(own: np.ndarray, theirs: np.ndarray, is_ordered: bool) -> Row:
    """Plain and, for ordered grades, weighted. The intervals are Fleiss, Cohen and Everitt's."""
    levels, codes = np.unique([own, theirs], return_inverse=True)
    counts = np.zeros((len(levels), len(levels)))
    np.add.at(counts, tuple(codes), 1)
    row: Row = {}
    for weights in (None, "linear", "quadratic") if is_ordered else (None,):
        name = f"{weights}_kappa" if weights else "kappa"
        row |= {name: None, f"{name}_interval": None}
        if len(levels) > 1:
            with np.errstate(all="ignore"):
                fit = cohens_kappa(counts, levels if weights else None, wt=weights)
            reach = 1.959964 * np.sqrt(max(fit.var_kappa, 0))
            interval = np.clip([fit.kappa - reach, fit.kappa + reach], -1, 1).tolist()
            row |= {name: float(fit.kappa), f"{name}_interval": interval}
    return row


def pixel_kappa(areas: np.ndarray) -> float | None:
    """From the areas (2, 2) that each of two raters outlined or did not."""
    is_mixed = areas[0, 0] < areas.sum() > areas[1, 1]
    return float(cohens_kappa(areas, return_results=False)) if is_mixed else None


def category_counts(grades: np.ndarray) -> np.ndarray:
    """From (cases, raters) to how many raters chose each category, (cases, categories)."""
    return (grades[:, :, None] == np.unique(grades)).sum(1)


def fleiss(counts: np.ndarray) -> float:
    """NaN if every rating is the same."""
    return float(fleiss_kappa(counts))


def bootstrap_interval(statistic: Callable[[np.ndarray], float], cases: int) -> list[float] | None:
    """The 95% percentile interval. `statistic` takes the indices of one resample of the cases."""
    resamples = np.random.default_rng(0).integers(0, cases, (RESAMPLES, cases))
    with np.errstate(all="ignore"):
        values = np.array([statistic(chosen) for chosen in resamples])
    values = values[np.isfinite(values)]
    return np.quantile(values, [0.025, 0.975]).tolist() if len(values) > RESAMPLES / 2 else None
