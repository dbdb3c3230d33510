"""Interstitial nuclei for each mm² of cortex. It is a measurement, and gives no Banff i."""

import shapely

from nephroloop.annotations.classes import CORTEX, GLOMERULI, IFTA, INFLAMMATION, TUBULES
from nephroloop.annotations.geometry import solid
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_builder import ScoreBuilder
from nephroloop.scoring.uncounted import caveat_of_layers
from nephroloop.slides.nuclei import why_no_nuclei

OF_INFLAMMATION = _ALL, _SCARRED, _UNSCARRED = (
    "interstitial_nuclei_per_mm2",
    "scarred_nuclei_per_mm2",
    "unscarred_nuclei_per_mm2",
)
_LEAST_MM2 = 0.05


def measure_inflammation(annotated: AnnotatedSlide, builder: ScoreBuilder) -> None:
    if reason := _lacks(annotated):
        return builder.withhold(reason, *OF_INFLAMMATION)
    area = annotated.counted_for_nuclei.area
    caveat = caveat_of_layers(annotated, TUBULES, CORTEX, GLOMERULI)
    _give(annotated, builder, _ALL, area, "cortex", caveat)
    if reason := annotated.lacks(IFTA):
        return builder.withhold(reason, _SCARRED, _UNSCARRED)
    caveat, known = caveat or caveat_of_layers(annotated, IFTA), area & annotated.cortex_for(IFTA)
    _give(annotated, builder, _SCARRED, solid(area & annotated.ifta), "scarred cortex", caveat)
    unscarred = solid(solid(known) - annotated.ifta)
    _give(annotated, builder, _UNSCARRED, unscarred, "unscarred cortex", caveat)


def _lacks(annotated: AnnotatedSlide) -> str:
    if annotated.layer(INFLAMMATION) is None:
        return f"Segment was not asked for {INFLAMMATION}"
    reasons = (annotated.lacks(name) for name in (CORTEX, GLOMERULI, TUBULES))
    if reason := why_no_nuclei(annotated.slide) or next(filter(None, reasons), ""):
        return reason
    return "" if annotated.tubules else "no tubules in the cortex"


def _give(
    annotated: AnnotatedSlide,
    builder: ScoreBuilder,
    name: str,
    area: shapely.Geometry,
    kind: str,
    caveat: str,
) -> None:
    if (mm2 := annotated.mm2(area)) < _LEAST_MM2:
        return builder.withhold(f"under {_LEAST_MM2} mm² of {kind}", name)
    shapely.prepare(area)
    count = sum(int(shapely.contains_xy(area, own).sum()) for own in annotated.interstitial_nuclei)
    builder.give(caveat, **{name: round(count / mm2)})
