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
    is_glomerulus,
)
from nephroloop.annotations.counting import not_ignored
from nephroloop.plurals import counted
from nephroloop.scoring import bands
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_builder import ScoreBuilder, percent

_OF_SIZE = ("glomerular_area_um2", "glomerular_diameter_um", "glomerular_volume_um3")
_OF_SCLEROSIS = (
    "glomerulosclerosis_percent",
    "glomerulosclerosis_interval",
    "any_sclerosis_percent",
)
_OF_COUNTS = ("glomeruli", "glomeruli_all_levels", "globally_sclerotic", "segmentally_sclerotic")
_OF_CRESCENTS = ("with_crescents", "crescents_percent", "crescents_interval", "oxford_c")
_OF_PARTS = ("component_um2", "tuft_volume_um3", "sclerotic_proportion_percent", *_OF_CRESCENTS)
_FEW_PROFILES = f"it needs {bands.VOLUME_FEWEST_PROFILES} glomeruli that are not globally sclerotic"
_SMALLEST_LESION_UM2 = 200


def count_glomeruli(annotated: AnnotatedSlide, builder: ScoreBuilder) -> None:
    """Counts are of the level with the most glomeruli. Percentages and sizes pool all levels."""
    if GLOMERULI not in annotated.trust:
        names = (*_OF_COUNTS, *_OF_SCLEROSIS, *_OF_SIZE, "glomeruli_per_mm2")
        return builder.withhold("there is no Glomeruli layer", *names)
    trust, glomeruli = annotated.trust[GLOMERULI], annotated.glomeruli
    caveat = _uncounted(annotated) or trust.caveat(GLOMERULUS, SCLEROTIC)
    sclerotic, segmental = (
        annotated.levels.count_by_level(
            [shape.geometry for shape in glomeruli if shape.group == group]
        )
        for group in (SCLEROTIC, SEGMENTALLY_SCLEROTIC)
    )
    every, level, total = annotated.glomeruli_by_level, annotated.counted_level, len(glomeruli)
    builder.give(caveat, glomeruli=int(every[level]), glomeruli_all_levels=total)
    _measure_density(annotated, builder, caveat)
    areas = [1e6 * annotated.mm2(s.geometry) for s in glomeruli if s.group != SCLEROTIC]
    _measure_size(areas, builder, caveat)

    if trust.is_reviewed or trust.knows(SEGMENTALLY_SCLEROTIC):
        segmental_caveat = caveat or trust.caveat(SEGMENTALLY_SCLEROTIC)
        builder.give(segmental_caveat, segmentally_sclerotic=int(segmental[level]))
    else:
        builder.withhold(trust.lacks("segmental sclerosis"), "segmentally_sclerotic")
    if not trust.is_reviewed and (undecided := sum(shape.undecided for shape in glomeruli)):
        caveat = caveat or f"the model could not decide on {counted(undecided, 'glomerulus')}"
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


def _uncounted(annotated: AnnotatedSlide) -> str:
    layer = annotated.trust[GLOMERULI].layer
    objects, reasons = not_ignored(layer), []
    others = [s.group or "no class" for s in objects if not is_glomerulus(s.group)]
    loose = annotated.unknown_classes("glom", "scler", "obsol")
    if lost := others + loose:
        reasons.append(
            f"the count leaves out {counted(len(lost), 'shape')} ({', '.join(sorted(set(lost)))})"
        )
    own = {s.group for s in annotated.glomeruli} - {SCLEROTIC, SEGMENTALLY_SCLEROTIC}
    reasons += [f"{name!r} is not counted as sclerotic" for name in sorted(own) if "scler" in name]
    if annotated.region is None and (
        nested := len(objects) - len(others) - len(annotated.glomeruli)
    ):
        reasons.append(f"the count leaves out {counted(nested, 'outline')} inside others")
    return "; ".join(reasons)


def _measure_density(annotated: AnnotatedSlide, builder: ScoreBuilder, caveat: str) -> None:
    if not (cortex_mm2 := annotated.mm2(annotated.cortex_for(GLOMERULI))):
        return builder.withhold("no cortex is outlined", "glomeruli_per_mm2")
    density = round(len(annotated.glomeruli) / cortex_mm2, 2)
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
    if not pairs:
        builder.withhold("no glomerulus has its components outlined", *_OF_PARTS)
        return _grade_segmental_sclerosis(annotated, builder, None)
    trust, parts = annotated.trust[COMPONENTS], [areas for _, areas in pairs]
    bare = sum(
        not a and s.group != SCLEROTIC
        for s, a in zip(annotated.glomeruli, annotated.parts_um2, strict=True)
    )

    def caveat(*groups: str) -> str:
        of_hosts = annotated.trust[GLOMERULI].caveat(GLOMERULUS, SCLEROTIC)
        lacking = f"no components are outlined in {counted(bare, 'glomerulus')}" if bare else ""
        return trust.caveat(*groups) or of_hosts or lacking

    groups = sorted({group for areas in parts for group in areas})
    means = {g: round(statistics.fmean(areas.get(g, 0) for areas in parts)) for g in groups}
    builder.give(caveat(*groups), component_um2=means)
    tufts = [a.get("tuft", 0) + a.get("sclerosis", 0) for s, a in pairs if s.group != SCLEROTIC]
    _give_volume("tuft_volume_um3", list(filter(None, tufts)), builder, caveat("tuft"))

    shares = [share for areas in parts if (share := sclerotic_proportion(areas)) is not None]
    if trust.knows("sclerosis") and shares:
        proportion = percent(sum(shares), len(shares))
        builder.give(caveat("tuft", "sclerosis"), sclerotic_proportion_percent=proportion)
    else:
        builder.withhold(trust.lacks("sclerosis"), "sclerotic_proportion_percent")
    scarred = any(_has(a, "sclerosis") for s, a in pairs if s.group != SCLEROTIC)
    is_sure = trust.knows("sclerosis") and not caveat("sclerosis")
    _grade_segmental_sclerosis(annotated, builder, scarred if is_sure else None)
    _count_crescents(annotated, builder, caveat("crescent"))


def sclerotic_proportion(areas: dict[str, float]) -> float | None:
    """Sclerosis over tuft and sclerosis, as in Kawazoe et al. 2022."""
    whole = areas.get("tuft", 0) + areas.get("sclerosis", 0)
    return areas.get("sclerosis", 0) / whole if whole else None


def _has(areas: dict[str, float], word: str) -> bool:
    return sum(area for group, area in areas.items() if word in group) >= _SMALLEST_LESION_UM2


def _grade_segmental_sclerosis(
    annotated: AnnotatedSlide, builder: ScoreBuilder, in_components: bool | None
) -> None:
    """Either layer can show it. `in_components` is None where that layer cannot say."""
    if not annotated.glomeruli:
        return builder.withhold("no glomeruli", "oxford_s")
    by_class = any(shape.group == SEGMENTALLY_SCLEROTIC for shape in annotated.glomeruli)
    if in_components is None:
        builder.grade("oxford_s", lambda _: int(by_class), "segmentally_sclerotic")
    else:
        is_sure = "segmentally_sclerotic" not in builder.status
        builder.give("", oxford_s=int(in_components or (by_class and is_sure)))


def _count_crescents(annotated: AnnotatedSlide, builder: ScoreBuilder, caveat: str) -> None:
    trust, parts, glomeruli = annotated.trust[COMPONENTS], annotated.parts_um2, annotated.glomeruli
    affected = [
        s.geometry for s, areas in zip(glomeruli, parts, strict=True) if _has(areas, "crescent")
    ]
    if not (affected or trust.knows("crescent")):
        return builder.withhold(trust.lacks("crescents"), *_OF_CRESCENTS)
    builder.give(
        caveat,
        with_crescents=int(annotated.levels.count_by_level(affected)[annotated.counted_level]),
        crescents_percent=percent(len(affected), len(parts)),
        crescents_interval=bands.wilson_interval(
            100 * len(affected) / len(parts), int(annotated.glomeruli_by_level.max())
        ),
    )
    if any(areas.get("crescent", 0) >= _SMALLEST_LESION_UM2 for areas in parts):
        reason = "a crescent's type is unknown. Class each as cellular, fibrocellular or fibrous"
        return builder.withhold(reason, "oxford_c")
    active = sum(_has(areas, "cellular crescent") for areas in parts)
    builder.grade("oxford_c", lambda _: bands.oxford_c(active, len(parts)), "crescents_percent")
