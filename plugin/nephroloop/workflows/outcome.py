"""Set a cohort's scores against clinical outcomes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nephroloop.errors import InputError
from nephroloop.options.parameter import documents_options
from nephroloop.options.studies import OutcomeOptions
from nephroloop.report.study import StudyReport
from nephroloop.scoring.cohort import CohortSlide
from nephroloop.study.outcomes.analysis import analyse
from nephroloop.study.result import StudyResult
from nephroloop.tables.reading import parse_table, read_table
from nephroloop.tables.table import ReadSettings, Table
from nephroloop.tables.writing import to_csv

if TYPE_CHECKING:
    from pandas import DataFrame

    from nephroloop.workflows.store import Store

# A score of 99, or 9 glomeruli, is no code for a missing value.
_COHORT = ReadSettings(missing=("none",))


@documents_options(OutcomeOptions)
def outcome(
    cohort: "str | Path | DataFrame",
    clinical: "str | Path | DataFrame",
    follow_up: "str | Path | DataFrame | None" = None,
    *,
    out: str | Path | None = None,
    scores: Sequence[str] | None = None,
    outcomes: Sequence[str] | None = None,
    covariates: Sequence[str] | None = None,
    groups: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    biopsies: str = OutcomeOptions.biopsies,
    least_follow_up: int = OutcomeOptions.least_follow_up,
    slope_years: float = OutcomeOptions.slope_years,
    stain: str = OutcomeOptions.stain,
    flagged: str = OutcomeOptions.flagged,
    sheet: str | None = None,
    follow_up_sheet: str | None = None,
    header_row: int | None = None,
    hidden_rows: str = OutcomeOptions.hidden_rows,
    columns: Sequence[str] | None = None,
    missing: Sequence[str] | None = None,
    decimal: str = OutcomeOptions.decimal,
    date_order: str = OutcomeOptions.date_order,
    censored: str = OutcomeOptions.censored,
) -> StudyReport:
    """Test whether a cohort's scores predict eGFR, its slope, kidney failure or other outcomes.

    Args:
        cohort: The table that `segment_cohort` or `batch` wrote, with a row for each slide.
        clinical: A table with a row for each biopsy. Each table is a file or a DataFrame.
        out: A folder for the page, its tables and its figures.

    Returns:
        The result. `to_json()` has each regression and test, the cases, and what was read.
        `to_dataframe(key)` gives each table.

    Example:
        >>> result = nephroloop.outcome("cohort.csv", "clinical.xlsx", outcomes=["eGFR 1 year"])
        >>> result.to_dataframe("linear")
    """
    options = OutcomeOptions.of(locals())
    table = read_table(clinical, ReadSettings.of(options))
    visits = None if follow_up is None else read_table(follow_up, follow_up_settings(options))
    result = analyse(Path(table.name).name, read_table(cohort, _COHORT), table, visits, options)
    return StudyReport.of("outcome", result, out)


def outcome_of_stores(
    folder: str,
    stores: Iterable[tuple["Store", CohortSlide]],
    clinical: Table,
    follow_up: Table | None,
    options: OutcomeOptions,
) -> StudyResult:
    """Each store comes with its slide's metadata. Out-of-date scores are worked out anew."""
    from nephroloop.workflows.report import current_scores

    slides, left_out = [], []
    for store, slide in stores:
        try:
            if not (scores := current_scores(store)):
                raise InputError(store.name, "has no scores")
            slide.take_scores(scores)
            slides.append(slide)
        except InputError as error:
            left_out.append(str(error))
    if not slides:
        raise InputError(f"The folder {folder}", "has no scored slide. Segment its slides first.")
    cohort = parse_table(
        f"The scores of {folder}", to_csv([slide.row() for slide in slides]), _COHORT
    )
    result = analyse(folder, cohort, clinical, follow_up, options)
    result.left_out += left_out
    return result


def follow_up_settings(options: OutcomeOptions) -> ReadSettings:
    """Those of the clinical table, but for where the table is in its file."""
    settings = ReadSettings.of(options)
    flags = {**settings.flags, "sheet": "--follow-up-sheet"}
    del flags["header_row"]
    return replace(settings, sheet=options.follow_up_sheet, header_row=None, flags=flags)
