"""A case's medians of each measure, by layer and class."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from nephroloop.scoring.case_figures import best_slides
from nephroloop.scoring.cohort import CohortSlide
from nephroloop.scoring.score_builder import PROVISIONAL
from nephroloop.tables.writing import Row

EVERY_CLASS = "all"
_PLACES = ("number", "piece", "level", "x_um", "y_um")


def case_medians(objects: Mapping[CohortSlide, Sequence[Row]]) -> Iterator[dict[str, Any]]:
    """From each slide's objects. A layer's are those of one stain, chosen as for the scores."""
    layers: dict[str, dict[CohortSlide, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for slide, rows in objects.items():
        for row in rows:
            layers[row["layer"]][slide].append(row)
    for layer, of_slide in layers.items():
        slides = list(of_slide)
        ranked = [{**slide.scores, "status": _status(of_slide[slide])} for slide in slides]
        best = [slides[place] for place in best_slides(ranked, "status")]
        classes = defaultdict(list, {EVERY_CLASS: [r for slide in best for r in of_slide[slide]]})
        for row in list(classes[EVERY_CLASS]):
            classes[row["class"]] += [row] * (row["class"] != EVERY_CLASS)
        source = {"stain": best[0].stain, "slides": "; ".join(slide.name for slide in best)}
        for group, own in classes.items():
            facts = {"layer": layer, "class": group, **source, "status": _status(own)}
            flags = ". ".join(dict.fromkeys(row["flags"] for row in own if row.get("flags")))
            yield facts | {"flags": flags, "n": len(own)} | _medians(own)


def _status(rows: Sequence[Row]) -> str:
    return PROVISIONAL * any(row["status"] == PROVISIONAL for row in rows)


def _medians(rows: Sequence[Row]) -> dict[str, float]:
    values = defaultdict(list)
    for title, value in (cell for row in rows for cell in row.items()):
        if isinstance(value, int | float) and title not in _PLACES:
            values[title].append(value)
    return {title: float(f"{median(own):.10g}") for title, own in values.items()}
