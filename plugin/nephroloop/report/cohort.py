"""A cohort's page."""

from collections import Counter
from collections.abc import Sequence

from nephroloop.report.charts import histogram, scatter
from nephroloop.report.html import render
from nephroloop.scoring.score_labels import LABELS
from nephroloop.tables.writing import Row

_PLOTTED = {
    "ifta_percent": "%",
    "glomerulosclerosis_percent": "%",
    "glomeruli": "count",
    "cortex_mm2": "mm²",
}
_MOST_LISTED = 200


def render_cohort(title: str, rows: Sequence[Row]) -> bytes:
    done = [row for row in rows if row["result"] == "done"]
    labels = {name: f"{LABELS[name][0]} ({unit})" for name, unit in _PLOTTED.items()}

    def caption(own: Sequence[Row], *names: str) -> str:
        provisional = sum(any(row[f"{name}_status"] for name in names) for row in own)
        return f"{len(own)} slides, {provisional} of them provisional"

    charts = [
        (histogram([row[name] for row in own], label), caption(own, name))
        for name, label in labels.items()
        if (own := [row for row in done if row[name] is not None])
    ]
    x, y = list(labels)[:2]
    if own := [row for row in done if None not in (row[x], row[y])]:
        plot = scatter([row[x] for row in own], [row[y] for row in own], labels[x], labels[y])
        charts.append((plot, caption(own, x, y)))
    listed = [
        {"Slide": row["slide"], "Folder": row["folder"], "Result": row["result"], "Why": why}
        for row in sorted(rows, key=lambda row: row["result"] != "failed")
        if (why := row["reason"] or row.get("flags"))
    ]
    results = Counter(row["result"] for row in rows)
    return render(
        "cohort.html", title=title, results=results, charts=charts, listed=listed[:_MOST_LISTED],
        unlisted=max(0, len(listed) - _MOST_LISTED),
    )  # fmt: skip
