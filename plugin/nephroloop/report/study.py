"""An analysis as a page and as JSON."""

import json
import math
from typing import TYPE_CHECKING, Any

from nephroloop.report.charts import scatter
from nephroloop.report.html import render

if TYPE_CHECKING:
    from nephroloop.study.result import StudyResult


def study_files(name: str, findings: "StudyResult") -> dict[str, bytes]:
    """`name`.json and `name`.html."""
    charts = {
        section.key: [
            (scatter(p.xs, p.ys, p.x, p.y, p.levels, p.line), p.caption) for p in section.plots
        ]
        for section in findings.sections
    }
    page = render("study.html", name=name, findings=findings, charts=charts)
    text = json.dumps(_finite(findings.to_json()), indent=2, ensure_ascii=False) + "\n"
    return {
        f"{name}.json": text.encode(errors="replace"),
        f"{name}.html": page,
    }


def _finite(value: Any) -> Any:
    """JSON has no infinity, which a perfect fit's F is."""
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
