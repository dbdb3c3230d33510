"""The tests and regressions of Ginley et al. 2021 and Kawazoe et al. 2022, on complete cases."""

import math
import warnings
from collections.abc import Mapping

import numpy as np
from scipy import stats
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.outliers_influence import variance_inflation_factor

from nephroloop.study.result import Row

_SPARE_CASES = 3


class NotEstimable(Exception):
    """These data cannot give the figure. The message says why."""


def complete(columns: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """The columns, without the cases that lack any of them."""
    values = np.array(list(columns.values()))
    values = values[:, ~np.isnan(values).any(0)]
    if values.shape[1] < len(values) + _SPARE_CASES:
        raise NotEstimable(f"all that it needs is known for only {values.shape[1]} of the biopsies")
    for name, column in zip(columns, values, strict=True):
        if not np.ptp(column):
            raise NotEstimable(f"{name} is the same in every biopsy, so there is one class only")
    return list(values)


def _design(*columns: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(columns[0])), *columns])


def linear(score: np.ndarray, outcome: np.ndarray) -> Row:
    fit = OLS(outcome, _design(score)).fit()
    return {
        "n": len(score), "intercept": fit.params[0], "slope": fit.params[1],
        "slope_interval": fit.conf_int()[1].tolist(), "r2": fit.rsquared, "f": fit.fvalue,
        "p": fit.f_pvalue,
    }  # fmt: skip


def dependent_r2(first: np.ndarray, second: np.ndarray, outcome: np.ndarray) -> Row:
    """Williams' t (Steiger 1980): does one score explain more of the outcome than the other?"""
    n, matrix = len(outcome), np.corrcoef([first, second, outcome])
    one, other = abs(matrix[2, :2])
    between = matrix[0, 1] * np.prod(np.copysign(1, matrix[2, :2]))
    if abs(between) > 1 - 1e-9:
        raise NotEstimable("the two scores say the same")
    spread = (
        2 * (n - 1) / (n - 3) * np.linalg.det(matrix) + (one + other) ** 2 / 4 * (1 - between) ** 3
    )
    t = (one - other) * math.sqrt((n - 1) * (1 + between) / spread)
    return {
        "n": n,
        "r2": [one**2, other**2],
        "t": t,
        "df": n - 3,
        "p": 2 * stats.t.sf(abs(t), n - 3),
    }


def logistic(score: np.ndarray, failed: np.ndarray) -> Row:
    yes, no = score[failed == 1], score[failed == 0]
    if yes.min() >= no.max() or no.min() >= yes.max():
        raise NotEstimable(
            "the score parts the two outcomes completely (perfect separation), so no odds ratio "
            "exists. See the Mann-Whitney test"
        )
    with warnings.catch_warnings(action="ignore"):
        fit = Logit(failed, _design(score / score.std())).fit(disp=False, maxiter=200)
    return {
        "n": len(score), "failures": len(yes), "odds_ratio": np.exp(fit.params[1] / score.std()),
        "odds_ratio_interval": np.exp(fit.conf_int()[1] / score.std()).tolist(),
        "wald": fit.tvalues[1] ** 2, "wald_p": fit.pvalues[1],
        "chi2": fit.llr, "chi2_p": fit.llr_pvalue,
    }  # fmt: skip


def mann_whitney(score: np.ndarray, group: np.ndarray) -> Row:
    """`group` is 1 or 0."""
    yes, no = score[group == 1], score[group == 0]
    test = stats.mannwhitneyu(yes, no)
    return {
        "n_yes": len(yes), "median_yes": np.median(yes), "n_no": len(no),
        "median_no": np.median(no), "u": test.statistic, "p": test.pvalue,
    }  # fmt: skip


def multivariable(
    names: list[str], predictors: list[np.ndarray], outcome: np.ndarray
) -> tuple[Row, list[Row]]:
    """The whole model's figures, and a row for each predictor."""
    design = _design(*predictors)
    if np.linalg.matrix_rank(np.corrcoef(predictors)) < len(predictors):
        raise NotEstimable("one predictor follows from the others. Leave it out")
    fit = OLS(outcome, design).fit()
    rows = [
        {
            "predictor": name, "coefficient": fit.params[i], "interval": fit.conf_int()[i].tolist(),
            "standardised": fit.params[i] * design[:, i].std() / outcome.std(), "p": fit.pvalues[i],
            "vif": variance_inflation_factor(design, i),
        }
        for i, name in enumerate(names, 1)
    ]  # fmt: skip
    whole = {
        "n": len(outcome),
        "r2": fit.rsquared,
        "adjusted_r2": fit.rsquared_adj,
        "f": fit.fvalue,
        "p": fit.f_pvalue,
    }
    return whole, rows
