"""One figure for a biopsy, from its slides. They are cuts of one block, so nothing is added up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nephroloop.scoring.score_builder import PROVISIONAL
from nephroloop.study.outcomes.cases import Case
from nephroloop.tables.cells import measurements, numbers
from nephroloop.tables.table import Table, column_key

_WEIGHTS = {"ifta": "cortex_mm2", "glomerulosclerosis": "glomeruli_all_levels"}
_MOST_APART_PERCENT = 25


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
    texts, whole = (cohort.texts(cohort.find(title)) for title in ("flags", "whole_slide"))
    region = ["Only a region of the slide was scored"]
    return {
        row: [text] * bool(text) + region * (whole[row].casefold() == "false")
        for row, text in texts.items()
    }


def pooled(cohort: Table, column: int, cases: Sequence[Case], stain: str) -> Score:
    """Slides whose figure is not provisional are preferred, and then those in `stain`.

    Among them, a percentage is the weighted mean, and any other figure is that of the slide with
    the most glomeruli.
    """
    title = cohort.header[column]
    values, is_share = (
        measurements(cohort, column, limits_of(title)),
        "percent" in column_key(title),
    )
    basis = next((n for word, n in _WEIGHTS.items() if is_share and word in title.casefold()), "")
    found = cohort.find(basis or "glomeruli", "glomeruli")
    weights = {} if found is None else numbers(cohort, found)
    statuses, stains = (cohort.texts(cohort.find(name)) for name in (f"{title}_status", "stain"))
    of_slide = slide_flags(cohort)

    def rank(slide: int) -> tuple[bool, bool]:
        return statuses[slide].startswith(PROVISIONAL), column_key(stains[slide]) != column_key(
            stain
        )

    figures, flags, provisional = np.full(len(cases), np.nan), [], 0
    for index, case in enumerate(cases):
        slides = [slide for slide in case.slides if slide in values]
        best = [slide for slide in slides if rank(slide) == min(map(rank, slides))]
        flags.append([flag for slide in best for flag in of_slide[slide]])
        if not best:
            continue
        sizes, own = np.transpose([(weights.get(slide) or 1e-9, values[slide]) for slide in best])
        figures[index] = np.average(own, weights=sizes) if is_share else own[sizes.argmax()]
        provisional += rank(best[0])[0]
        if is_share and np.ptp(every := [values[slide] for slide in slides]) > _MOST_APART_PERCENT:
            flags[-1].append(f"Its slides' {title} ranges from {min(every):g} to {max(every):g}")
    return Score(figures, flags, provisional)
