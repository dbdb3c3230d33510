"""The figures of the layers Arteries and Arterial components."""

import statistics
from collections.abc import Sequence

from nephroloop.annotations.classes import (
    ARTERIAL_COMPONENTS,
    ARTERIES,
    ARTERIOLE,
    ARTERIOSCLEROTIC,
    ARTERY,
    INTIMA,
    LUMEN,
    is_a,
)
from nephroloop.scoring import bands
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_builder import ScoreBuilder
from nephroloop.scoring.trust import Trust
from nephroloop.scoring.uncounted import caveat_of
from nephroloop.scoring.vessel_walls import Vessel

_OF_LUMENS = ("artery_wall_um", "lumen_to_wall", "lowest_lumen_to_wall")
_OF_ARTERIES = (*_OF_LUMENS, "intima_to_media", "arteriosclerosis", "donor_vessels")


def measure_vessels(annotated: AnnotatedSlide, builder: ScoreBuilder) -> None:
    """Counts are of one level, and include the medulla's edge, where the arcuate arteries lie."""
    trust = annotated.vessel_trust
    if trust is None or annotated.lacks(trust.layer.name):
        reason = annotated.lacks(trust.layer.name if trust else ARTERIES)
        return builder.withhold(reason, "arteries", "arterioles", *_OF_ARTERIES)
    of_shapes = caveat_of(annotated, ARTERIES if ARTERIES in annotated.trust else trust.layer.name)
    for name, group in (("arteries", ARTERY), ("arterioles", ARTERIOLE)):
        outlines = [shape.geometry for shape in annotated.vessels if is_a(shape.group, group)]
        if outlines or _was_looked_for(trust, group):
            count = annotated.levels.count_by_level(outlines)[annotated.counted_level]
            builder.give(of_shapes or trust.caveat(group), **{name: int(count)})
        else:
            builder.withhold(trust.lacks(name), name)
    arteries = [vessel for vessel in annotated.walls if is_a(vessel.shape.group, ARTERY)]
    if not arteries:
        return builder.withhold("no artery is outlined", *_OF_ARTERIES)
    caveat = of_shapes or trust.caveat(ARTERY)
    _measure_lumens(annotated, builder, arteries, caveat)
    _measure_intima(annotated, builder, arteries, caveat)
    _grade_arteriosclerosis(trust, builder, arteries)


def _was_looked_for(trust: Trust, group: str) -> bool:
    """People outline the arteries for adequacy, and leave the arterioles."""
    return trust.knows(group) and (group == ARTERY or trust.layer.origin is not None)


def _caveat_of_parts(annotated: AnnotatedSlide, arteries: Sequence[Vessel], group: str) -> str:
    """What a person drew needs no review."""
    if not any(part.by_model for vessel in arteries for part in vessel.parts):
        return ""
    trust = annotated.trust[ARTERIAL_COMPONENTS]
    return caveat_of(annotated, ARTERIAL_COMPONENTS) or trust.caveat(LUMEN, group)


def _measure_lumens(
    annotated: AnnotatedSlide, builder: ScoreBuilder, arteries: Sequence[Vessel], caveat: str
) -> None:
    if not (ratios := [v.lumen_to_wall for v in arteries if v.lumen_to_wall is not None]):
        return builder.withhold("no artery has its lumen outlined", *_OF_LUMENS, "donor_vessels")
    is_occluded = any(
        v.lumen_um is None and is_a(v.shape.group, ARTERIOSCLEROTIC) for v in arteries
    )
    builder.give(
        caveat or _caveat_of_parts(annotated, arteries, LUMEN),
        artery_wall_um=round(statistics.median(v.wall_um for v in arteries if v.wall_um), 1),
        lumen_to_wall=round(statistics.median(ratios), 2),
        lowest_lumen_to_wall=0.0 if is_occluded else round(min(ratios), 2),
    )
    builder.grade("donor_vessels", bands.donor_vessel_points, "lowest_lumen_to_wall")


def _measure_intima(
    annotated: AnnotatedSlide, builder: ScoreBuilder, arteries: Sequence[Vessel], caveat: str
) -> None:
    trust = annotated.trust.get(ARTERIAL_COMPONENTS)
    if ratios := [v.intima_to_media for v in arteries if v.intima_to_media is not None]:
        caveat = caveat or _caveat_of_parts(annotated, arteries, INTIMA)
        builder.give(caveat, intima_to_media=round(max(ratios), 2))
    elif trust and trust.layer.origin and not trust.knows(INTIMA):
        builder.withhold(trust.lacks("the intima"), "intima_to_media")
    else:
        builder.withhold("no artery has both its intima and its lumen outlined", "intima_to_media")


def _grade_arteriosclerosis(
    trust: Trust, builder: ScoreBuilder, arteries: Sequence[Vessel]
) -> None:
    """Sethi's point, for an intima as thick as the media: by an artery's class, or as measured.

    A review of a model's Arteries vouches for that class, since the gallery offers it.
    """
    is_offered = trust.layer.name == ARTERIES and trust.layer.origin is not None
    is_measured = all(vessel.intima_to_media is not None for vessel in arteries)
    if any(is_a(vessel.shape.group, ARTERIOSCLEROTIC) for vessel in arteries):
        builder.grade("arteriosclerosis", lambda _: 1, "arteries")
    elif is_measured or builder.values.get("intima_to_media", 0) >= 1:
        builder.grade("arteriosclerosis", lambda ratio: int(ratio >= 1), "intima_to_media")
    elif is_offered and trust.is_reviewed:
        builder.grade("arteriosclerosis", lambda _: 0, "arteries")
    else:
        reason = "the arteries are not reviewed" if is_offered else trust.lacks("it")
        builder.withhold(reason, "arteriosclerosis")
