"""The report's figures of collagen and inflammation, and its heat map."""

from nephroloop.annotations.classes import INFLAMMATION
from nephroloop.annotations.layer import Shape
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.inflammation import OF_INFLAMMATION
from nephroloop.scoring.scores import Scores
from nephroloop.segmentation.heat_map import heat_map
from nephroloop.slides.texture import TRICHROME


def collagen_figures(scores: Scores) -> tuple[str, ...]:
    return ("collagen_percent",) if scores.stain == TRICHROME else ()


def inflammation_figures(annotated: AnnotatedSlide) -> tuple[str, ...]:
    return OF_INFLAMMATION if annotated.layer(INFLAMMATION) else ()


def heat_bands(annotated: AnnotatedSlide, scores: Scores) -> tuple[Shape, ...] | None:
    """From the outlines as they are now. The viewer's are as of the last Segment."""
    if scores.interstitial_nuclei_per_mm2 is None:
        return None
    return heat_map(annotated.counted_for_nuclei, annotated.interstitial_nuclei)
