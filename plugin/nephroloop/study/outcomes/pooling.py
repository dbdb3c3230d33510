"""Each case's score, from its slides' rows of the cohort's table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nephroloop.scoring.case_figures import WEIGHTS, case_figure, status_column
from nephroloop.study.outcomes.cases import Case
from nephroloop.tables.cells import measurements, numbers
from nephroloop.tables.ids import column_key
from nephroloop.tables.table import Table


@dataclass(frozen=True)
class Score:
    values: np.ndarray
    """By case, and NaN where it is missing."""
    flags: Sequence[Sequence[str]]
    """By case: those of the slides that its value is from."""
    provisional: int = 0
    """How many of the values are provisional."""


def limits_of(title: str) -> tuple[float, float]:
    return (0, 100) if "percent" in column_key(title) else (-math.inf, math.inf)


def slide_flags(cohort: Table) -> dict[int, list[str]]:
    texts, is_whole = cohort.texts(cohort.find("flags")), _is_whole(cohort)
    region = ["Only a region of the slide was scored"]
    return {row: [text] * bool(text) + region * (not is_whole[row]) for row, text in texts.items()}


def pooled(cohort: Table, column: int, cases: Sequence[Case], stain: str) -> Score:
    """By the rule of the case's report, with `stain` before the other stains."""
    title, of_slide = cohort.header[column], slide_flags(cohort)
    columns: dict[str, dict[int, Any]] = {"whole_slide": _is_whole(cohort)}
    for name in (*WEIGHTS, "tissue_mm2"):
        columns[name] = {} if (found := cohort.find(name)) is None else numbers(cohort, found)
    columns["stain"] = cohort.texts(cohort.find("stain"))
    columns[status_column(title)] = cohort.texts(cohort.find(status_column(title)))
    columns[title] = measurements(cohort, column, limits_of(title))
    values, flags, provisional = [], [], 0
    for case in cases:
        slides = [{name: own.get(row) for name, own in columns.items()} for row in case.slides]
        figure = case_figure(title, slides, stain)
        values.append(figure.value)
        flags.append([flag for place in figure.sources for flag in of_slide[case.slides[place]]])
        flags[-1] += [f"Its slides' {title} {figure.disagreement}"] * bool(figure.disagreement)
        provisional += figure.value is not None and figure.is_provisional
    return Score(np.array(values, float), flags, provisional)


def _is_whole(cohort: Table) -> dict[int, bool]:
    texts = cohort.texts(cohort.find("whole_slide"))
    return {row: text.casefold() != "false" for row, text in texts.items()}
