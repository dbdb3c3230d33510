"""Segmental sclerosis and crescents, and Oxford S and C.

A lesion is recorded as its glomerulus's class, or outlined in Glomerular components.
"""

from nephroloop.annotations.classes import (
    COMPONENTS,
    CRESCENT_OF,
    GLOMERULI,
    GLOMERULUS,
    REVIEWED,
    SCLEROTIC,
    SEGMENTALLY_SCLEROTIC,
    base_class,
    is_a,
)
from nephroloop.annotations.layer import Shape
from nephroloop.scoring import bands
from nephroloop.scoring.annotated_slide import SMALLEST_LESION_UM2, AnnotatedSlide
from nephroloop.scoring.score_builder import ScoreBuilder, percent
from nephroloop.scoring.uncounted import caveat_of

_OF_CRESCENTS = ("with_crescents", "crescents_percent", "crescents_interval", "oxford_c")
_ACTIVE_CRESCENTS = ("cellular crescent", "fibrocellular crescent")


def grade_segmental_sclerosis(
    annotated: AnnotatedSlide, builder: ScoreBuilder, caveat: str | None
) -> None:
    """Either layer can show it, and S0 needs both to show none.

    `caveat` is that of the components' sclerosis, and None if nobody looked for it there.
    """
    if not annotated.glomeruli:
        return builder.withhold("no glomeruli", "oxford_s")
    by_class = [s for s in annotated.glomeruli if is_a(s.group, SEGMENTALLY_SCLEROTIC)]
    by_part = [s for s in annotated.with_lesion("sclerosis") if not is_a(s.group, SCLEROTIC)]
    is_drawn = any(not shape.by_model for shape in by_class) or any(
        "sclerosis" in drawn and not is_a(shape.group, SCLEROTIC)
        for shape, drawn in zip(annotated.glomeruli, annotated.drawn_lesions, strict=True)
    )
    is_class_sure, is_part_sure = "segmentally_sclerotic" not in builder.status, caveat == ""
    if is_drawn or (by_class and is_class_sure) or (by_part and is_part_sure):
        builder.grade("oxford_s", lambda _: 1, "globally_sclerotic")
    elif by_class or by_part:
        builder.withhold("a model proposed segmental sclerosis, which is not reviewed", "oxford_s")
    else:
        source = "globally_sclerotic" if is_part_sure else "segmentally_sclerotic"
        builder.grade("oxford_s", lambda _: 0, source)


def count_crescents(annotated: AnnotatedSlide, builder: ScoreBuilder, of_parts: str | None) -> None:
    """`of_parts` is the caveat of the components' crescents, and None if nobody looked there."""
    if reason := annotated.lacks(GLOMERULI) or "no glomeruli" * (not annotated.glomeruli):
        return builder.withhold(reason, *_OF_CRESCENTS)
    if (caveat := _crescents_caveat(annotated, of_parts)) is None:
        trust = annotated.trust.get(COMPONENTS) or annotated.trust[GLOMERULI]
        return builder.withhold(trust.lacks("crescents"), *_OF_CRESCENTS)

    def having(types: tuple[str, ...], *parts: str) -> list[Shape]:
        outlined = set(map(id, annotated.with_lesion(*parts))) if of_parts is not None else set()
        return [s for s in annotated.glomeruli if id(s) in outlined or _crescent_of(s) in types]

    total = len(annotated.glomeruli)
    affected = [shape.geometry for shape in having(("active", "fibrous", "untyped"), "crescent")]
    builder.give(
        caveat,
        with_crescents=int(annotated.levels.count_by_level(affected)[annotated.counted_level]),
        crescents_percent=percent(len(affected), total),
        crescents_interval=bands.wilson_interval(
            100 * len(affected) / total, int(annotated.glomeruli_by_level.max())
        ),
    )
    typed = having(("active", "fibrous"), *_ACTIVE_CRESCENTS, "fibrous crescent")
    has_untyped_part = of_parts is not None and any(
        areas.get("crescent", 0) >= SMALLEST_LESION_UM2 and _crescent_of(s) in (None, "untyped")
        for s, areas in zip(annotated.glomeruli, annotated.parts_um2, strict=True)
    )
    if len(typed) < len(affected) or has_untyped_part:
        reason = "a crescent's type is unknown. Class each as cellular, fibrocellular or fibrous"
        return builder.withhold(reason, "oxford_c")
    active = having(("active",), *_ACTIVE_CRESCENTS)
    builder.grade("oxford_c", lambda _: bands.oxford_c(len(active), total), "crescents_percent")


def _crescent_of(glomerulus: Shape) -> str | None:
    return CRESCENT_OF.get(base_class(glomerulus.group))


def _crescents_caveat(annotated: AnnotatedSlide, of_parts: str | None) -> str | None:
    """One sure layer will do, unless the other adds a model's crescents. None if neither knows."""
    of_classes = _classes_caveat(annotated)
    if of_classes is None or of_parts is None:
        return of_parts if of_classes is None else of_classes
    parts = annotated.trust[COMPONENTS].layer.objects
    if of_parts and any(shape.by_model and is_a(shape.group, "crescent") for shape in parts):
        return of_parts
    if of_classes and any(shape.by_model and _crescent_of(shape) for shape in annotated.glomeruli):
        return of_classes
    return of_parts and of_classes


def _classes_caveat(annotated: AnnotatedSlide) -> str | None:
    """The caveat of the crescents that glomeruli's classes record, or None if nobody looked.

    Only the panel's sweep offers their keys, so no other review says that there are none. Nor does
    a sweep where the lab has its own kinds of glomerulus, any of which may mean a crescent.
    """
    trust, groups = annotated.trust[GLOMERULI], {shape.group for shape in annotated.glomeruli}
    recorded = {base_class(group) for group in groups} & set(CRESCENT_OF)
    learned = set(trust.layer.origin.classes if trust.layer.origin else ()) & set(CRESCENT_OF)
    is_swept = any(mark.by_panel and mark.has_area for mark in trust.layer.of(REVIEWED))
    has_own_kinds = any(base_class(group) == GLOMERULUS != group for group in groups)
    if not (recorded or learned or (is_swept and not has_own_kinds)):
        return None
    return caveat_of(annotated, GLOMERULI) or trust.caveat(
        GLOMERULUS, SCLEROTIC, *(recorded | learned or CRESCENT_OF)
    )
