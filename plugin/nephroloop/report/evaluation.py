"""An evaluation as text, for a terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

_COLUMNS = {
    "dice": "Dice",
    "iou": "IoU",
    "mcc": "MCC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "object_f1": "Object F1",
    "objects_matched": "Matched",
    "objects_false": "False",
    "objects_missed": "Missed",
}


def evaluation_table(evaluation: dict[str, Any]) -> str:
    """For each layer, the figures by slide and pooled, and the pooled confusion matrix."""
    tables = []
    for name, layer in evaluation["layers"].items():
        rows = [[name, "Class", *_COLUMNS.values()]]
        for result in (*layer["slides"], {"slide": "Pooled", **layer["pooled"]}):
            rows += _figure_rows(result)
        confusion = layer["pooled"]["confusion_um2"]
        matrix = [["Truth", "Predicted (mm²):", *confusion["predicted"]]] + [
            [truth, "", *(f"{area / 1e6:.3f}" for area in areas)]
            for truth, areas in zip(confusion["truth"], confusion["matrix"], strict=True)
            if any(areas)
        ]
        tables += [_align(rows), f"Mean IoU: {_cell(layer['pooled']['mean_iou'])}", _align(matrix)]
    return "\n\n".join(tables)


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
