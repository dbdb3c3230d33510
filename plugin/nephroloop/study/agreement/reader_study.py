"""A whole reader study: agreement on each measure, and conditions such as aided against unaided."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from nephroloop.errors import InputError, OptionError
from nephroloop.options.studies import CATEGORY, RatingOptions
from nephroloop.study.agreement.analysis import agreement, grades_of
from nephroloop.study.agreement.icc import absolute_icc
from nephroloop.study.agreement.kappa import RESAMPLES, bootstrap_interval, category_counts, fleiss
from nephroloop.study.agreement.ratings import Ratings
from nephroloop.study.result import Row, StudyResult, software
from nephroloop.tables.ids import id_key

_METHODS = (
    "Only cases that every rater rated were used. Intraclass correlations follow Shrout and Fleiss "
    "(1979), with McGraw and Wong's intervals. Cohen's kappa has Fleiss, Cohen and Everitt's "
    f"large-sample interval, and Fleiss' kappa a percentile interval from {RESAMPLES} bootstrap "
    "resamples of the cases. Limits of agreement are the mean difference and 1.96 standard "
    "deviations on either side. All intervals are 95%."
)
_CONDITIONS = (
    "Conditions were compared on the people's ICC(2,1) and Fleiss' kappa, by resampling cases with "
    "all their ratings, and on time by the Mann-Whitney test."
)


def reader_study(
    title: str, groups: Sequence[Ratings], read: Row, options: RatingOptions
) -> StudyResult:
    groups = [_with_options(ratings, options) for ratings in groups]
    result = agreement(title, groups[0]) if len(groups) == 1 else _of_several(title, groups)
    bands = dict.fromkeys(
        f"For kappa, {own.measure} was put into bands ending at "
        f"{', '.join(f'{top:g}' for top in own.bands)}."
        for own in groups
        if own.bands
    )
    flagged = [f"Flagged slides were {'kept' if options.flagged == 'keep' else 'left out'}."]
    compared = [_CONDITIONS] * any(own.condition for own in groups)
    result.read = [read]
    result.methods = " ".join([_METHODS, *bands, *compared, *flagged, software()])
    return result


def _with_options(ratings: Ratings, options: RatingOptions) -> Ratings:
    try:
        ratings = replace(ratings, bands=sorted(map(float, options.bands or ratings.bands)))
    except ValueError as error:
        raise OptionError("--bands", "takes numbers, such as 5,25,50.") from error
    if options.flagged == "keep":
        return ratings
    return replace(
        ratings,
        cases={case: own for case, own in ratings.cases.items() if case not in ratings.flags},
        left_out=ratings.left_out + [f"{c}: flagged: {why}" for c, why in ratings.flags.items()],
        flags={},
    )


def _of_several(title: str, groups: Sequence[Ratings]) -> StudyResult:
    result, analysed, rows = StudyResult(title), [], []
    for ratings in groups:
        try:
            part = agreement(", ".join(filter(None, (ratings.measure, ratings.condition))), ratings)
        except InputError as error:
            result.notes.append(str(error))
            continue
        result.parts.append(part)
        analysed.append(ratings)
        kappas = part.to_json().get("fleiss", [{}])
        rows.append(
            {
                "measure": ratings.measure,
                "condition": ratings.condition or None,
                "cases": len(ratings.cases),
                "flagged": len(ratings.flags),
                "icc2_1": part.figures.get("icc2_1_without_model", part.figures["icc2_1"]),
                "fleiss_kappa": kappas[0].get("kappa"),
                "median_seconds": float(np.median(ratings.seconds)) if ratings.seconds else None,
            }
        )
    if not rows:
        raise InputError(title, f"has nothing to compare. {result.notes[0]}")
    result.summary = f"{len(rows)} analyses, one for each measure and condition."
    result.add("overview", "Agreement among the people", rows)
    first: dict[str, Ratings] = {}
    comparisons = [
        row
        for ratings in analysed
        if first.setdefault(ratings.measure, ratings) is not ratings
        for row in _compared(first[ratings.measure], ratings)
    ]
    text = "Each condition is set against the one that comes first in the table."
    result.add("conditions", "Does the condition matter?", comparisons, text)
    return result


def _compared(baseline: Ratings, other: Ratings) -> list[Row]:
    def row(statistic: str, before: float, after: float, **test: object) -> Row:
        names = {"measure": other.measure, "condition": other.condition}
        figures = {"value": after, "against": baseline.condition, "its_value": before}
        own = {"difference": after - before, "interval": None, "p": None}
        return names | {"statistic": statistic} | figures | own | test

    rows, pair = [], (baseline, other)
    if min(len(own.people) for own in pair) > 1:
        if other.scale != CATEGORY:
            values = [own.values[:, own.people] for own in pair]
            *estimates, interval = _difference(absolute_icc, pair, values)
            rows.append(row("ICC(2,1)", *estimates, interval=interval))
        counts = [
            category_counts(grades[:, own.people])
            for own in pair
            if (grades := grades_of(own)) is not None
        ]
        if counts:
            *estimates, interval = _difference(fleiss, pair, counts)
            rows.append(row("Fleiss' kappa", *estimates, interval=interval))
    if baseline.seconds and other.seconds:
        p = float(stats.mannwhitneyu(baseline.seconds, other.seconds).pvalue)
        rows.append(row("median seconds", *(float(np.median(own.seconds)) for own in pair), p=p))
    return rows


def _difference(
    statistic: Callable[[np.ndarray], float], pair: Sequence[Ratings], arrays: Sequence[np.ndarray]
) -> tuple[float, float, list[float] | None]:
    """Both values, and their difference's interval. A case is drawn with both its conditions."""
    places = [{id_key(case): index for index, case in enumerate(own.cases)} for own in pair]
    cases = sorted(places[0] | places[1])
    indices = np.array([[own.get(case, -1) for case in cases] for own in places])

    def difference(chosen: np.ndarray) -> float:
        drawn = [
            array[own[own >= 0]] for array, own in zip(arrays, indices[:, chosen], strict=True)
        ]
        return statistic(drawn[1]) - statistic(drawn[0]) if min(map(len, drawn)) > 1 else np.nan

    with np.errstate(all="ignore"):
        return (
            statistic(arrays[0]),
            statistic(arrays[1]),
            bootstrap_interval(difference, len(cases)),
        )
