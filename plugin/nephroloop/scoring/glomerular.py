"""The figures of the layers Glomeruli and Glomerular components."""

import math
import statistics

from nephroloop.annotations.classes import (
    COMPONENTS,
    CORTEX,
    GLOMERULI,
    GLOMERULUS,
    SCLEROTIC,
    SEGMENTALLY_SCLEROTIC,
    is_a,
)
from nephroloop.plurals import counted
from nephroloop.scoring import bands
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.glomerular_lesions import count_crescents, grade_segmental_sclerosis
from nephroloop.scoring.score_builder import ScoreBuilder, percent
from nephroloop.scoring.uncounted import caveat_of

_OF_SIZE = ("glomerular_area_um2", "glomerular_diameter_um", "glomerular_volume_um3")
_OF_SCLEROSIS = (
    "glomerulosclerosis_percent",
    "glomerulosclerosis_interval",
    "any_sclerosis_percent",
)
_OF_COUNTS = ("glomeruli", "glomeruli_all_levels", "globally_sclerotic", "segmentally_sclerotic")
_OF_PARTS = ("component_um2", "tuft_volume_um3", "sclerotic_proportion_percent")
_FEW_PROFILES = f"it needs {bands.VOLUME_FEWEST_PROFILES} glomeruli that are not globally sclerotic"


def count_glomeruli(annotated: AnnotatedSlide, builder: ScoreBuilder) -> None:
    """Counts are of the level with the most glomeruli. Percentages and sizes pool all levels."""
    if reason := annotated.lacks(GLOMERULI):
        names = (*_OF_COUNTS, *_OF_SCLEROSIS, *_OF_SIZE, "glomeruli_per_mm2")
        return builder.withhold(reason, *names)
    trust, glomeruli = annotated.trust[GLOMERULI], annotated.glomeruli
    caveat = caveat_of(annotated, GLOMERULI) or trust.caveat(GLOMERULUS, SCLEROTIC)
    sclerotic, segmental = (
        annotated.levels.count_by_level(
            [shape.geometry for shape in glomeruli if is_a(shape.group, group)]
        )
        for group in (SCLEROTIC, SEGMENTALLY_SCLEROTIC)
    )
    every, level, total = annotated.glomeruli_by_level, annotated.counted_level, len(glomeruli)
    builder.give(caveat, glomeruli=int(every[level]), glomeruli_all_levels=total)
    _measure_density(annotated, builder, caveat)
    areas = [1e6 * annotated.mm2(s.geometry) for s in glomeruli if not is_a(s.group, SCLEROTIC)]
    _measure_size(areas, builder, caveat)

    if trust.is_reviewed or trust.knows(SEGMENTALLY_SCLEROTIC):
        segmental_caveat = caveat or trust.caveat(SEGMENTALLY_SCLEROTIC)
        builder.give(segmental_caveat, segmentally_sclerotic=int(segmental[level]))
    else:
        builder.withhold(trust.lacks("segmental sclerosis"), "segmentally_sclerotic")
    if not trust.is_reviewed and (undecided := sum(shape.undecided for shape in glomeruli)):
        caveat = caveat or f"the class of {counted(undecided, 'glomerulus')} is undecided"
    if not (trust.is_reviewed or trust.knows(SCLEROTIC)):
        return builder.withhold(
            trust.lacks("sclerotic glomeruli"), "globally_sclerotic", *_OF_SCLEROSIS
        )
    builder.give(caveat, globally_sclerotic=int(sclerotic[level]))
    if not total:
        return builder.withhold("no glomeruli", *_OF_SCLEROSIS)
    builder.give(
        caveat,
        glomerulosclerosis_percent=percent(sclerotic.sum().item(), total),
        glomerulosclerosis_interval=bands.wilson_interval(
            100 * sclerotic.sum().item() / total, int(every[level])
        ),
    )
    scarred = percent((sclerotic + segmental).sum().item(), total)
    if "segmentally_sclerotic" in builder.values:
        builder.give(caveat or trust.caveat(SEGMENTALLY_SCLEROTIC), any_sclerosis_percent=scarred)
    else:
        builder.withhold(trust.lacks("segmental sclerosis"), "any_sclerosis_percent")


def _measure_density(annotated: AnnotatedSlide, builder: ScoreBuilder, caveat: str) -> None:
    if annotated.lacks(CORTEX) or not (
        cortex_mm2 := annotated.mm2(annotated.cortex_for(GLOMERULI))
    ):
        return builder.withhold("no cortex is outlined", "glomeruli_per_mm2")
    seen = sum(not annotated.artefacts.contains(s.geometry.centroid) for s in annotated.glomeruli)
    density = round(seen / cortex_mm2, 2)
    caveat = caveat or caveat_of(annotated, CORTEX)
    builder.give(caveat or annotated.trust[CORTEX].caveat("cortex"), glomeruli_per_mm2=density)


def _measure_size(areas_um2: list[float], builder: ScoreBuilder, caveat: str) -> None:
    if not areas_um2:
        return builder.withhold("no glomeruli that are not globally sclerotic", *_OF_SIZE)
    diameter = statistics.fmean(2 * math.sqrt(area / math.pi) for area in areas_um2)
    mean = statistics.fmean(areas_um2)
    builder.give(caveat, glomerular_area_um2=round(mean), glomerular_diameter_um=round(diameter, 1))
    _give_volume("glomerular_volume_um3", areas_um2, builder, caveat)


def _give_volume(name: str, areas_um2: list[float], builder: ScoreBuilder, caveat: str) -> None:
    if len(areas_um2) < bands.VOLUME_FEWEST_PROFILES:
        return builder.withhold(_FEW_PROFILES, name)
    builder.give(caveat, **{name: round(bands.weibel_gomez_um3(statistics.fmean(areas_um2)))})


def measure_components(annotated: AnnotatedSlide, builder: ScoreBuilder) -> None:
    pairs = [pair for pair in zip(annotated.glomeruli, annotated.parts_um2, strict=True) if pair[1]]
    if not pairs or annotated.lacks(COMPONENTS):
        reason = (
            annotated.lacks(COMPONENTS) if pairs else "no glomerulus has its components outlined"
        )
        builder.withhold(reason, *_OF_PARTS)
        count_crescents(annotated, builder, None)
        return grade_segmental_sclerosis(annotated, builder, None)
    trust, parts = annotated.trust[COMPONENTS], [areas for _, areas in pairs]
    bare = sum(
        not a and not is_a(s.group, SCLEROTIC)
        for s, a in zip(annotated.glomeruli, annotated.parts_um2, strict=True)
    )

    of_shapes = caveat_of(annotated, COMPONENTS) or caveat_of(annotated, GLOMERULI)

    def caveat(*groups: str) -> str:
        of_hosts = annotated.trust[GLOMERULI].caveat(GLOMERULUS, SCLEROTIC)
        lacking = f"no components are outlined in {counted(bare, 'glomerulus')}" if bare else ""
        return of_shapes or trust.caveat(*groups) or of_hosts or lacking

    groups = sorted({group for areas in parts for group in areas})
    means = {g: round(statistics.fmean(areas.get(g, 0) for areas in parts)) for g in groups}
    builder.give(caveat(*groups), component_um2=means)
    tufts = [
        a.get("tuft", 0) + a.get("sclerosis", 0) for s, a in pairs if not is_a(s.group, SCLEROTIC)
    ]
    _give_volume("tuft_volume_um3", list(filter(None, tufts)), builder, caveat("tuft"))

    shares = [share for areas in parts if (share := sclerotic_proportion(areas)) is not None]
    if trust.knows("sclerosis") and shares:
        proportion = percent(sum(shares), len(shares))
        builder.give(caveat("tuft", "sclerosis"), sclerotic_proportion_percent=proportion)
    else:
        builder.withhold(trust.lacks("sclerosis"), "sclerotic_proportion_percent")
    grade_segmental_sclerosis(
        annotated, builder, caveat("sclerosis") if trust.knows("sclerosis") else None
    )
    knows_crescents = trust.knows("crescent") or annotated.with_lesion("crescent")
    count_crescents(annotated, builder, caveat("crescent") if knows_crescents else None)


def sclerotic_proportion(areas: dict[str, float]) -> float | None:
    """Sclerosis over tuft and sclerosis, as in Kawazoe et al. 2022."""
    whole = areas.get("tuft", 0) + areas.get("sclerosis", 0)
    return areas.get("sclerosis", 0) / whole if whole else None
