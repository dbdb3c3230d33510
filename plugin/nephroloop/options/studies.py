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
        "What to compare: the outlines' share of the area, their count, or the share of glomeruli "
        "that are globally sclerotic. 'auto' means sclerosis for Glomeruli, and area for other "
        "layers.",
        choices=(AUTO, AREA, COUNT, SCLEROSIS),
    )
    classes: Sequence[str] | None = option(
        None, "Classes", "The layer's classes to count, or to take the area of.", "names"
    )
    scale: str = option(
        AUTO,
        "Scale",
        "What kind of value a table's ratings are. Kappa is given for grades, categories and "
        "banded percentages. With 'auto', it is given only if the table shows the kind.",
        choices=(AUTO, *SCALES),
    )
    raters: Sequence[str] | None = option(
        None, "Raters", "The raters to compare. By default, all of them.", "names"
    )
    bands: Sequence[str] | None = option(
        None,
        "Bands",
        "For kappa: the upper limit of each band but the highest, as whole numbers. By default, "
        "IFTA and a table's percentages use the bands of Banff ci, 5,25,50.",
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
        "A table with a row for each case and a column for each rater, to use in place of "
        "outlines.",
        "file",
    )


@dataclass(frozen=True, kw_only=True)
class AgreeOptions(RatingOptions, SlideOptions):
    model: "str | Path | Model | None" = same_as(SegmentOptions, "model")


@dataclass(frozen=True, kw_only=True)
class ClinicalTable(Options):
    clinical: str | None = option(
        None, "Clinical table", "A table of clinical data, with a row for each biopsy.", "file"
    )


@dataclass(frozen=True, kw_only=True)
class OutcomeOptions(TableOptions, FlagOptions):
    follow_up: str | None = option(
        None,
        "Follow-up table",
        "A table with the columns patient, date and eGFR, for the eGFR slope.",
        "file",
    )
    scores: Sequence[str] | None = option(
        None,
        "Scores",
        "The columns to analyse as scores, from either table. By default, ifta_percent, "
        "glomerulosclerosis_percent and sclerotic_proportion_percent, if the cohort has them.",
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
        "Columns to adjust for. By default, any of age, sex, hypertension and UPCR.",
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
        "A biopsy gets an eGFR slope only if its values span at least this many days.",
        "integer",
        limits=(1, 36500),
    )
    slope_years: float = option(
        2,
        "Slope years",
        "The eGFR slope is fitted to the values from this many years after the biopsy.",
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
        "How to read a value such as <0.1 or >90: as its limit, or as missing.",
        choices=("refuse", "limit", "missing"),
    )
