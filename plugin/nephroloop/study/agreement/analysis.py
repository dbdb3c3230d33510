"""How well raters agree with each other, and whether a model does as well as they do."""

from itertools import combinations

import numpy as np
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from nephroloop.errors import InputError
from nephroloop.scoring.bands import banff_ci
from nephroloop.study.agreement.icc import intraclass
from nephroloop.study.agreement.ratings import Ratings
from nephroloop.study.result import Plot, Row, Section, StudyResult

_FEWEST_CASES, _HIGHEST_GRADE, _MOST_PLOTS = 3, 12, 15


def agreement(title: str, ratings: Ratings) -> StudyResult:
    if len(ratings.raters) < 2:
        raise InputError(title, "has one rater only. Agreement needs at least two.")
    if len(ratings.cases) < _FEWEST_CASES:
        raise InputError(
            title,
            f"has {len(ratings.cases)} cases that all of {', '.join(ratings.raters)} rated. "
            f"Agreement needs {_FEWEST_CASES}.",
        )
    values = np.array(list(ratings.cases.values()))
    is_numeric = values.dtype.kind in "fi"
    figures = {
        "cases": len(values),
        "raters": ratings.raters,
        "measure": ratings.measure,
        "icc2_1": None,
    }
    findings = StudyResult(title, f"{len(values)} cases, {len(ratings.raters)} raters.", figures)
    findings.left_out += ratings.left_out
    if len(np.unique(values)) == 1:
        findings.notes.append("Every rating is the same, so there is no variation to agree on.")
        return findings
    if is_numeric:
        _add_icc(findings, values)
    else:
        findings.notes.append("The ratings are categories, so only plain kappa applies.")
    _add_pairs(
        findings,
        ratings,
        values,
        _grades(findings, values, "%" in ratings.measure) if is_numeric else values,
    )
    if is_numeric and ratings.model:
        _add_model(findings, ratings, values)
    return findings


def _add_icc(findings: StudyResult, values: np.ndarray) -> None:
    forms = intraclass(values)
    findings.figures |= {key: form["icc"] for key, form in forms.items()}
    text = "ICC(2,1) is the usual choice: it counts a rater who is always higher as disagreeing."
    findings.sections.append(Section("icc", "Intraclass correlation", list(forms.values()), text))
    value, (low, high) = forms["icc2_1"]["icc"], forms["icc2_1"]["interval"]
    if None not in (value, low, high):
        findings.summary += f" ICC(2,1) is {value:.3f} (95% interval {low:.3f} to {high:.3f})."


def _grades(findings: StudyResult, values: np.ndarray, is_percent: bool) -> np.ndarray | None:
    """Whole or half grades as they are, and percentages in bands."""
    is_small = values.min() >= 0 and values.max() <= _HIGHEST_GRADE
    for steps in (values, 2 * values) if is_small and not is_percent else ():
        if (steps == steps.round()).all():
            return steps.astype(int)
    if is_percent or (values.min() >= 0 and _HIGHEST_GRADE < values.max() <= 100):
        findings.notes.append(
            "For kappa the figures are taken as percentages, in Banff ci's bands."
        )
        return np.vectorize(banff_ci)(values)
    findings.notes.append("Kappa needs grades or percentages, so it is not given.")
    return None


def _add_pairs(
    findings: StudyResult, ratings: Ratings, values: np.ndarray, grades: np.ndarray | None
) -> None:
    rows, plots = [], []
    for (one, first), (other, second) in combinations(enumerate(ratings.raters), 2):
        row: Row = {"raters": f"{first} and {second}"}
        row |= {} if grades is None else _kappas(grades[:, one], grades[:, other])
        if (areas := ratings.overlaps.get((first, second))) is not None:
            is_mixed = areas[0, 0] < areas.sum() > areas[1, 1]
            cells = [0, 0, 1, 1], [0, 1, 0, 1]
            row["pixel_kappa"] = (
                cohen_kappa_score(*cells, sample_weight=areas.ravel()) if is_mixed else None
            )
        if values.dtype.kind in "fi":
            own, theirs = values[:, one], values[:, other]
            bias, reach = float((own - theirs).mean()), 1.96 * float((own - theirs).std(ddof=1))
            row |= _correlations(own, theirs) | {
                "bias": bias,
                "limits": [bias - reach, bias + reach],
            }
            levels = {"+1.96 SD": bias + reach, "mean": bias, "-1.96 SD": bias - reach}
            means, differences = ((own + theirs) / 2).tolist(), (own - theirs).tolist()
            plots.append(
                Plot(
                    row["raters"],
                    f"Mean {ratings.measure}",
                    "Difference",
                    means,
                    differences,
                    levels,
                )
            )
        rows.append(row)
    text = "Bias is the first minus the second, and the limits are Bland and Altman's." * bool(
        plots
    )
    findings.sections.append(
        Section("pairs", "Each pair of raters", rows, text, plots[:_MOST_PLOTS])
    )


def _kappas(own: np.ndarray, theirs: np.ndarray) -> Row:
    used, is_ordered = np.unique([own, theirs]), own.dtype.kind == "i"
    labels = np.arange(used[0], used[-1] + 1) if is_ordered else used
    kinds = {"kappa": None} | (
        {"linear_kappa": "linear", "quadratic_kappa": "quadratic"} if is_ordered else {}
    )
    return {
        name: float(cohen_kappa_score(own, theirs, labels=labels, weights=weights))
        if len(used) > 1
        else None
        for name, weights in kinds.items()
    }


def _correlations(own: np.ndarray, theirs: np.ndarray) -> Row:
    tests = {"pearson": stats.pearsonr, "spearman": stats.spearmanr}
    varies = np.ptp(own) > 0 and np.ptp(theirs) > 0
    return {
        name: float(test(own, theirs).statistic) if varies else None for name, test in tests.items()
    }


def _add_model(findings: StudyResult, ratings: Ratings, values: np.ndarray) -> None:
    """Each person is set against the other people, and the model against those same others."""
    index = ratings.raters.index(str(ratings.model))
    model, people = values[:, index], np.delete(values, index, 1)
    if people.shape[1] < 2:
        return findings.notes.append("One person has no spread for the model to lie within.")
    others = (people.sum(1, keepdims=True) - people) / (people.shape[1] - 1)
    distances, own = abs(people - others).mean(0), float(abs(model[:, None] - others).mean())
    is_within = bool(own <= distances.max())
    findings.figures |= {
        "model_within_spread": is_within,
        "model_within_range_share": float(
            ((people.min(1) <= model) & (model <= people.max(1))).mean()
        ),
        "icc2_1_without_model": intraclass(people)["icc2_1"]["icc"],
    }
    names = [name for name in ratings.raters if name != ratings.model] + [ratings.model]
    rows = [
        {"rater": name, "mean_distance_from_the_others": distance}
        for name, distance in zip(names, [*distances.tolist(), own], strict=True)
    ]
    text = f"The model lies {'within' if is_within else 'outside'} the raters' own spread."
    findings.summary += f" {text}"
    findings.sections.append(Section("spread", "The model among the raters", rows, text))
