"""An evaluation as Python's users get it, and as text for a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nephroloop.options.evaluating import METRICS
from nephroloop.report.evaluation_page import add_sections
from nephroloop.report.study import StudyReport
from nephroloop.study.accuracy.tables import Samples
from nephroloop.study.result import StudyResult

if TYPE_CHECKING:
    from pandas import DataFrame

_NAME = "evaluation"
_MEAN_TITLES = "Model", "Class", "Metric", "Slides", "Mean", "95% interval", "Median"
_COLUMNS = METRICS | {
    "objects_matched": "Matched",
    "objects_false": "False",
    "objects_missed": "Missed",
}


class Evaluation(dict[str, Any]):
    """A dictionary with the content of `evaluation.json`. Jupyter displays it as a page."""

    def __init__(self, result: StudyResult, samples: Samples, metrics: Sequence[str]) -> None:
        super().__init__(result.to_json())
        self._result, self._samples, self._metrics = result, samples, metrics

    def to_dataframe(self, table: str = "summary") -> "DataFrame":
        """Return summary, slides, areas, model_differences, group_differences or folds."""
        return StudyReport.of(_NAME, self._result, None).to_dataframe(table)

    def save(self, out: str | Path) -> Path:
        """Write the page, JSON, tables and figures into a folder, and return the page's path."""
        return self._report().save(out)

    def in_words(self) -> str:
        """For each layer: the figures by slide and pooled, the confusion matrix, and the means."""
        parts = []
        for name, layer in self["layers"].items():
            parts += _layer_tables(name, layer)
            rows = (
                r for r in self["summary"] if r["layer"] == name and r["metric"] in self._metrics
            )
            parts.append(_align([_MEAN_TITLES, *map(_mean_row, rows)]))
        return "\n\n".join(
            [*parts, "\n".join([self._result.summary, *self["flags"], *self["notes"]])]
        )

    def __repr__(self) -> str:
        return f"<Evaluation of {self._result.summary}>"

    def _repr_html_(self) -> str:
        return self._report()._repr_html_()

    def _report(self) -> StudyReport:
        """The page's pictures are cut only now, since most programs want the figures alone."""
        page = replace(self._result, sections=list(self._result.sections))
        add_sections(page, self._samples, self._metrics)
        return StudyReport.of(_NAME, page, None)


def _layer_tables(name: str, layer: dict[str, Any]) -> list[str]:
    rows = [[name, "Class", *_COLUMNS.values()]]
    for result in (*layer["slides"], {"slide": "Pooled", **layer["pooled"]}):
        rows += _figure_rows(result)
    confusion = layer["pooled"]["confusion_um2"]
    matrix = [["Truth", "Predicted (mm²):", *confusion["predicted"]]] + [
        [truth, "", *(f"{area / 1e6:.3f}" for area in areas)]
        for truth, areas in zip(confusion["truth"], confusion["matrix"], strict=True)
        if any(areas)
    ]
    return [_align(rows), f"Mean IoU: {_cell(layer['pooled']['mean_iou'])}", _align(matrix)]


def _mean_row(row: dict[str, Any]) -> list[str]:
    model = ", ".join(filter(None, (row["model"], f"{row['by']} {row['group']}".strip())))
    interval = " to ".join(map(_cell, row["mean_interval"] or [None]))
    figures = METRICS[row["metric"]], str(row["slides"]), _cell(row["mean"]), interval
    return [model, row["class"], *figures, _cell(row["median"])]


def _figure_rows(result: dict[str, Any]) -> Iterator[list[str]]:
    for group, figures in result["classes"].items():
        if figures["dice"] is not None:
            yield [
                result["slide"] + " (trained on)" * result["trained_on"],
                group,
                *(_cell(figures[key]) for key in _COLUMNS),
            ]


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def _align(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < 2 else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )
