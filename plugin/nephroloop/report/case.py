"""A case's report: its stains side by side."""

import base64
from collections.abc import Sequence
from typing import Any

from nephroloop.report.html import render
from nephroloop.scoring.case_figures import CaseFigure, figure_of
from nephroloop.scoring.cases import Case
from nephroloop.scoring.cohort import DONE, CohortSlide
from nephroloop.scoring.score_builder import PROVISIONAL
from nephroloop.scoring.score_labels import COLUMNS, GRADES, LABELS, value_text

CASE_MARK = b'<table class="case">'
"""Every case's page holds this."""


def render_case(case: Case, root: str = "", made: str = "") -> bytes:
    """`root` leads from the page to where the slides' links start."""
    figures, columns = case.figures(), dict[str, list[str]]()
    for column in figures:
        columns.setdefault(figure_of(column), []).append(column)
    rows = [
        _row(case, name, {column: figures[column] for column in own})
        for name in LABELS
        if (own := columns.get(name)) and case.shows(name)
        if name in (*COLUMNS, *GRADES[case.specimen]) or figures[own[0]].value is not None
    ]
    return render(
        "case.html",
        case=case,
        flags=case.flags(figures),
        slides=[_heading(slide, root) for slide in case.slides],
        rows=rows,
        made=made,
    )


def link_from(root: str, slide: CohortSlide) -> str:
    return slide.link if "://" in slide.link or not slide.link else root + slide.link


def _heading(slide: CohortSlide, root: str) -> dict[str, Any]:
    jpeg = slide.picture() if slide.result == DONE else b""
    picture = jpeg and "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
    return {"slide": slide, "link": link_from(root, slide), "picture": picture}


def _row(case: Case, name: str, figures: dict[str, CaseFigure]) -> dict[str, Any]:
    """`figures` has one column, or the two of a range."""
    figure = next(iter(figures.values()))
    cells = [
        _cell(name, [slide.scores.get(c) for c in figures], slide.scores.get(f"{name}_status", ""))
        | {"is_source": place in figure.sources}
        for place, slide in enumerate(case.slides)
    ]
    source = case.stain_of(figure)
    if len(figure.sources) > 1:
        source += f", the mean of {len(figure.sources)} slides"
    return {
        "title": LABELS[name][0],
        "case": _cell(name, [own.value for own in figures.values()], figure.status),
        "source": source,
        "is_apart": any(own.disagreement for own in figures.values()),
        "slides": cells,
    }


def _cell(name: str, values: Sequence[Any], status: str) -> dict[str, Any]:
    value = None if None in values else values[0] if len(values) == 1 else values
    is_unmeasured = value is None and not status
    return {
        "text": "–" if is_unmeasured else value_text({name: value, "status": {name: status}}, name),
        "is_given": value is not None,
        "is_provisional": status.startswith(PROVISIONAL),
        "reason": status.partition(": ")[2],
    }
