"""A cohort's page. Its figures count each case once, however many slides it has."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from nephroloop.plurals import counted
from nephroloop.report.charts import histogram, scatter
from nephroloop.report.html import render
from nephroloop.scoring.case_figures import EVERY_GRADE
from nephroloop.scoring.cases import Case
from nephroloop.scoring.cohort import FAILED, CohortSlide
from nephroloop.scoring.score_labels import LABELS
from nephroloop.tables.writing import Row

_PLOTTED = {
    "ifta_percent": "%",
    "glomerulosclerosis_percent": "%",
    "glomeruli": "count",
    "cortex_mm2": "mm²",
}
_MOST_LISTED = 200
_MOST_CASES = 2000


def render_cohort(
    title: str,
    slides: Sequence[CohortSlide],
    cases: Sequence[Case],
    rows: Sequence[Row],
    links: Sequence[str],
) -> bytes:
    """`rows` and `links` are those of the `cases`."""
    listed = [
        {"Slide": s.name, "Folder": s.place["folder"], "Result": s.result, "Why": why}
        for s in sorted(slides, key=lambda slide: slide.result != FAILED)
        if (why := s.reason or s.scores.get("flags"))
    ]
    return render(
        "cohort.html",
        title=title,
        slides=counted(len(slides), "slide"),
        results=Counter(slide.result for slide in slides),
        case_count=counted(len(cases), "case"),
        charts=_charts(rows),
        medians=[own for name in LABELS if (own := _median(name, rows))],
        listed=listed[:_MOST_LISTED],
        unlisted=max(0, len(listed) - _MOST_LISTED),
        cases=list(zip(cases[:_MOST_CASES], rows, links, strict=False)),
        more_cases=max(0, len(cases) - _MOST_CASES),
        columns={name: LABELS[name] for name in list(_PLOTTED)[:3]},
    )


def _provisional(rows: Sequence[Row], *names: str) -> int:
    return sum(any(row[f"{name}_status"] for name in names) for row in rows)


def _charts(rows: Sequence[Row]) -> list[tuple[str, str]]:
    labels = {name: f"{LABELS[name][0]} ({unit})" for name, unit in _PLOTTED.items()}

    def caption(own: Sequence[Row], *names: str) -> str:
        return f"{counted(len(own), 'case')}, {_provisional(own, *names)} of them provisional"

    charts = [
        (histogram([row[name] for row in own], label, "Cases"), caption(own, name))
        for name, label in labels.items()
        if (own := [row for row in rows if row.get(name) is not None])
    ]
    x, y = list(labels)[:2]
    if own := [row for row in rows if None not in (row.get(x), row.get(y))]:
        plot = scatter([row[x] for row in own], [row[y] for row in own], labels[x], labels[y])
        charts.append((plot, caption(own, x, y)))
    return charts


def _median(name: str, rows: Sequence[Row]) -> dict[str, Any] | None:
    own = [row for row in rows if isinstance(row.get(name), int | float) and f"{name}_stain" in row]
    if not own or name in EVERY_GRADE:
        return None
    title, form = LABELS[name]
    quartiles = np.percentile([row[name] for row in own], (25, 50, 75)).round(2).tolist()
    low, median, high = (form.format(int(n) if n.is_integer() else n) for n in quartiles)
    stains = Counter(row[f"{name}_stain"] for row in own).most_common()
    return {
        "Figure": title,
        "Median": median,
        "Quartiles": f"{low} to {high}",
        "Cases": ", ".join(f"{count} from {stain}" for stain, count in stains),
        "Provisional": _provisional(own, name),
    }
