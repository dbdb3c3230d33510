"""The sections of an evaluation's page. They are digests of its tables."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from nephroloop.errors import InputError
from nephroloop.evaluation.metrics import ANY, BACKGROUND, MEAN, UNLABELLED
from nephroloop.options.evaluating import METRICS
from nephroloop.report.pictures import close_up
from nephroloop.study.accuracy.statistics import Sample
from nephroloop.study.accuracy.tables import Samples, areas_mm2, groups_of, total
from nephroloop.study.plots import (
    ConfusionMatrix,
    Estimate,
    EstimatePlot,
    Overlay,
    Overlays,
    Plot,
)
from nephroloop.study.result import Row, StudyResult

logger = logging.getLogger(__name__)

_WORST, _PICTURE_PX, _MOST_GROUPS = 8, 360, 12


def add_sections(result: StudyResult, samples: Samples, metrics: Sequence[str]) -> None:
    for layer, models in samples.items():
        page = _LayerPage(result, layer, models, metrics)
        page.add_accuracy()
        page.add_every_metric()
        page.add_folds()
        page.add_models()
        page.add_groups()
        page.add_confusion()
        page.add_areas()
        page.add_worst_errors()


class _LayerPage:
    def __init__(
        self, result: StudyResult, layer: str, models: Mapping[str, Sample], metrics: Sequence[str]
    ) -> None:
        self._result, self._layer, self._models, self._metrics = result, layer, models, metrics
        # With one class, "any" would say the same again.
        is_one = all(
            len(own.classes) == 1 and not any(r.unknown_classes for r in own.results)
            for own in models.values()
        )
        self._hidden = (ANY,) if is_one else ()

    def add_accuracy(self) -> None:
        summary = [row for row in self._rows("summary", self._metrics) if not row["by"]]
        plots = [
            EstimatePlot(
                f"{self._layer}, {METRICS[metric]}: each slide, and the mean with its interval",
                METRICS[metric],
                "Class",
                [self._estimate(row, row["model"], self._models[row["model"]]) for row in own],
            )
            for metric in self._metrics
            if (own := [row for row in summary if row["metric"] == metric])
        ]
        text = (
            "The mean and median are of the slides' figures, and the pooled figure is of their "
            "areas added up. 95% intervals are in brackets."
        )
        self._add("accuracy", [self._names(row) | _centres(row) for row in summary], text, plots)

    def add_every_metric(self) -> None:
        rows: dict[tuple[str, str], Row] = {}
        for row in self._rows("summary", METRICS):
            if not row["by"] and row["class"] not in (BACKGROUND, MEAN):
                blank = self._names(row) | dict.fromkeys(METRICS.values())
                own = rows.setdefault((row["class"], row["model"]), blank)
                own[METRICS[row["metric"]]] = _number(row["pooled"])
        self._add("every metric, pooled", list(rows.values()), "")

    def add_folds(self) -> None:
        rows = [
            self._names(row)
            | {"slides": _group(row) or "all", "metric": METRICS[row["metric"]]}
            | {"folds": row["folds"]}
            | {"mean (SE)": f"{row['fold_mean']:.3f} ({_number(row['fold_se'])})"}
            | {"median": _number(row["fold_median"])}
            | {"quartiles": " to ".join(map(_number, row["fold_quartiles"]))}
            for row in self._rows("summary", self._metrics)
            if "folds" in row
        ]
        self._add("across the folds", rows, "Each fold gives one figure, pooled over its slides.")

    def add_models(self) -> None:
        rows = [
            {"class": row["class"], "models": f"{row['model']} minus {row['minus']}"}
            | {"metric": METRICS[row["metric"]], "patients": row["patients"]}
            | {name: _with_interval(row, name) for name in ("mean", "pooled")}
            | {"Wilcoxon p": row["p"]}
            for row in self._rows("model_differences", self._metrics)
        ]
        self._add("differences between the models", rows, "Both segmented the same slides.")

    def add_groups(self) -> None:
        groups = {name: groups_of(sample) for name, sample in self._models.items()}
        summary = [row for row in self._rows("summary", self._metrics) if row["by"]]
        rows = [self._names(row) | {"group": _group(row)} | _centres(row) for row in summary]
        estimates: dict[tuple[str, str, str], list[Estimate]] = {}
        for row in summary:
            sample = Sample(groups[row["model"]][row["by"], row["group"]])
            own = estimates.setdefault((row["model"], row["by"], row["metric"]), [])
            own.append(self._estimate(row, _group(row), sample))
        plots = [
            EstimatePlot(
                f"{METRICS[metric]} of {model}, by {column}", METRICS[metric], "Class", own
            )
            for (model, column, metric), own in estimates.items()
            if len({estimate.series for estimate in own}) <= _MOST_GROUPS
        ]
        self._add("by group", rows, "", plots)
        rows = [
            self._names(row)
            | {"groups": f"{_group(row)} minus {row['minus']}", "metric": METRICS[row["metric"]]}
            | {"mean": _with_interval(row, "mean"), "Welch p": row["p"]}
            for row in self._rows("group_differences", self._metrics)
        ]
        text = "Groups that share a patient, or have under three, get no p value."
        self._add("differences between the groups", rows, text)

    def add_confusion(self) -> None:
        plots = []
        for model, sample in self._models.items():
            areas, classes = total(sample).confusion_um2 / 1e6, [BACKGROUND, *sample.classes]
            rows, columns = areas.any(1), areas.any(0) | areas[:-1].any(1)
            plots.append(
                ConfusionMatrix(
                    f"{model}: the share of each labelled class's area",
                    np.array(classes)[columns].tolist(),
                    areas[np.ix_(rows, columns)].round(6).tolist(),
                    "Labelled",
                    np.array([*classes, UNLABELLED])[rows].tolist(),
                    "mm2",
                )
            )
        self._add("confusion matrix", [], "", [plot for plot in plots if plot.counts])

    def add_areas(self) -> None:
        """Of the first model. The table `areas` has the others' fits."""
        model, sample = next(iter(self._models.items()))
        plots = [
            Plot(
                "scatter",
                f"{row['class']}, by {model}: R² {row['r2']:.2f}",
                f"Labelled {row['class']} (mm²)",
                f"Predicted {row['class']} (mm²)",
                {"": areas_mm2(sample, row["class"])},
                line=(row["intercept_mm2"], row["slope"]),
            )
            for row in self._result.figures["areas"]
            if (row["layer"], row["model"]) == (self._layer, model)
        ]
        self._add("predicted against labelled area", [], "A point is a slide.", plots)

    def add_worst_errors(self) -> None:
        plots = [
            Overlays(f"{model}. Labels are solid lines, and the model's outlines dashed.", own)
            for model, sample in self._models.items()
            if (own := list(_overlays(sample)))
        ]
        text = "The widest patches that are wrong, and at most three from a slide."
        self._add("worst errors", [], text, plots)

    def _rows(self, table: str, metrics: Sequence[str] | Mapping[str, str]) -> list[Row]:
        """Class by class. Background and the mean, which have only an IoU, are there on request."""
        hidden = self._hidden + (() if "iou" in self._metrics else (BACKGROUND, MEAN))
        rows = [
            row
            for row in self._result.figures[table]
            if row["layer"] == self._layer and row["metric"] in metrics
            if row["class"] not in hidden
        ]
        order = list(dict.fromkeys(row["class"] for row in rows))
        last = ANY, BACKGROUND, MEAN
        return sorted(rows, key=lambda row: (row["class"] in last, order.index(row["class"])))

    def _names(self, row: Row) -> Row:
        return {"class": row["class"]} | ({"model": row["model"]} if len(self._models) > 1 else {})

    def _estimate(self, row: Row, series: str, sample: Sample) -> Estimate:
        values = sample.values[row["class"], row["metric"]]
        points = values[np.isfinite(values)].round(4).tolist()
        return Estimate(row["class"], series, row["mean"], row["mean_interval"], points)

    def _add(self, title: str, rows: list[Row], text: str, plots: Sequence = ()) -> None:
        self._result.add("", f"{self._layer}: {title}", rows, text, plots)


def _overlays(sample: Sample) -> Iterator[Overlay]:
    places = [(place, own.slide.example) for own in sample.results for place in own.worst]
    opened = cache(lambda example: example.open())
    for place, example in sorted(places, key=lambda own: -own[0].width_um)[:_WORST]:
        try:
            slide, centre = opened(example), place.view.centroid
            picture = close_up(slide, centre, place.view.length / 4 * slide.um_per_px, _PICTURE_PX)
        except InputError as error:
            logger.warning("%s Its errors are not pictured.", error)
            continue
        facts = {"slide": slide.name, "x": round(centre.x), "y": round(centre.y)}
        facts |= {"labelled": place.labelled_as, "predicted": place.predicted_as}
        facts |= {"width_um": round(place.width_um), "area_um2": round(place.area_um2)}
        lines = [f"{slide.name}, at {facts['x']}, {facts['y']}"]
        lines += [f"Labelled: {place.labelled_as}", f"Predicted: {place.predicted_as}"]
        shapes = place.labelled, place.predicted
        yield Overlay(lines, picture.url, picture.view, slide.um_per_px, *shapes, facts)


def _group(row: Row) -> str:
    return f"{row['by']} {row['group']}".strip()


def _centres(row: Row) -> Row:
    cells = {name: _with_interval(row, name) for name in ("mean", "median", "pooled")}
    return {"metric": METRICS[row["metric"]], "slides": row["slides"]} | cells


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"


def _with_interval(row: Row, name: str) -> str:
    ends = row[f"{name}_interval"]
    return _number(row[name]) + (" ({:.3f}\u00a0to\u00a0{:.3f})".format(*ends) if ends else "")
