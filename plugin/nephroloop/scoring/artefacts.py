"""How much of the tissue is left out as artefact."""

from nephroloop.annotations.classes import ARTEFACTS
from nephroloop.annotations.counting import class_areas
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_builder import ScoreBuilder, percent

_FLAGGED_PERCENT = 10


def measure_artefacts(annotated: AnnotatedSlide, builder: ScoreBuilder) -> None:
    trust, tissue = annotated.trust.get(ARTEFACTS), annotated.tissue
    is_proposed = trust and not trust.is_reviewed and any(s.by_model for s in trust.layer.objects)
    caveat = "found by rule and not reviewed" if is_proposed else ""
    builder.give(caveat, artefact_percent=percent((annotated.artefacts & tissue).area, tissue.area))
    areas = class_areas(trust.layer) if trust else {}
    by_kind = {kind: round(annotated.mm2(area & tissue), 4) for kind, area in areas.items()}
    if by_kind := {kind: mm2 for kind, mm2 in by_kind.items() if mm2}:
        builder.give(caveat, artefact_mm2=by_kind)
    else:
        builder.withhold("no artefact is outlined on the tissue", "artefact_mm2")


def artefact_flag(artefact_percent: float) -> str:
    if artefact_percent < _FLAGGED_PERCENT:
        return ""
    return f"Artefacts cover {artefact_percent:.0f}% of the tissue, and are left out of its cortex"
