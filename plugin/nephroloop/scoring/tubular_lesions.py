"""The shares of the cortex's tubules that are atrophic, otherwise abnormal, or hold a cast."""

from collections.abc import Mapping

from nephroloop.annotations.classes import (
    ABNORMAL_TUBULES,
    ATROPHIC,
    ATROPHIC_WITH_CAST,
    WITH_CAST,
    is_a,
)
from nephroloop.scoring.score_builder import ScoreBuilder, percent
from nephroloop.scoring.trust import Trust

_LESIONS = {
    "atrophic_tubules_percent": (ATROPHIC,),
    "abnormal_tubules_percent": ABNORMAL_TUBULES,
    "tubules_with_casts_percent": (WITH_CAST, ATROPHIC_WITH_CAST),
}
OF_TUBULAR_LESIONS = tuple(_LESIONS)


def measure_tubular_lesions(
    trust: Trust,
    builder: ScoreBuilder,
    areas: Mapping[str, float],
    counts: Mapping[str, int],
    caveat: str,
) -> None:
    """`areas` and `counts` are by class. Casts go by count, since a cast distends its tubule."""
    if _is_mostly_unsorted(trust, areas):
        return builder.withhold("the model gives most tubules no kind", *_LESIONS)
    for name, groups in _LESIONS.items():
        if unknown := [group for group in groups if not trust.knows(group)]:
            builder.withhold(trust.lacks(", ".join(unknown)), name)
        else:
            amounts = counts if WITH_CAST in groups else areas
            share = percent(_total(amounts, *groups), _total(amounts, "tubule"))
            builder.give(caveat or trust.caveat(*groups), **{name: share})


def _total(amounts: Mapping[str, float], *groups: str) -> float:
    return sum(amount for own, amount in amounts.items() if any(is_a(own, g) for g in groups))


def _is_mostly_unsorted(trust: Trust, areas: Mapping[str, float]) -> bool:
    """As after a Retrain on plain `tubule` outlines. No lesion would then read as none.

    Where normal tubules have no kinds of their own, a plain `tubule` is a normal one.
    """
    origin = trust.layer.origin
    has_kinds = origin is not None and "proximal tubule" in origin.classes
    return has_kinds and areas.get("tubule", 0) > _total(areas, "tubule") / 2
