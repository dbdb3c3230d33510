"""The figures of the layers Cortex, IFTA and Tubules."""

from collections import defaultdict

import numpy as np
import shapely

from nephroloop.annotations.vocabulary import ABNORMAL_TUBULES, CORTEX, GLOMERULI, IFTA, TUBULES
from nephroloop.measures.biopsy import Biopsy
from nephroloop.measures.tally import NOT_TRAINED, Tally, percent
from nephroloop.measures.trust import Trust
from nephroloop.plurals import counted

_OF_TUBULES = (
    "tubules", "tubule_classes", "tubule_diameter_um", "interstitium_percent",
    "abnormal_tubules_percent", "atrophic_tubules_percent",
)  # fmt: skip
_NO_CORTEX = "no cortex is outlined, so the medulla counts too"
_KINDS = ("proximal tubule", "distal tubule", *ABNORMAL_TUBULES, "artery")


def measure_cortex(biopsy: Biopsy, tally: Tally) -> None:
    if CORTEX not in biopsy.trust:
        names = "cortex_mm2", "medulla_mm2", "ifta_mm2", "ifta_percent"
        return tally.withhold("there is no Cortex layer", *names)
    doubt = _strays(biopsy, CORTEX) or biopsy.trust[CORTEX].doubt("cortex")
    tally.give(doubt, cortex_mm2=round(biopsy.mm2(biopsy.cortex), 4))
    tally.give(doubt, medulla_mm2=round(biopsy.mm2(biopsy.medulla), 4))
    if IFTA not in biopsy.trust:
        return tally.withhold("there is no IFTA layer", "ifta_mm2", "ifta_percent")
    if not (cortex := biopsy.cortex_for(IFTA).area):
        return tally.withhold("no cortex", "ifta_mm2", "ifta_percent")
    tally.give(
        _strays(biopsy, IFTA) or _other_scars(biopsy) or biopsy.trust[IFTA].doubt("ifta") or doubt,
        ifta_mm2=round(biopsy.mm2(biopsy.ifta), 4),
        ifta_percent=percent(biopsy.ifta.area, cortex),
    )


def _strays(biopsy: Biopsy, name: str) -> str:
    layer = biopsy.trust[name].layer
    count = sum(map(layer.is_stray, layer.objects))
    return f"{name} has {counted(count, 'shape')} with no class of that layer" if count else ""


def _other_scars(biopsy: Biopsy) -> str:
    own = [shape.group for shape in biopsy.trust[IFTA].layer.objects if shape.group != "ifta"]
    names = sorted({*own, *biopsy.unknown_classes("ifta", "fibros", "scar")})
    return f"only 'ifta' is counted, and not {', '.join(map(repr, names))}" if names else ""


def diameters_px(outlines: np.ndarray) -> np.ndarray:
    """The widest circle that fits in each, which a slanted cut does not enlarge."""
    tolerance = np.sqrt(shapely.area(outlines)) / 40
    return 2 * shapely.length(shapely.maximum_inscribed_circle(outlines, tolerance))


def measure_tubules(biopsy: Biopsy, tally: Tally) -> None:
    """Hara et al. 2022's classes. Shares are of the cortex or, with none outlined, the tissue."""
    if TUBULES not in biopsy.trust:
        return tally.withhold("there is no Tubules layer", *_OF_TUBULES, "arteries")
    trust, outlines = biopsy.trust[TUBULES], defaultdict(list)
    _count_arteries(biopsy, tally)
    for shape in biopsy.tubules:
        outlines[shape.group].append(shape.geometry)
    areas = {group: float(shapely.area(own).sum()) for group, own in outlines.items()}
    tubules = [outline for group, own in outlines.items() if group != "artery" for outline in own]
    domain = biopsy.cortex_for(TUBULES) if CORTEX in biopsy.trust else biopsy.tissue
    if not (tubules and (whole := domain.area)):
        return tally.withhold("no tubules in the cortex", *_OF_TUBULES)
    of_cortex = biopsy.trust[CORTEX].doubt("cortex") if CORTEX in biopsy.trust else _NO_CORTEX
    doubt = _strays(biopsy, TUBULES) or trust.doubt(*outlines) or of_cortex

    def summary(group: str) -> dict[str, float] | str:
        if not trust.knows(group):
            return NOT_TRAINED
        own = outlines.get(group, [])
        figures = {"count": len(own), "area_percent": percent(areas.get(group, 0), whole)}
        return figures | ({"diameter_um": _median_diameter_um(biopsy, own)} if own else {})

    tally.give(
        doubt,
        tubules=int(biopsy.levels.tally(tubules).max()),
        tubule_classes={group: summary(group) for group in dict.fromkeys((*outlines, *_KINDS))},
        tubule_diameter_um=_median_diameter_um(biopsy, tubules),
    )
    _measure_interstitium(biopsy, tally, domain, sum(areas.values()), doubt)
    _measure_lesions(trust, tally, areas, doubt)


def _measure_interstitium(
    biopsy: Biopsy, tally: Tally, domain: shapely.Geometry, tubular: float, doubt: str
) -> None:
    if GLOMERULI not in biopsy.trust:
        return tally.withhold("there is no Glomeruli layer", "interstitium_percent")
    shapely.prepare(domain)
    glomeruli = [s.geometry for s in biopsy.glomeruli if domain.intersects(s.geometry.centroid)]
    left = max(0, domain.area - tubular - sum(outline.area for outline in glomeruli))
    doubt = doubt or biopsy.trust[GLOMERULI].doubt("glomerulus")
    tally.give(doubt, interstitium_percent=percent(left, domain.area))


def _measure_lesions(trust: Trust, tally: Tally, areas: dict[str, float], doubt: str) -> None:
    tubular = sum(areas.values()) - areas.get("artery", 0)
    for name, groups in (
        ("atrophic_tubules_percent", ABNORMAL_TUBULES[:1]),
        ("abnormal_tubules_percent", ABNORMAL_TUBULES),
    ):
        if unknown := [group for group in groups if not trust.knows(group)]:
            tally.withhold(trust.lacks(", ".join(unknown)), name)
        else:
            share = percent(sum(areas.get(group, 0) for group in groups), tubular)
            tally.give(doubt or trust.doubt(*groups), **{name: share})


def _count_arteries(biopsy: Biopsy, tally: Tally) -> None:
    """On the level with most glomeruli, and outside the cortex too, where arcuate ones lie."""
    trust = biopsy.trust[TUBULES]
    if not trust.knows("artery"):
        return tally.withhold(trust.lacks("arteries"), "arteries")
    counts = biopsy.levels.tally([s.geometry for s in biopsy.all_tubules if s.group == "artery"])
    tally.give(trust.doubt("artery"), arteries=int(counts[biopsy.counted_level]))


def _median_diameter_um(biopsy: Biopsy, outlines: list) -> float:
    sample = np.array(outlines[:: max(1, len(outlines) // 1000)], object)
    return round(float(np.median(diameters_px(sample))) * biopsy.slide.um_per_px, 1)
