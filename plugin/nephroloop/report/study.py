"""A study's files: its page, its JSON, and each plot as SVG beside its data."""

import base64
import json
import math
from typing import Any

from nephroloop.report.html import render
from nephroloop.report.study_figures import to_svg
from nephroloop.study.result import StudyResult
from nephroloop.tables.writing import to_csv

FIGURES = "-figures"
"""The folder NAME-figures holds the plots of NAME.html."""
_TITLES = {
    "r2": "R²", "adjusted_r2": "adjusted R²", "icc": "ICC", "icc2_1": "ICC(2,1)", "auc": "AUC",
    "vif": "VIF", "chi2": "χ²", "chi2_p": "p of χ²", "wald": "Wald", "wald_p": "Wald p", "f": "F",
    "u": "U", "f1": "F1", "mean_f1": "mean F1", "sd_of_folds": "SD of folds",
}  # fmt: skip


def study_files(name: str, heading: str, result: StudyResult) -> dict[str, bytes]:
    """By path: the plots, then `name`.json, and last `name`.html."""
    files: dict[str, bytes] = {}
    charts: dict[int, tuple[str, str]] = {}
    for part in (result, *result.parts):
        for plot in (plot for section in part.sections for plot in section.plots):
            stem = f"{name}{FIGURES}/{len(charts) + 1:02}-{plot.kind}"
            files[f"{stem}.svg"] = svg = to_svg(plot)
            files |= {f"{stem}.csv": to_csv(plot.rows())} if result.shares_plot_data else {}
            url = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
            charts[id(plot)] = url, f"Figure {len(charts) + 1}. {plot.caption}"
    page = render(
        "study.html",
        heading=heading,
        result=result,
        titled=lambda rows: [
            {_TITLES.get(key, key): cell for key, cell in row.items()} for row in rows
        ],
        charts=lambda section: [charts[id(plot)] for plot in section.plots],
    )
    text = json.dumps(_finite(result.to_json()), indent=2, ensure_ascii=False) + "\n"
    return files | {f"{name}.json": text.encode(errors="replace"), f"{name}.html": page}


def _finite(value: Any) -> Any:
    """JSON has no infinity, which a perfect fit's F is."""
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
