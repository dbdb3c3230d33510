"""A cohort's page. Its figures count each case once, however many slides it has."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from nephroloop.plurals import counted
from nephroloop.report.html import render
from nephroloop.report.study import Figures
from nephroloop.scoring.case_figures import EVERY_GRADE
from nephroloop.scoring.cases import Case
from nephroloop.scoring.cohort import FAILED, CohortSlide
from nephroloop.scoring.score_labels import LABELS
from nephroloop.study.plots import Plot
from nephroloop.study.result import software
from nephroloop.tables.writing import Row

_PLOTTED = {
    "ifta_percent": "%",
    "glomerulosclerosis_percent": "%",
    "glomeruli": "count",
    "cortex_mm2": "mm²",
}
_BINS = 20
_MOST_LISTED = 200
_MOST_CASES = 2000


def render_cohort(
    title: str,
    slides: Sequence[CohortSlide],
    cases: Sequence[Case],
    rows: Sequence[Row],
    links: Sequence[str],
    figures: Figures,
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
        charts=figures(_plots(rows)),
        methods=_methods(slides),
        medians=[own for name in LABELS if (own := _median(name, rows))],
        listed=listed[:_MOST_LISTED],
        unlisted=max(0, len(listed) - _MOST_LISTED),
        cases=list(zip(cases[:_MOST_CASES], rows, links, strict=False)),
        more_cases=max(0, len(cases) - _MOST_CASES),
        columns={name: LABELS[name] for name in list(_PLOTTED)[:3]},
    )


def _provisional(rows: Sequence[Row], *names: str) -> int:
    return sum(any(row[f"{name}_status"] for name in names) for row in rows)


def _plots(rows: Sequence[Row]) -> list[Plot]:
    labels = {name: f"{LABELS[name][0]} ({unit})" for name, unit in _PLOTTED.items()}

    def caption(own: Sequence[Row], *names: str) -> str:
        return f"{counted(len(own), 'case')}, {_provisional(own, *names)} of them provisional"

    plots = []
    for name, label in labels.items():
        if own := [row for row in rows if row.get(name) is not None]:
            counts, edges = np.histogram([row[name] for row in own], _BINS)
            bins = {"": (((edges[1:] + edges[:-1]) / 2).tolist(), counts.tolist())}
            plots.append(Plot("histogram", caption(own, name), label, "Cases", bins))
    x, y = list(labels)[:2]
    if own := [row for row in rows if None not in (row.get(x), row.get(y))]:
        points = {"": ([row[x] for row in own], [row[y] for row in own])}
        plots.append(Plot("scatter", caption(own, x, y), labels[x], labels[y], points))
    return plots


def _methods(slides: Sequence[CohortSlide]) -> str:
    def among(column: str) -> str:
        counts = Counter(str(own) for slide in slides if (own := slide.scores.get(column)))
        return (
            "; ".join(f"{value} ({counted(n, 'slide')})" for value, n in counts.items()) or "none"
        )

    return (
        f"The models that proposed outlines were: {among('model')}. The specimen type was: "
        f"{among('specimen')}. The pixel size was from: {among('scale_source')}. A case's figure "
        "was taken from a reviewed slide before a provisional one, and then from PAS before "
        "silver, trichrome and H&E. Medians and quartiles are of the cases, provisional or not. "
        + software("numpy", "shapely")
    )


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
