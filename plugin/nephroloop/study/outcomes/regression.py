"""The tests and regressions of Ginley et al. 2021 and Kawazoe et al. 2022, on complete cases."""

import math
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.outliers_influence import variance_inflation_factor

from nephroloop.study.result import Row

_SPARE_CASES = 3
# Of a coefficient for one standard deviation. Above it, the fit ran off towards infinity.
LARGEST_STANDARD_ERROR = 50
TOO_FEW_EVENTS = "the fit does not converge, as when there are too few events for its predictors"


class NotEstimable(Exception):
    """These data cannot give the figure. The message says why."""


def complete(columns: Mapping[str, np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """The columns without the cases that lack any of them, and which cases those are."""
    values = np.array(list(columns.values()))
    values = values[:, used := ~np.isnan(values).any(0)]
    if (known := values.shape[1]) < (fewest := len(values) + _SPARE_CASES):
        raise NotEstimable(f"it needs {fewest} biopsies with all its values, and has only {known}")
    for name, column in zip(columns, values, strict=True):
        if not np.ptp(column):
            raise NotEstimable(f"{name} is the same in every biopsy, so there is one class only")
    return list(values), used


def check_independent(predictors: Sequence[np.ndarray]) -> None:
    if len(predictors) > 1 and np.linalg.matrix_rank(np.corrcoef(predictors)) < len(predictors):
        raise NotEstimable("one predictor follows from the others. Leave it out")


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


def logistic(score: np.ndarray, failed: np.ndarray, *covariates: np.ndarray) -> Row:
    """The odds ratio is for one unit of the score. χ² is the whole model's likelihood ratio."""
    yes, no = score[failed == 1], score[failed == 0]
    if yes.min() >= no.max() or no.min() >= yes.max():
        raise NotEstimable(
            "the score parts the two outcomes completely (perfect separation), so no odds ratio "
            "exists. See the Mann-Whitney test"
        )
    check_independent([score, *covariates])
    with warnings.catch_warnings(action="ignore"):
        model = Logit(failed, _design(*map(stats.zscore, (score, *covariates))))
        try:
            fit = model.fit(disp=False, maxiter=200)
        except np.linalg.LinAlgError as error:
            raise NotEstimable(TOO_FEW_EVENTS) from error
    if not (fit.mle_retvals["converged"] and fit.bse[1] < LARGEST_STANDARD_ERROR):
        raise NotEstimable(TOO_FEW_EVENTS)
    return {
        "n": len(score), "failures": len(yes), "odds_ratio": np.exp(fit.params[1] / score.std()),
        "odds_ratio_interval": np.exp(fit.conf_int()[1] / score.std()).tolist(),
        "wald": fit.tvalues[1] ** 2, "wald_p": fit.pvalues[1],
        "chi2": fit.llr, "chi2_p": fit.llr_pvalue,
    }  # fmt: skip


def auc(score: np.ndarray, failed: np.ndarray) -> Row:
    """The area under the ROC curve, with the interval of DeLong et al. 1988."""
    yes, no = score[failed == 1], score[failed == 0]
    ranks, area, interval = stats.rankdata(score), float(roc_auc_score(failed, score)), None
    if min(len(yes), len(no)) > 1 and 0 < area < 1:
        variance = sum(
            ((ranks[failed == label] - stats.rankdata(own)) / len(other)).var(ddof=1) / len(own)
            for label, own, other in ((1, yes, no), (0, no, yes))
        )
        interval = np.clip(area + 1.959964 * math.sqrt(variance) * np.array([-1, 1]), 0, 1).tolist()
    return {"n": len(score), "failures": len(yes), "auc": area, "interval": interval}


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
    check_independent(predictors)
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
