"""Set each score against each outcome. No model holds two scores, since they overlap."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import combinations, product

import numpy as np
from sklearn.metrics import roc_curve

from nephroloop.scoring.score_labels import LABELS
from nephroloop.study.outcomes import regression, survival
from nephroloop.study.outcomes.egfr import EGFR
from nephroloop.study.outcomes.regression import NotEstimable, complete
from nephroloop.study.outcomes.variables import FAILURE, SLOPE, Columns, Variables
from nephroloop.study.plots import Plot, by_flag
from nephroloop.study.result import Row, StudyResult

_HIGHEST_VIF, _EVENTS_PER_PREDICTOR = 5, 10


class Models:
    """Adds each analysis to `result`, or a note that says why the data do not allow it."""

    def __init__(self, result: StudyResult, variables: Variables, included: np.ndarray) -> None:
        self._result, self._variables, self._included = result, variables, included
        self._adjusters: Columns = {}
        baseline = {name: own for name, own in variables.measured.items() if name == EGFR}
        for name, values in (variables.covariates | baseline).items():
            if len(set(values[~np.isnan(values)])) > 1:
                self._adjusters[name] = values
            else:
                result.notes.append(f"{name} does not vary, so no model is adjusted for it.")

    def fit_all(self) -> None:
        variables = self._variables
        self._linear()
        self._dependent_r2()
        self._multivariable()
        self._with_and_without_adjusting("logistic", "Logistic regression", variables.events, {})
        self._roc()
        self._mann_whitney()
        if variables.time:
            failure = {FAILURE: variables.events[FAILURE]}
            self._with_and_without_adjusting("cox", "Cox regression", failure, variables.time)
            self._kaplan_meier(failure | variables.time)

    @contextmanager
    def _explained(self, analysis: str) -> Iterator[None]:
        try:
            yield
        except NotEstimable as reason:
            self._result.notes.append(f"No {analysis}: {reason}.")

    def _complete(self, names: list[str], others: Columns) -> tuple[list[np.ndarray], np.ndarray]:
        """Those scores and then the other columns, and which of their cases are flagged."""
        scores = {name: self._variables.scores[name] for name in names}
        if twice := scores.keys() & others.keys():
            raise NotEstimable(f"{min(twice)} cannot be set against itself")
        columns = {
            name: np.where(self._included, own.values, np.nan) for name, own in scores.items()
        }
        values, used = complete(columns | others)
        flagged = np.any([list(map(bool, score.flags)) for score in scores.values()], axis=0)
        return values, flagged[used]

    def _adjusters_for(self, score: str, outcome: str) -> Columns:
        return {name: own for name, own in self._adjusters.items() if name not in (score, outcome)}

    def _linear(self) -> None:
        rows, plots = [], []
        for (outcome, values), score in product(
            self._variables.measured.items(), self._variables.scores
        ):
            with self._explained(f"regression of {outcome} on {score}"):
                (x, y), flagged = self._complete([score], {outcome: values})
                fit = regression.linear(x, y)
                rows.append({"outcome": outcome, "score": score} | fit | _count(flagged))
                axes = _axis_title(score), f"{outcome}, in a year" if outcome == SLOPE else outcome
                line = float(fit["intercept"]), float(fit["slope"])
                caption = f"{outcome} against {score}: R² {fit['r2']:.2f}"
                plots.append(Plot("scatter", caption, *axes, by_flag(x, y, flagged), line=line))
        self._result.add("linear", "Linear regression", rows, "", plots)

    def _dependent_r2(self) -> None:
        rows, pairs = [], list(combinations(self._variables.scores, 2))
        for (outcome, values), pair in product(self._variables.measured.items(), pairs):
            with self._explained(f"test between {' and '.join(pair)} for {outcome}"):
                columns, flagged = self._complete(list(pair), {outcome: values})
                test = regression.dependent_r2(*columns)
                rows.append(
                    {"outcome": outcome, "scores": " and ".join(pair)} | test | _count(flagged)
                )
        text = "Williams' t, between the first score's R² and the second's."
        self._result.add("dependent_r2", "Does one score explain more?", rows, text)

    def _multivariable(self) -> None:
        fits, rows, measured = [], [], self._variables.measured
        for outcome, score in product(sorted(measured, key=SLOPE.__ne__), self._variables.scores):
            if not (adjusters := self._adjusters_for(score, outcome)):
                continue
            with self._explained(f"adjusted regression of {outcome} on {score}"):
                (*xs, y), flagged = self._complete(
                    [score], adjusters | {outcome: measured[outcome]}
                )
                whole, own = regression.multivariable([score, *adjusters], xs, y)
                model = {"outcome": outcome, "score": score}
                fits.append(model | whole | _count(flagged))
                rows += [model | row for row in own]
                if own[0]["vif"] > _HIGHEST_VIF:
                    self._result.notes.append(
                        f"{score} overlaps with its covariates (VIF {own[0]['vif']:.1f}), so its "
                        f"adjusted effect on {outcome} is unsure."
                    )
        self._result.figures |= {"multivariable_fit": fits[0]} if fits else {}
        self._result.add("multivariable_fits", "Adjusted linear models", fits)
        self._result.add("multivariable", "Their coefficients", rows)

    def _with_and_without_adjusting(
        self, key: str, title: str, events: Columns, time: Columns
    ) -> None:
        fit: Callable[..., Row] = survival.cox if time else regression.logistic
        plain, adjusted = [], []  # type: ignore[var-annotated]
        for (event, values), score in product(events.items(), self._variables.scores):
            adjusters = self._adjusters_for(score, event)
            for rows, more in [(plain, {}), *[(adjusted, adjusters)] * bool(adjusters)]:
                name = f"{'adjusted ' * bool(more)}{title if time else title.lower()}"
                with self._explained(f"{name} of {event} on {score}"):
                    columns, flagged = self._complete([score], {event: values} | time | more)
                    rows.append({"group": event, "score": score} | fit(*columns) | _count(flagged))
                    fewest = columns[1].sum() if time else min(np.bincount(columns[1].astype(int)))
                    if more:
                        rows[-1]["events_per_predictor"] = float(fewest / (len(more) + 1))
        text = f"The {'hazard' if time else 'odds'} ratio is for one unit of the score."
        self._result.add(key, title, plain, text)
        text = (
            f"Adjusted for {', '.join(self._adjusters)}. With under {_EVENTS_PER_PREDICTOR} events "
            "for each predictor, a model is likely to be overfitted."
        )
        self._result.add(f"{key}_adjusted", f"{title}, adjusted", adjusted, text)

    def _roc(self) -> None:
        rows, plots = [], []
        for event, values in self._variables.events.items():
            curves = {}
            for score in self._variables.scores:
                with self._explained(f"ROC curve of {score} for {event}"):
                    (x, failed), flagged = self._complete([score], {event: values})
                    area = regression.auc(x, failed)
                    rows.append({"group": event, "score": score} | area | _count(flagged))
                    false, true, _ = roc_curve(failed, x)
                    curves[f"{score}, AUC {area['auc']:.2f}"] = false.tolist(), true.tolist()
            if curves:
                plots.append(
                    Plot(
                        "roc",
                        f"Each score against {event}",
                        "1 - specificity",
                        "Sensitivity",
                        curves,
                        line=(0, 1),
                    )
                )
        text = (
            "A higher score is taken to predict the event, so an AUC under 0.5 means the reverse."
        )
        self._result.add("roc", "ROC curves", rows, text, plots)

    def _mann_whitney(self) -> None:
        rows, groups = [], self._variables.events | self._variables.groups
        for (group, values), score in product(groups.items(), self._variables.scores):
            with self._explained(f"Mann-Whitney test of {score} by {group}"):
                (x, member), flagged = self._complete([score], {group: values})
                if len(set(member)) > 2:
                    raise NotEstimable("it has more than two values")
                test = regression.mann_whitney(x, 1.0 * (member == member.max()))
                rows.append({"group": group, "score": score} | test | _count(flagged))
        self._result.add("mann_whitney", "Mann-Whitney test", rows)

    def _kaplan_meier(self, failure_and_time: Columns) -> None:
        rows, plots, (_, time_title) = [], [], failure_and_time
        for score in self._variables.scores:
            with self._explained(f"Kaplan-Meier curves by {score}"):
                (x, failed, time), flagged = self._complete([score], failure_and_time)
                cut, is_high = survival.split_at_median(x)
                test = survival.log_rank(is_high, failed, time)
                rows.append({"score": score, "cut": cut} | test | _count(flagged))
                curves = {
                    f"{side} {cut:.3g} (n = {own.sum()})": survival.kaplan_meier(
                        failed[own], time[own]
                    )
                    for side, own in (("up to", ~is_high), ("over", is_high))
                }
                caption = f"By {score}: log-rank p {test['p']:.2g}"
                plots.append(
                    Plot("kaplan-meier", caption, time_title, f"Free of {FAILURE}", curves)
                )
        self._result.add("log_rank", "Kaplan-Meier curves", rows, "", plots)


def _count(flagged: np.ndarray) -> Row:
    return {"flagged": int(flagged.sum())}


def _axis_title(score: str) -> str:
    unit = " (%)" if score.endswith("_percent") else ""
    return LABELS[score][0] + unit if score in LABELS and (unit or "_" not in score) else score
