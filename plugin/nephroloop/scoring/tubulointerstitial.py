"""The figures of the layers Cortex, IFTA and Tubules."""

from collections import defaultdict

import numpy as np
import shapely

from nephroloop.annotations.classes import (
    ABNORMAL_TUBULES,
    ARTERY,
    CORTEX,
    GLOMERULI,
    IFTA,
    NORMAL_TUBULES,
    TUBULES,
    base_class,
    is_a,
)
from nephroloop.annotations.geometry import diameters_px
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_builder import NOT_TRAINED, ScoreBuilder, percent
from nephroloop.scoring.tubular_lesions import OF_TUBULAR_LESIONS, measure_tubular_lesions
from nephroloop.scoring.uncounted import caveat_of

_OF_TUBULES = (
    "tubules", "tubule_classes", "tubule_diameter_um", "interstitium_percent", *OF_TUBULAR_LESIONS,
)  # fmt: skip
_NO_CORTEX = "no cortex is outlined, so the medulla counts too"
_KINDS = (*NORMAL_TUBULES, *ABNORMAL_TUBULES)


def measure_cortex(annotated: AnnotatedSlide, builder: ScoreBuilder) -> None:
    if reason := annotated.lacks(CORTEX):
        names = "cortex_mm2", "medulla_mm2", "ifta_mm2", "ifta_percent"
        return builder.withhold(reason, *names)
    caveat = caveat_of(annotated, CORTEX) or annotated.trust[CORTEX].caveat("cortex")
    builder.give(caveat, cortex_mm2=round(annotated.mm2(annotated.cortex), 4))
    builder.give(caveat, medulla_mm2=round(annotated.mm2(annotated.medulla), 4))
    if reason := annotated.lacks(IFTA):
        return builder.withhold(reason, "ifta_mm2", "ifta_percent")
    if not (cortex := annotated.cortex_for(IFTA).area):
        return builder.withhold("no cortex", "ifta_mm2", "ifta_percent")
    builder.give(
        caveat_of(annotated, IFTA) or annotated.trust[IFTA].caveat("ifta") or caveat,
        ifta_mm2=round(annotated.mm2(annotated.ifta), 4),
        ifta_percent=percent(annotated.ifta.area, cortex),
    )


def measure_tubules(annotated: AnnotatedSlide, builder: ScoreBuilder) -> None:
    """Hara et al. 2022's classes. Shares are of the cortex or, with none outlined, the tissue."""
    if reason := annotated.lacks(TUBULES):
        return builder.withhold(reason, *_OF_TUBULES)
    trust, outlines = annotated.trust[TUBULES], defaultdict(list)
    of_shapes = caveat_of(annotated, TUBULES)
    for shape in annotated.tubules:
        outlines[base_class(shape.group)].append(shape.geometry)
    areas = {group: float(shapely.area(own).sum()) for group, own in outlines.items()}
    tubules = [
        outline for group, own in outlines.items() if is_a(group, "tubule") for outline in own
    ]
    domain = annotated.cortex_for(TUBULES) if CORTEX in annotated.trust else annotated.sound_tissue
    if not (tubules and (whole := domain.area)):
        return builder.withhold("no tubules in the cortex", *_OF_TUBULES)
    of_cortex = (
        caveat_of(annotated, CORTEX) or annotated.trust[CORTEX].caveat("cortex")
        if CORTEX in annotated.trust
        else _NO_CORTEX
    )
    caveat = of_shapes or trust.caveat(*outlines) or of_cortex

    diameters = {group: _median_diameter_um(annotated, own) for group, own in outlines.items()}
    of_all = [diameters[group] for group, own in outlines.items() if own == tubules]

    def summary(group: str) -> dict[str, float] | str:
        if not trust.knows(group):
            return NOT_TRAINED
        own = outlines.get(group, [])
        figures = {"count": len(own), "area_percent": percent(areas.get(group, 0), whole)}
        return figures | ({"diameter_um": diameters[group]} if own else {})

    builder.give(
        caveat,
        tubules=int(annotated.levels.count_by_level(tubules).max()),
        tubule_classes={group: summary(group) for group in dict.fromkeys((*outlines, *_KINDS))},
        tubule_diameter_um=of_all[0] if of_all else _median_diameter_um(annotated, tubules),
    )
    _measure_interstitium(annotated, builder, domain, sum(areas.values()), caveat)
    measure_tubular_lesions(trust, builder, areas, {g: len(o) for g, o in outlines.items()}, caveat)


def _measure_interstitium(
    annotated: AnnotatedSlide,
    builder: ScoreBuilder,
    domain: shapely.Geometry,
    tubular: float,
    caveat: str,
) -> None:
    if reason := annotated.lacks(GLOMERULI):
        return builder.withhold(reason, "interstitium_percent")
    shapely.prepare(domain)
    others = [shape.geometry for shape in (*annotated.glomeruli, *annotated.vessels)]
    left = max(
        0, domain.area - tubular - sum(g.area for g in others if domain.intersects(g.centroid))
    )
    caveat = (
        caveat or caveat_of(annotated, GLOMERULI) or annotated.trust[GLOMERULI].caveat("glomerulus")
    )
    if not caveat and annotated.vessel_trust:
        caveat = annotated.vessel_trust.caveat(ARTERY)
    builder.give(caveat, interstitium_percent=percent(left, domain.area))


def _median_diameter_um(annotated: AnnotatedSlide, outlines: list) -> float:
    """Of 1,000 or more, taken evenly by area, so that their order makes no difference."""
    step, by_area = max(1, len(outlines) // 1000), np.argsort(shapely.area(outlines))
    sample = np.array(outlines, object)[by_area[step // 2 :: step]]
    return round(float(np.median(diameters_px(sample))) * annotated.slide.um_per_px, 1)
