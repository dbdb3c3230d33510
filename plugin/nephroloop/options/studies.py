"""The options of reader studies and outcome studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nephroloop.options.choices import AUTO
from nephroloop.options.parameter import Options, option, same_as
from nephroloop.options.segmenting import SegmentOptions, SlideOptions
from nephroloop.options.tables import TableOptions

if TYPE_CHECKING:
    from nephroloop.models.model import Model

PERCENT, GRADE, COUNT, MEASUREMENT, CATEGORY = SCALES = (
    "percent", "grade", "count", "measurement", "category",
)  # fmt: skip
AREA, SCLEROSIS = "area", "sclerosis"


@dataclass(frozen=True, kw_only=True)
class FlagOptions(Options):
    flagged: str = option(
        "keep",
        "Flagged slides",
        "Whether to use slides that have a flag, such as 'little of it looks like kidney'. If "
        "they are kept, each result that uses one says so.",
        choices=("keep", "drop"),
    )


@dataclass(frozen=True, kw_only=True)
class RatingOptions(TableOptions, FlagOptions):
    layer: str = option("IFTA", "Layer", "The outlines to compare, such as Glomeruli or Tubules.")
    measure: str = option(
        AUTO,
        "Measure",
        "What to compare of the outlines: their share of the area, their count, or the share of "
        "glomeruli that are globally sclerotic. auto is sclerosis for Glomeruli, and else area.",
        choices=(AUTO, AREA, COUNT, SCLEROSIS),
    )
    classes: Sequence[str] | None = option(
        None, "Classes", "The layer's classes to count, or to take the area of.", "names"
    )
    scale: str = option(
        AUTO,
        "Scale",
        "What a table's ratings are. Kappa is given for grades, categories and banded "
        "percentages. auto gives it only where the table shows which they are.",
        choices=(AUTO, *SCALES),
    )
    raters: Sequence[str] | None = option(
        None, "Raters", "The raters to compare. Unset, every one.", "names"
    )
    bands: Sequence[str] | None = option(
        None,
        "Bands",
        "For kappa, the last whole number of each band but the highest. Unset, IFTA and a "
        "table's percentages go into Banff ci's bands, 5,25,50.",
        "names",
    )
    categories: Sequence[str] | None = option(
        None, "Categories", "The categories in order, for ICC and weighted kappa.", "names"
    )


@dataclass(frozen=True, kw_only=True)
class RatingsTable(Options):
    table: str | None = option(
        None,
        "Table",
        "A row for each case and a column for each rater, in place of outlines.",
        "file",
    )


@dataclass(frozen=True, kw_only=True)
class AgreeOptions(RatingOptions, SlideOptions):
    model: "str | Path | Model | None" = same_as(SegmentOptions, "model")


@dataclass(frozen=True, kw_only=True)
class ClinicalTable(Options):
    clinical: str | None = option(None, "Clinical table", "A row for each biopsy.", "file")


@dataclass(frozen=True, kw_only=True)
class OutcomeOptions(TableOptions, FlagOptions):
    follow_up: str | None = option(
        None, "Follow-up table", "Rows of patient, date and eGFR, for the eGFR slope.", "file"
    )
    scores: Sequence[str] | None = option(
        None,
        "Scores",
        "Columns of either table. Unset, ifta_percent, glomerulosclerosis_percent and "
        "sclerotic_proportion_percent, where the cohort has them.",
        "names",
    )
    outcomes: Sequence[str] | None = option(
        None,
        "Outcomes",
        "More clinical columns to predict, of numbers or of yes and no, such as 'eGFR 1 year'.",
        "names",
    )
    covariates: Sequence[str] | None = option(
        None,
        "Covariates",
        "Columns to adjust for. Unset, any of age, sex, hypertension and UPCR.",
        "names",
    )
    groups: Sequence[str] | None = option(
        None, "Groups", "Clinical columns of two values, to compare the scores by.", "names"
    )
    categorical: Sequence[str] | None = option(
        None, "Categorical", "Covariates whose numbers name categories, such as a site.", "names"
    )
    biopsies: str = option(
        "first",
        "Biopsies",
        "Which of a patient's biopsies to analyse. The tests need independent cases.",
        choices=("first", "all"),
    )
    least_follow_up: int = option(
        365,
        "Least follow-up",
        "The fewest days from a biopsy's first eGFR to its last, for it to have a slope.",
        "integer",
        limits=(1, 36500),
    )
    slope_years: float = option(
        2,
        "Slope years",
        "The years after the biopsy that the slope is of.",
        "number",
        limits=(0.1, 100),
    )
    stain: str = option(
        "PAS", "Stain", "The stain to take a biopsy's scores from, if it has slides in several."
    )
    follow_up_sheet: str | None = option(
        None, "Follow-up sheet", "The sheet of the follow-up table's workbook."
    )
    date_order: str = option(
        AUTO,
        "Date order",
        "The order of day, month and year in a date such as 03/04/20.",
        choices=(AUTO, "dmy", "mdy", "ymd"),
    )
    censored: str = option(
        "refuse",
        "Censored values",
        "What a value such as <0.1 or >90 is taken for: its limit, or a missing value.",
        choices=("refuse", "limit", "missing"),
    )
