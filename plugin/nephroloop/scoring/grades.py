"""Grades, from figures that are not provisional. A part that was not measured makes a range."""

from functools import partial

from nephroloop.annotations.classes import TUBULES
from nephroloop.scoring import bands
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_builder import ScoreBuilder

_UNMEASURED_ARTERIOSCLEROSIS, _UNMEASURED_VESSELS = 1, 3


def grade(annotated: AnnotatedSlide, builder: ScoreBuilder) -> None:
    values, status = builder.values, builder.status
    atrophy = _figure_for_atrophy(annotated, builder)
    builder.give("", atrophy_from="IFTA" if atrophy == "ifta_percent" else "atrophic tubules")
    builder.grade("ifta_band", bands.plain_band, "ifta_percent")
    builder.grade("glomerulosclerosis_band", bands.plain_band, "glomerulosclerosis_percent")
    builder.grade("banff_ci", bands.banff_ci, "ifta_percent")
    builder.grade("banff_ct", bands.banff_ct, atrophy)
    arteries = None if "arteries" in status else values["arteries"]
    builder.grade("adequacy", lambda count: bands.adequacy(count, arteries), "glomeruli")
    builder.grade("oxford_t", lambda scar, _: bands.oxford_t(scar), "ifta_percent", "glomeruli")
    chronicity = partial(_chronicity, values.get("arteriosclerosis"))
    builder.grade("chronicity_range", chronicity, "any_sclerosis_percent", "ifta_percent", atrophy)
    builder.grade("chronicity_grade", _in_words, "chronicity_range")
    donor = partial(_donor, values.get("donor_vessels"))
    builder.grade("donor_range", donor, "glomerulosclerosis_percent", "ifta_percent", atrophy)
    for fewest, names in (
        (bands.OXFORD_FEWEST_GLOMERULI, ("oxford_t", "oxford_s", "oxford_c")),
        (bands.DONOR_FEWEST_GLOMERULI, ("donor_range",)),
    ):
        for name in (name for name in names if name in values and values["glomeruli"] < fewest):
            del values[name]
            builder.withhold(f"it needs {fewest} glomeruli", name)


def _figure_for_atrophy(annotated: AnnotatedSlide, builder: ScoreBuilder) -> str:
    """The atrophic share of the tubules, if a person classed them. A model's may only raise IFTA.

    A model misses the smallest and faintest tubules, which are the atrophic ones, and a review of
    thousands of outlines does not bring them back. So its share is only a lower bound.
    """
    share, ifta, tubules = "atrophic_tubules_percent", "ifta_percent", annotated.layer(TUBULES)
    if share in builder.status:
        return ifta
    # An exported proposal has no origin, but its shapes are still a model's.
    if tubules and not (tubules.origin or any(shape.by_model for shape in tubules.shapes)):
        return share
    is_greater = ifta not in builder.status and builder.values[share] > builder.values[ifta]
    return share if is_greater else ifta


def _chronicity(vessels: int | None, *percents: float) -> tuple[int, int]:
    total = sum(map(bands.chronicity_points, percents))
    return _with_vessels(total, vessels, _UNMEASURED_ARTERIOSCLEROSIS)


def _in_words(totals: tuple[int, int]) -> str:
    return " to ".join(dict.fromkeys(map(bands.chronicity_grade, totals)))


def _donor(vessels: int | None, sclerosis: float, *percents: float) -> tuple[int, int]:
    """One sclerotic glomerulus is not none, among however many."""
    total = max(sclerosis > 0, bands.donor_points(sclerosis)) + sum(
        map(bands.donor_points, percents)
    )
    return _with_vessels(total, vessels, _UNMEASURED_VESSELS)


def _with_vessels(total: int, vessels: int | None, most: int) -> tuple[int, int]:
    return (total, total + most) if vessels is None else (total + vessels, total + vessels)
