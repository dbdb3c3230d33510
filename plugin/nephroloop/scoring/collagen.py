"""Collagen on trichrome. No network measures it, so it is a check on IFTA."""

from nephroloop.annotations.classes import CORTEX, GLOMERULI
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_builder import ScoreBuilder, percent
from nephroloop.scoring.uncounted import caveat_of_layers
from nephroloop.segmentation.interstitium import Tubulointerstitium
from nephroloop.slides.texture import TRICHROME

# Rules of thumb: healthy cortex is at most a quarter collagen, and scar is at least a quarter.
_MOST_IF_HEALTHY, _LEAST_OF_SCAR = 25, 0.25


def measure_collagen(annotated: AnnotatedSlide, builder: ScoreBuilder) -> None:
    if annotated.slide.stain != TRICHROME:
        return builder.withhold("the stain is not trichrome", "collagen_percent")
    if reason := annotated.lacks(CORTEX) or annotated.lacks(GLOMERULI):
        return builder.withhold(reason, "collagen_percent")
    tissue = Tubulointerstitium(annotated.slide, annotated.cortex_for(GLOMERULI), annotated.layers)
    if tissue.area.is_empty:
        return builder.withhold("no cortex", "collagen_percent")
    if (share := tissue.collagen_share()) is None:
        return builder.withhold("the slide does not show both dyes", "collagen_percent")
    builder.give(caveat_of_layers(annotated, CORTEX, GLOMERULI), collagen_percent=percent(share, 1))


def disagreement(collagen_percent: float | None, ifta_percent: float | None) -> str:
    """A flag if the two can hardly both be right. Empty if they can, or if either is missing."""
    if collagen_percent is None or ifta_percent is None:
        return ""
    figures = f"Collagen ({collagen_percent:.1f}%) and IFTA ({ifta_percent:.1f}%) disagree"
    if collagen_percent > ifta_percent + _MOST_IF_HEALTHY:
        return f"{figures}: fibrosis may have been missed, or the trichrome is too blue"
    if collagen_percent < _LEAST_OF_SCAR * ifta_percent:
        return f"{figures}: IFTA may be overcalled, or the trichrome's collagen is too pale"
    return ""
