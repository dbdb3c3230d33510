"""Sum up one model's results on a set of slides, and set two such sets against each other."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from nephroloop.evaluation.evaluator import SlideResult
from nephroloop.evaluation.metrics import MEAN, figures_of, rounded, rows_of
from nephroloop.options.evaluating import METRICS
from nephroloop.study.accuracy.bootstrap import (
    FEWEST_PATIENTS,
    estimate,
    means,
    medians,
    resample_weights,
)
from nephroloop.study.result import Row

Key = tuple[str, str]
"""A class and a metric."""


class Sample:
    """One model's results on one layer of some slides."""

    def __init__(self, results: Sequence[SlideResult], weights: np.ndarray | None = None) -> None:
        self.results, self.classes = results, results[0].comparison.classes
        self.patients = np.array([result.slide.patient for result in results])
        self.counts = np.array([result.comparison.counts for result in results])
        self._weights = weights

    @property
    def weights(self) -> np.ndarray:
        return resample_weights(self.patients.tolist()) if self._weights is None else self._weights

    @cached_property
    def values(self) -> dict[Key, np.ndarray]:
        """Each slide's figure, for the classes that were labelled or predicted on any."""
        figures = self._keyed(self.counts)
        return {
            key: own
            for key, own in figures.items()
            if np.isfinite(figures[key[0], "iou"]).any() and np.isfinite(own).any()
        }

    def pooled(self, weights: np.ndarray) -> dict[Key, np.ndarray]:
        """For each row of `weights`, the figure of all the slides' areas added up."""
        return self._keyed(np.tensordot(weights, self.counts, 1))

    def patient_means(self, values: np.ndarray) -> dict[str, float]:
        known = np.isfinite(values)
        names, codes = np.unique(self.patients[known], return_inverse=True)
        return dict(zip(names, np.bincount(codes, values[known]) / np.bincount(codes), strict=True))

    def _keyed(self, counts: np.ndarray) -> dict[Key, np.ndarray]:
        figures = figures_of(counts)
        return {
            (name, metric): figures[metric][:, row]
            for row, name in enumerate(rows_of(self.classes))
            for metric in METRICS
        }


def summary_rows(sample: Sample) -> Iterator[Row]:
    weights, folds = sample.weights, np.array([result.fold or 0 for result in sample.results])
    pooled = sample.pooled(weights)
    by_fold = sample.pooled(1.0 * (np.unique(folds)[:, None] == folds))
    for key, values in sample.values.items():
        known, of_patients = values[np.isfinite(values)], sample.patient_means(values)
        row: Row = {"class": key[0], "metric": key[1], "slides": len(known)}
        row |= {"patients": len(of_patients)}
        row |= estimate("mean", means(values, weights), len(of_patients))
        row |= estimate("median", medians(values, weights), len(of_patients))
        row |= {"quartiles": _quartiles(known)} | estimate("pooled", pooled[key], len(of_patients))
        yield row | (_across_folds(by_fold[key]) if folds.all() else {})


def _across_folds(figures: np.ndarray) -> Row:
    """Of each fold's pooled figure, as Hara et al. 2022 and Kawazoe et al. 2022 report it."""
    known = figures[np.isfinite(figures)]
    error = known.std(ddof=1) / np.sqrt(len(known)) if len(known) > 1 else np.nan
    return {
        "folds": len(known), "fold_mean": rounded(known.mean()), "fold_se": rounded(error),
        "fold_median": rounded(np.median(known)), "fold_quartiles": _quartiles(known),
    }  # fmt: skip


def _quartiles(values: np.ndarray) -> list[float | None]:
    return list(map(rounded, np.quantile(values, [0.25, 0.75])))


def model_differences(own: Sample, baseline: Sample) -> Iterator[Row]:
    """Two models on the same slides, in the same order."""
    weights = own.weights
    pooled, pooled_baseline = own.pooled(weights), baseline.pooled(weights)
    for key in (key for key in own.values if key in baseline.values):
        if key[0] == MEAN and set(own.classes) != set(baseline.classes):
            continue  # The two means are of different things.
        differences = own.values[key] - baseline.values[key]
        of_patients = list(own.patient_means(differences).values())
        row: Row = {"class": key[0], "metric": key[1], "patients": len(of_patients)}
        row |= estimate("mean", means(differences, weights), len(of_patients))
        row |= estimate("pooled", pooled[key] - pooled_baseline[key], len(of_patients))
        yield row | {"p": _p("wilcoxon", of_patients) if any(of_patients) else None}


def group_differences(own: Sequence[SlideResult], other: Sequence[SlideResult]) -> Iterator[Row]:
    """One model on two sets of slides. A patient who is in both is drawn for both at once."""
    weights = resample_weights([result.slide.patient for result in (*own, *other)])
    pair = Sample(own, weights[:, : len(own)]), Sample(other, weights[:, len(own) :])
    is_independent = not set(pair[0].patients) & set(pair[1].patients)
    for key in (key for key in pair[0].values if key in pair[1].values):
        first, second = (means(sample.values[key], sample.weights) for sample in pair)
        groups = [list(sample.patient_means(sample.values[key]).values()) for sample in pair]
        row: Row = {"class": key[0], "metric": key[1]}
        row |= estimate("mean", first - second, min(map(len, groups)))
        yield row | {"p": _p("ttest_ind", *groups, equal_var=False) if is_independent else None}


def _p(test: str, *samples: Sequence[float], **options: object) -> float | None:
    from scipy import stats  # It takes a second to import, which a plain evaluation is spared.

    if min(map(len, samples)) < FEWEST_PATIENTS:
        return None
    with warnings.catch_warnings(action="ignore"):  # Of figures that are all the same.
        p = float(getattr(stats, test)(*samples, **options).pvalue)
    return p if np.isfinite(p) else None


def area_fit(labelled: Sequence[float], predicted: Sequence[float]) -> Row:
    """The least-squares line of the predicted areas on the labelled ones."""
    if len(labelled) < FEWEST_PATIENTS or not (np.ptp(labelled) and np.ptp(predicted)):
        return {}
    slope, intercept = np.polyfit(labelled, predicted, 1).tolist()
    r2 = rounded(np.corrcoef(labelled, predicted)[0, 1] ** 2)
    return {"slides": len(labelled), "r2": r2, "slope": slope, "intercept_mm2": intercept}
