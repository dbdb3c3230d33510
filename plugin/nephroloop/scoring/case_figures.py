"""One figure for a biopsy, from its slides. They are cuts of one block, so nothing is added up.

The case's report, the tables of cases and `outcome` all go by this rule. It reads a slide as its
row of the cohort's table, so a new figure needs no line here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Any

from nephroloop.scoring.score_builder import PROVISIONAL
from nephroloop.scoring.score_labels import GRADES
from nephroloop.scoring.scores import FIGURES
from nephroloop.slides.stain_names import stain_named
from nephroloop.tables.ids import column_key
from nephroloop.tables.writing import Row

STAIN_ORDER = ("PAS", "silver", "trichrome", "H&E")
EVERY_GRADE = frozenset(name for names in GRADES.values() for name in names)
WEIGHTS = ("glomeruli", "glomeruli_all_levels", "cortex_mm2")
"""The columns that the rule reads as numbers, beside the figure's own."""
_MOST_APART_PERCENT = 25
_LEAST_APART_GLOMERULI = 5


@dataclass(frozen=True)
class CaseFigure:
    value: Any = None
    status: str = ""
    sources: tuple[int, ...] = ()
    """The places, among the slides, of those that the value is from. They have one stain."""
    disagreement: str = ""
    """Such as "ranges from 0 to 80", or empty if the slides agree."""

    @property
    def is_provisional(self) -> bool:
        return self.status.startswith(PROVISIONAL)


@cache
def figure_of(column: str) -> str:
    """The figure whose status a column has. A range or a table of classes fills several."""
    names = (name for name in FIGURES if f"{column}_".startswith(f"{name}_"))
    return max(names, key=len, default="")


def status_column(column: str) -> str:
    return f"{figure_of(column) or column}_status"


def best_slides(slides: Sequence[Row], status: str, stain: str = STAIN_ORDER[0]) -> list[int]:
    """The places of the slides to take a figure from, with the one of most glomeruli first.

    A whole slide goes before a region, a figure whose column `status` is not provisional before
    one whose is, and then `stain` before the other stains in their order.
    """
    order = (_stain_key(stain), *STAIN_ORDER)

    def rank(slide: Row) -> tuple[bool, bool, int, str]:
        own = _stain_key(slide.get("stain") or "")
        is_provisional = (slide.get(status) or "").startswith(PROVISIONAL)
        place = order.index(own) if own in order else len(order)
        return slide.get("whole_slide") is False, is_provisional, place, own

    first = min(ranks := list(map(rank, slides)), default=None)
    best = [place for place, own in enumerate(ranks) if own == first]
    return sorted(best, key=lambda place: -(slides[place].get("glomeruli") or 0))


def case_figure(column: str, slides: Sequence[Row], stain: str = STAIN_ORDER[0]) -> CaseFigure:
    """Of the `best_slides` that give it, a percentage is the weighted mean, and any other figure
    is that of the slide with the most glomeruli."""
    status = status_column(column)
    # A slide of bare glass has 0 glomeruli, and that is not even provisional.
    with_tissue = [place for place, own in enumerate(slides) if own.get("tissue_mm2") != 0]
    if not (places := [place for place in with_tissue if slides[place].get(column) is not None]):
        others = [slides[place] for place in with_tissue] or slides
        reasons = (others[place].get(status) for place in best_slides(others, status, stain))
        return CaseFigure(status=next(reasons, None) or "")
    giving = [slides[place] for place in places]
    best = best_slides(giving, status, stain)
    if _is_percentage(column) and len(best) > 1:
        weights = [_weight(column, giving[place]) for place in best]
        value = round(fmean([giving[place][column] for place in best], weights), 6)
    else:
        best, value = best[:1], giving[best[0]][column]
    return CaseFigure(
        value,
        giving[best[0]].get(status) or "",
        tuple(places[place] for place in best),
        _disagreement(column, [slide[column] for slide in giving]),
    )


@cache
def _stain_key(text: str) -> str:
    return column_key(text) if (stain := stain_named(text)) == "other" else stain


def _is_percentage(column: str) -> bool:
    return "percent" in column_key(column)


def _weight(column: str, slide: Row) -> float:
    """A share of glomeruli goes by their number, and any other by the cortex."""
    is_of_glomeruli = any(word in column.casefold() for word in ("glom", "scler", "crescent"))
    basis = "glomeruli_all_levels" if is_of_glomeruli else "cortex_mm2"
    return slide.get(basis) or slide.get("glomeruli") or 1e-9


def _disagreement(column: str, values: Sequence[Any]) -> str:
    if figure_of(column) in EVERY_GRADE:
        kinds = list(dict.fromkeys(v if isinstance(v, str) else f"{v:g}" for v in values))
        return f"is {' or '.join(kinds)}" * (len(kinds) > 1)
    if _is_percentage(column):
        is_apart = max(values) - min(values) > _MOST_APART_PERCENT
    elif column == "glomeruli":
        is_apart = max(values) - min(values) > max(min(values), _LEAST_APART_GLOMERULI)
    else:
        return ""
    return f"ranges from {min(values):g} to {max(values):g}" * is_apart
