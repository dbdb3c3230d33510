"""Intraclass correlations (Shrout and Fleiss 1979), with McGraw and Wong's 1996 intervals.

statsmodels, SciPy and scikit-learn lack them, and pingouin is under the GPL.
"""

import numpy as np
from scipy import stats

from nephroloop.study.result import Row

_FORMS = {1: "raters differ by case", 2: "absolute agreement", 3: "consistency"}


def intraclass(ratings: np.ndarray) -> dict[str, Row]:
    """All six forms, from (cases, raters). One that is undefined for these ratings is None."""
    n, k = ratings.shape
    rows, columns, error = _mean_squares(ratings)
    within = (columns + (n - 1) * error) / n
    forms = {}
    with np.errstate(all="ignore"):
        singles = {
            1: _from_ratio(rows / within, n - 1, n * (k - 1), k),
            2: _absolute(rows, columns, error, n, k),
            3: _from_ratio(rows / error, n - 1, (n - 1) * (k - 1), k),
        }
        for form, single in singles.items():
            for name, values in (("1", single), ("k", k * single / (1 + (k - 1) * single))):
                value, low, high = (
                    float(v) if np.isfinite(v) and v <= 1 + 1e-9 else None for v in values
                )
                unit = "one rater" if name == "1" else f"the mean of {k}"
                forms[f"icc{form}_{name}"] = {
                    "form": f"ICC({form},{name})", "meaning": f"{_FORMS[form]}, {unit}",
                    "icc": value, "interval": [low, high],
                }  # fmt: skip
    return forms


def absolute_icc(ratings: np.ndarray) -> float:
    """ICC(2,1) alone, with no interval."""
    return _absolute_value(*_mean_squares(ratings), *ratings.shape)


def _mean_squares(ratings: np.ndarray) -> tuple[float, float, float]:
    """Between cases, between raters, and of the error."""
    n, k = ratings.shape
    rows, columns = k * ratings.mean(1).var(ddof=1), n * ratings.mean(0).var(ddof=1)
    residue = ratings - ratings.mean(1, keepdims=True) - ratings.mean(0) + ratings.mean()
    # A trace of error keeps perfect agreement finite.
    error = (residue**2).sum() / (n - 1) / (k - 1) + 1e-15 * ratings.var()
    return rows, columns, error


def _absolute_value(rows: float, columns: float, error: float, n: int, k: int) -> float:
    return (rows - error) / (rows + (k - 1) * error + k * (columns - error) / n)


def _from_ratio(ratio: float, first: float, second: float, k: int) -> np.ndarray:
    bounds = 1, 1 / stats.f.ppf(0.975, first, second), stats.f.ppf(0.975, second, first)
    return (ratio * np.array(bounds) - 1) / (ratio * np.array(bounds) + k - 1)


def _absolute(rows: float, columns: float, error: float, n: int, k: int) -> np.ndarray:
    value = _absolute_value(rows, columns, error, n, k)
    of_raters, of_error = k * value * columns, (n * (1 + (k - 1) * value) - k * value) * error
    freedom = (of_raters + of_error) ** 2 / (
        of_raters**2 / (k - 1) + of_error**2 / (n - 1) / (k - 1)
    )
    scaled = rows * np.array(
        [1, 1 / stats.f.ppf(0.975, n - 1, freedom), stats.f.ppf(0.975, freedom, n - 1)]
    )
    return n * (scaled - error) / (k * columns + (k * n - k - n) * error + n * scaled)
