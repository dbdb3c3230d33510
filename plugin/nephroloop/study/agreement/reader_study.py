"""A whole reader study: agreement on each measure, and conditions such as aided against unaided."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from nephroloop.errors import InputError, OptionError
from nephroloop.options.studies import CATEGORY, RatingOptions
from nephroloop.study.agreement.analysis import agreement, grades_of
from nephroloop.study.agreement.icc import absolute_icc
from nephroloop.study.agreement.kappa import RESAMPLES, bootstrap_interval, category_counts, fleiss
from nephroloop.study.agreement.ratings import Ratings
from nephroloop.study.plots import Estimate, EstimatePlot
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
    _add_times(result, groups)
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
    estimates: list[Estimate] = []
    for ratings in groups:
        try:
            part = agreement(", ".join(filter(None, (ratings.measure, ratings.condition))), ratings)
        except InputError as error:
            result.notes.append(str(error))
            continue
        result.parts.append(part)
        analysed.append(ratings)
        found = part.to_json()
        people = " and ".join(ratings.raters[index] for index in ratings.people)
        pair: Row = next((row for row in found.get("pairs", ()) if row["raters"] == people), {})
        estimates += _icc_estimates(ratings, found)
        rows.append(
            {
                "measure": ratings.measure,
                "condition": ratings.condition or None,
                "cases": len(ratings.cases),
                "flagged": len(ratings.flags),
                "icc2_1": part.figures.get("icc2_1_without_model", part.figures["icc2_1"]),
                "cohen_kappa": pair.get("kappa"),
                "fleiss_kappa": found.get("fleiss", [{}])[0].get("kappa"),
                "median_seconds": float(np.median(ratings.seconds)) if ratings.seconds else None,
            }
        )
    if not rows:
        raise InputError(title, f"has nothing to compare. {result.notes[0]}")
    result.summary = f"{len(rows)} analyses, one for each measure and condition."
    plot = EstimatePlot("Each ICC, with its 95% interval", "ICC(2,1)", "Measure", estimates)
    text = "Cohen's kappa is given where there are two people."
    result.add("overview", "Agreement among the people", rows, text, [plot] * bool(estimates))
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


def _icc_estimates(ratings: Ratings, found: Row) -> Iterator[Estimate]:
    has_both = "icc_without_model" in found
    for key, raters in (("icc_without_model", "people"), ("icc", "with the model" * has_both)):
        for form in found.get(key, ()):
            if form["form"] == "ICC(2,1)" and form["icc"] is not None:
                series = ", ".join(filter(None, (ratings.condition, raters)))
                ends = form["interval"] if None not in (form["interval"] or [None]) else None
                yield Estimate(ratings.measure, series, form["icc"], ends)


def _add_times(result: StudyResult, groups: Sequence[Ratings]) -> None:
    """Measures that share a table's rows share their times, which are then given once."""
    distinct = {(own.condition, repr(own.seconds_by_rater)): own for own in groups}
    timed = [own for own in distinct.values() if own.seconds_by_rater]
    is_shared = len({own.condition for own in timed}) == len(timed)
    rows, estimates = [], []
    for ratings in timed:
        task = ", ".join(filter(None, (ratings.measure * (not is_shared), ratings.condition)))
        everyone = {"all the people": ratings.seconds} if len(ratings.people) > 1 else {}
        for rater, seconds in (ratings.seconds_by_rater | everyone).items():
            if seconds:
                low, median, high = np.quantile(seconds, [0.25, 0.5, 0.75]).tolist()
                row = {"task": task or None, "rater": rater, "ratings": len(seconds)}
                rows.append(row | {"median_seconds": median, "quartiles": [low, high]})
                estimates.append(Estimate(rater, task, median, [low, high], seconds))
    plot = EstimatePlot(
        "Each rating's time, with the median and quartiles", "Seconds", "Rater", estimates
    )
    result.add("times", "Time taken", rows, "", [plot] * bool(rows))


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
