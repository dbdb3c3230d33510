"""Time to an event: Cox regression, Kaplan-Meier curves and the log-rank test."""

import warnings

import numpy as np
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from nephroloop.study.outcomes.regression import (
    LARGEST_STANDARD_ERROR,
    TOO_FEW_EVENTS,
    NotEstimable,
    check_independent,
)
from nephroloop.study.result import Row


def cox(score: np.ndarray, failed: np.ndarray, time: np.ndarray, *covariates: np.ndarray) -> Row:
    """The hazard ratio is for one unit of the score. Ties are handled by Efron's method."""
    check_independent([score, *covariates])
    design = stats.zscore(np.column_stack([score, *covariates]))
    with warnings.catch_warnings(action="ignore"):
        try:
            fit = PHReg(time, design, failed, ties="efron").fit()
            is_finite = fit.bse[0] < LARGEST_STANDARD_ERROR
        except np.linalg.LinAlgError:
            is_finite = False
    if not is_finite:
        raise NotEstimable(TOO_FEW_EVENTS)
    return {
        "n": len(score),
        "failures": int(failed.sum()),
        "hazard_ratio": np.exp(fit.params[0] / score.std()),
        "hazard_ratio_interval": np.exp(fit.conf_int()[0] / score.std()).tolist(),
        "p": fit.pvalues[0],
    }


def split_at_median(score: np.ndarray) -> tuple[float, np.ndarray]:
    """The cut, and who is above it. If the median is the top value, the next lower is the cut."""
    cut = float(np.median(score))
    cut = cut if (score > cut).any() else float(score[score < cut].max())
    return cut, score > cut


def log_rank(is_high: np.ndarray, failed: np.ndarray, time: np.ndarray) -> Row:
    try:
        chi2, p = survdiff(time, failed, is_high.astype(int))
    except np.linalg.LinAlgError as error:
        raise NotEstimable("no event falls in a time when both groups were followed") from error
    return {"n": len(time), "above": int(is_high.sum()), "chi2": float(chi2), "p": float(p)}


def kaplan_meier(failed: np.ndarray, time: np.ndarray) -> tuple[list[float], list[float]]:
    """The times of the curve's steps, from 0 to the last follow-up, and its height from each."""
    curve = SurvfuncRight(time, failed)
    shares = [1.0, *curve.surv_prob.tolist()]
    return [0.0, *curve.surv_times.tolist(), float(time.max())], [*shares, shares[-1]]
