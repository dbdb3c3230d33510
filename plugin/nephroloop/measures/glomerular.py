"""The figures of the layers Glomeruli and Glomerular components."""

import math
import statistics

from nephroloop.annotations.counting import heeded
from nephroloop.annotations.vocabulary import (
    COMPONENTS,
    CORTEX,
    GLOMERULI,
    GLOMERULUS,
    SCLEROTIC,
    SEGMENTALLY_SCLEROTIC,
    is_glomerulus,
)
from nephroloop.measures import bands
from nephroloop.measures.biopsy import Biopsy
from nephroloop.measures.tally import Tally, percent
from nephroloop.plurals import counted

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


def count_glomeruli(biopsy: Biopsy, tally: Tally) -> None:
    """Counts are of the level with the most glomeruli. Percentages and sizes pool all levels."""
    if GLOMERULI not in biopsy.trust:
        names = (*_OF_COUNTS, *_OF_SCLEROSIS, *_OF_SIZE, "glomeruli_per_mm2")
        return tally.withhold("there is no Glomeruli layer", *names)
    trust, glomeruli = biopsy.trust[GLOMERULI], biopsy.glomeruli
    doubt = _uncounted(biopsy) or trust.doubt(GLOMERULUS, SCLEROTIC)
    sclerotic, segmental = (
        biopsy.levels.tally([shape.geometry for shape in glomeruli if shape.group == group])
        for group in (SCLEROTIC, SEGMENTALLY_SCLEROTIC)
    )
    every, level, total = biopsy.glomeruli_by_level, biopsy.counted_level, len(glomeruli)
    tally.give(doubt, glomeruli=int(every[level]), glomeruli_all_levels=total)
    _measure_density(biopsy, tally, doubt)
    areas = [1e6 * biopsy.mm2(s.geometry) for s in glomeruli if s.group != SCLEROTIC]
    _measure_size(areas, tally, doubt)

    if trust.is_reviewed or trust.knows(SEGMENTALLY_SCLEROTIC):
        segmental_doubt = doubt or trust.doubt(SEGMENTALLY_SCLEROTIC)
        tally.give(segmental_doubt, segmentally_sclerotic=int(segmental[level]))
    else:
        tally.withhold(trust.lacks("segmental sclerosis"), "segmentally_sclerotic")
    if not trust.is_reviewed and (undecided := sum(shape.undecided for shape in glomeruli)):
        doubt = doubt or f"the model could not decide on {counted(undecided, 'glomerulus')}"
    if not (trust.is_reviewed or trust.knows(SCLEROTIC)):
        return tally.withhold(
            trust.lacks("sclerotic glomeruli"), "globally_sclerotic", *_OF_SCLEROSIS
        )
    tally.give(doubt, globally_sclerotic=int(sclerotic[level]))
    if not total:
        return tally.withhold("no glomeruli", *_OF_SCLEROSIS)
    tally.give(
        doubt,
        glomerulosclerosis_percent=percent(sclerotic.sum().item(), total),
        glomerulosclerosis_interval=bands.wilson_interval(
            100 * sclerotic.sum().item() / total, int(every[level])
        ),
    )
    scarred = percent((sclerotic + segmental).sum().item(), total)
    if "segmentally_sclerotic" in tally.values:
        tally.give(doubt or trust.doubt(SEGMENTALLY_SCLEROTIC), any_sclerosis_percent=scarred)
    else:
        tally.withhold(trust.lacks("segmental sclerosis"), "any_sclerosis_percent")


def _uncounted(biopsy: Biopsy) -> str:
    layer = biopsy.trust[GLOMERULI].layer
    objects, doubts = heeded(layer), []
    others = [s.group or "no class" for s in objects if not is_glomerulus(s.group)]
    loose = biopsy.unknown_classes("glom", "scler", "obsol")
    if lost := others + loose:
        doubts.append(
            f"the count leaves out {counted(len(lost), 'shape')} ({', '.join(sorted(set(lost)))})"
        )
    own = {s.group for s in biopsy.glomeruli} - {SCLEROTIC, SEGMENTALLY_SCLEROTIC}
    doubts += [f"{name!r} is not counted as sclerotic" for name in sorted(own) if "scler" in name]
    if biopsy.region is None and (nested := len(objects) - len(others) - len(biopsy.glomeruli)):
        doubts.append(f"the count leaves out {counted(nested, 'outline')} inside others")
    return "; ".join(doubts)


def _measure_density(biopsy: Biopsy, tally: Tally, doubt: str) -> None:
    if not (cortex_mm2 := biopsy.mm2(biopsy.cortex_for(GLOMERULI))):
        return tally.withhold("no cortex is outlined", "glomeruli_per_mm2")
    density = round(len(biopsy.glomeruli) / cortex_mm2, 2)
    tally.give(doubt or biopsy.trust[CORTEX].doubt("cortex"), glomeruli_per_mm2=density)


def _measure_size(areas_um2: list[float], tally: Tally, doubt: str) -> None:
    if not areas_um2:
        return tally.withhold("no glomeruli that are not globally sclerotic", *_OF_SIZE)
    diameter = statistics.fmean(2 * math.sqrt(area / math.pi) for area in areas_um2)
    mean = statistics.fmean(areas_um2)
    tally.give(doubt, glomerular_area_um2=round(mean), glomerular_diameter_um=round(diameter, 1))
    _give_volume("glomerular_volume_um3", areas_um2, tally, doubt)


def _give_volume(name: str, areas_um2: list[float], tally: Tally, doubt: str) -> None:
    if len(areas_um2) < bands.VOLUME_FEWEST_PROFILES:
        return tally.withhold(_FEW_PROFILES, name)
    tally.give(doubt, **{name: round(bands.weibel_gomez_um3(statistics.fmean(areas_um2)))})


def measure_components(biopsy: Biopsy, tally: Tally) -> None:
    pairs = [pair for pair in zip(biopsy.glomeruli, biopsy.parts_um2, strict=True) if pair[1]]
    if not pairs:
        tally.withhold("no glomerulus has its components outlined", *_OF_PARTS)
        return _grade_segmental_sclerosis(biopsy, tally, None)
    trust, parts = biopsy.trust[COMPONENTS], [areas for _, areas in pairs]
    bare = sum(
        not a and s.group != SCLEROTIC
        for s, a in zip(biopsy.glomeruli, biopsy.parts_um2, strict=True)
    )

    def doubt(*groups: str) -> str:
        of_hosts = biopsy.trust[GLOMERULI].doubt(GLOMERULUS, SCLEROTIC)
        lacking = f"no components are outlined in {counted(bare, 'glomerulus')}" if bare else ""
        return trust.doubt(*groups) or of_hosts or lacking

    groups = sorted({group for areas in parts for group in areas})
    means = {g: round(statistics.fmean(areas.get(g, 0) for areas in parts)) for g in groups}
    tally.give(doubt(*groups), component_um2=means)
    tufts = [a.get("tuft", 0) + a.get("sclerosis", 0) for s, a in pairs if s.group != SCLEROTIC]
    _give_volume("tuft_volume_um3", list(filter(None, tufts)), tally, doubt("tuft"))

    shares = [share for areas in parts if (share := sclerotic_proportion(areas)) is not None]
    if trust.knows("sclerosis") and shares:
        proportion = percent(sum(shares), len(shares))
        tally.give(doubt("tuft", "sclerosis"), sclerotic_proportion_percent=proportion)
    else:
        tally.withhold(trust.lacks("sclerosis"), "sclerotic_proportion_percent")
    scarred = any(_has(a, "sclerosis") for s, a in pairs if s.group != SCLEROTIC)
    is_sure = trust.knows("sclerosis") and not doubt("sclerosis")
    _grade_segmental_sclerosis(biopsy, tally, scarred if is_sure else None)
    _count_crescents(biopsy, tally, doubt("crescent"))


def sclerotic_proportion(areas: dict[str, float]) -> float | None:
    """Sclerosis over tuft and sclerosis, as in Kawazoe et al. 2022."""
    whole = areas.get("tuft", 0) + areas.get("sclerosis", 0)
    return areas.get("sclerosis", 0) / whole if whole else None


def _has(areas: dict[str, float], word: str) -> bool:
    return sum(area for group, area in areas.items() if word in group) >= _SMALLEST_LESION_UM2


def _grade_segmental_sclerosis(biopsy: Biopsy, tally: Tally, in_components: bool | None) -> None:
    """Either layer can show it. `in_components` is None where that layer cannot say."""
    if not biopsy.glomeruli:
        return tally.withhold("no glomeruli", "oxford_s")
    by_class = any(shape.group == SEGMENTALLY_SCLEROTIC for shape in biopsy.glomeruli)
    if in_components is None:
        tally.grade("oxford_s", lambda _: int(by_class), "segmentally_sclerotic")
    else:
        is_sure = "segmentally_sclerotic" not in tally.status
        tally.give("", oxford_s=int(in_components or (by_class and is_sure)))


def _count_crescents(biopsy: Biopsy, tally: Tally, doubt: str) -> None:
    trust, parts, glomeruli = biopsy.trust[COMPONENTS], biopsy.parts_um2, biopsy.glomeruli
    affected = [
        s.geometry for s, areas in zip(glomeruli, parts, strict=True) if _has(areas, "crescent")
    ]
    if not (affected or trust.knows("crescent")):
        return tally.withhold(trust.lacks("crescents"), *_OF_CRESCENTS)
    tally.give(
        doubt,
        with_crescents=int(biopsy.levels.tally(affected)[biopsy.counted_level]),
        crescents_percent=percent(len(affected), len(parts)),
        crescents_interval=bands.wilson_interval(
            100 * len(affected) / len(parts), int(biopsy.glomeruli_by_level.max())
        ),
    )
    if any(areas.get("crescent", 0) >= _SMALLEST_LESION_UM2 for areas in parts):
        reason = "a crescent's type is unknown. Class each as cellular, fibrocellular or fibrous"
        return tally.withhold(reason, "oxford_c")
    active = sum(_has(areas, "cellular crescent") for areas in parts)
    tally.grade("oxford_c", lambda _: bands.oxford_c(active, len(parts)), "crescents_percent")
