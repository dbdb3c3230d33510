"""How well raters agree with each other, and whether a model does as well as they do."""

from itertools import combinations

import numpy as np
from scipy import stats

from nephroloop.errors import InputError
from nephroloop.options.studies import CATEGORY, GRADE
from nephroloop.plurals import counted
from nephroloop.scoring.bands import band_of
from nephroloop.study.agreement.icc import intraclass
from nephroloop.study.agreement.kappa import (
    bootstrap_interval,
    category_counts,
    cohen,
    fleiss,
    pixel_kappa,
)
from nephroloop.study.agreement.ratings import Ratings
from nephroloop.study.plots import Plot, by_flag
from nephroloop.study.result import Row, StudyResult

_FEWEST_CASES, _MOST_PLOTS = 3, 15


def agreement(title: str, ratings: Ratings) -> StudyResult:
    if len(ratings.raters) < 2:
        raise InputError(
            title,
            f"has {'one rater only' if ratings.raters else 'no rater'}. Agreement needs at least "
            "two. If one was passed over, name them all with --raters.",
        )
    if len(ratings.cases) < _FEWEST_CASES:
        raise InputError(
            title,
            f"has {len(ratings.cases)} cases that all of {', '.join(ratings.raters)} rated. "
            f"Agreement needs {_FEWEST_CASES}. Add cases, or choose fewer --raters."
            + "".join(f" Left out is {line}." for line in ratings.left_out[-1:]),
        )
    values, grades = ratings.values, grades_of(ratings)
    result = StudyResult(title, f"{len(values)} cases, {len(ratings.raters)} raters.")
    result.figures = {
        "cases": len(values), "raters": ratings.raters, "measure": ratings.measure,
        "scale": ratings.scale, "flagged": len(ratings.flags), "icc2_1": None,
    }  # fmt: skip
    result.figures["ratings"] = [
        {"case": case, "rater": rater, "value": value}
        for case, own in ratings.cases.items()
        for rater, value in zip(ratings.raters, own, strict=True)
    ]
    result.left_out += ratings.left_out
    result.flags += [f"{case}: {flags}" for case, flags in ratings.flags.items()]
    if len(np.unique(values)) == 1:
        result.notes.append("Every rating is the same, so there is no variation to agree on.")
        return result
    if ratings.scale == CATEGORY:
        result.notes.append(
            f"The ratings are categories ({', '.join(np.unique(values)[:20])}), so only plain "
            "kappa applies. If they have an order, give it with --categories."
        )
    else:
        _add_icc(result, ratings)
    if grades is not None:
        _add_fleiss(result, ratings, grades)
    elif ratings.scale is None:
        result.notes.append(
            "Kappa is not given, because the table does not show what the ratings are. Are they "
            "percentages, grades or counts? Give --scale."
        )
    _add_pairs(result, ratings, grades)
    if ratings.model and ratings.scale != CATEGORY:
        _add_model(result, ratings)
    if ratings.flags:
        result.summary += f" It uses {counted(len(ratings.flags), 'flagged case')}."
    return result


def grades_of(ratings: Ratings) -> np.ndarray | None:
    """What kappa compares, (cases, raters): grades, categories, or figures put into bands."""
    if ratings.bands and ratings.scale != CATEGORY:
        return np.vectorize(lambda value: band_of(value, *ratings.bands))(ratings.values)
    return ratings.values if ratings.scale in (GRADE, CATEGORY) else None


def _groups(ratings: Ratings) -> dict[str, list[int]]:
    """The raters of the headline, and then all of them if a model is among them."""
    everyone = list(range(len(ratings.raters)))
    if ratings.model and len(ratings.people) > 1:
        return {
            f"among the {len(ratings.people)} people": ratings.people,
            "with the model": everyone,
        }
    return {"": everyone}


def _headline(statistic: str, estimates: dict[str, tuple[float | None, list | None]]) -> str:
    parts = [
        f"{value:.3f}"
        + (" (95% interval {:.3f} to {:.3f})".format(*ends) if ends and None not in ends else "")
        + f" {group}".rstrip()
        for group, (value, ends) in estimates.items()
        if value is not None
    ]
    return f" {statistic} is {', and '.join(parts)}." if parts else ""


def _add_icc(result: StudyResult, ratings: Ratings) -> None:
    estimates, groups = {}, _groups(ratings)
    text = "ICC(2,1) is the usual choice: it counts a rater who is always higher as disagreeing."
    for group, raters in groups.items():
        forms = intraclass(ratings.values[:, raters])
        estimates[group] = forms["icc2_1"]["icc"], forms["icc2_1"]["interval"]
        suffix = "" if len(raters) == len(ratings.raters) else "_without_model"
        result.figures |= {key + suffix: form["icc"] for key, form in forms.items()}
        result.add(f"icc{suffix}", f"Intraclass correlation {group}", list(forms.values()), text)
        text = ""
    result.summary += _headline("ICC(2,1)", estimates)


def _add_fleiss(result: StudyResult, ratings: Ratings, grades: np.ndarray) -> None:
    rows, estimates = [], {}
    for group, raters in _groups(ratings).items():
        if (counts := category_counts(grades[:, raters])).shape[1] > 1:
            interval = bootstrap_interval(lambda cases: fleiss(counts[cases]), len(counts))
            estimates[group] = fleiss(counts), interval
            rows.append({"raters": group or "all", "kappa": fleiss(counts), "interval": interval})
    tops = ", ".join(f"{top:g}" for top in ratings.bands)
    text = f"For every kappa, the figures are put into bands that end at {tops}." if tops else ""
    result.add("fleiss", "Fleiss' kappa", rows, text)
    if ratings.scale == CATEGORY and len(ratings.raters) == 2:
        pair = cohen(grades[:, 0], grades[:, 1], is_ordered=False)
        result.summary += _headline("Cohen's kappa", {"": (pair["kappa"], pair["kappa_interval"])})
    elif ratings.scale == CATEGORY:
        result.summary += _headline("Fleiss' kappa", dict(estimates))
    elif tops:
        result.notes.append(text)


def _add_pairs(result: StudyResult, ratings: Ratings, grades: np.ndarray | None) -> None:
    rows, plots, values = [], [], ratings.values
    for (one, first), (other, second) in combinations(enumerate(ratings.raters), 2):
        row: Row = {"raters": f"{first} and {second}"}
        if grades is not None:
            row |= cohen(grades[:, one], grades[:, other], ratings.scale != CATEGORY)
        if (areas := ratings.overlaps.get((first, second))) is not None:
            row["pixel_kappa"] = pixel_kappa(areas)
            kappas = ratings.pixel_kappas.get((first, second))
            row["mean_pixel_kappa"] = float(np.mean(kappas)) if kappas else None
        if ratings.scale != CATEGORY:
            own, theirs = values[:, one], values[:, other]
            bias, reach = float((own - theirs).mean()), 1.96 * float((own - theirs).std(ddof=1))
            row |= _correlations(own, theirs) | {
                "bias": bias,
                "limits": [bias - reach, bias + reach],
            }
            flagged = np.array([case in ratings.flags for case in ratings.cases])
            plots.append(
                Plot(
                    "bland-altman",
                    row["raters"],
                    f"Mean {ratings.measure}",
                    f"{first} minus {second}",
                    by_flag((own + theirs) / 2, own - theirs, flagged),
                    {"+1.96 SD": bias + reach, "mean": bias, "-1.96 SD": bias - reach},
                )
            )
        rows.append(row)
    text = "Bias is the first minus the second, and the limits are Bland and Altman's."
    result.add("pairs", "Each pair of raters", rows, text if plots else "", plots[:_MOST_PLOTS])


def _correlations(own: np.ndarray, theirs: np.ndarray) -> Row:
    if not (np.ptp(own) and np.ptp(theirs)):
        return dict.fromkeys(("pearson", "pearson_interval", "spearman"))
    pearson = stats.pearsonr(own, theirs)
    return {
        "pearson": float(pearson.statistic),
        "pearson_interval": list(map(float, pearson.confidence_interval()))
        if len(own) > 3
        else None,
        "spearman": float(stats.spearmanr(own, theirs).statistic),
    }


def _add_model(result: StudyResult, ratings: Ratings) -> None:
    """Each person is set against the other people, and the model against those same others."""
    values = ratings.values
    model, people = values[:, ratings.raters.index(str(ratings.model))], values[:, ratings.people]
    if people.shape[1] < 2:
        return result.notes.append("One person has no spread for the model to lie within.")
    others = (people.sum(1, keepdims=True) - people) / (people.shape[1] - 1)
    distances, own = abs(people - others).mean(0), float(abs(model[:, None] - others).mean())
    is_within = bool(own <= distances.max())
    is_in_range = (people.min(1) <= model) & (model <= people.max(1))
    result.figures |= {
        "model_within_spread": is_within,
        "model_within_range_share": float(is_in_range.mean()),
    }
    names = [ratings.raters[index] for index in ratings.people] + [ratings.model]
    rows = [
        {"rater": name, "mean_distance_from_the_others": distance}
        for name, distance in zip(names, [*distances.tolist(), own], strict=True)
    ]
    text = f"The model lies {'within' if is_within else 'outside'} the raters' own spread."
    result.summary += f" {text}"
    result.add("spread", "The model among the raters", rows, text)
