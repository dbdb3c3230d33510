"""Join a cohort's scores to its clinical data, and say what was read, flagged and left out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date

import numpy as np

from nephroloop.errors import TableError
from nephroloop.options.studies import OutcomeOptions
from nephroloop.plurals import counted
from nephroloop.study.outcomes.cases import Case, join
from nephroloop.study.outcomes.egfr import BIOPSY_DATE, egfr_slopes
from nephroloop.study.outcomes.models import Models
from nephroloop.study.outcomes.pooling import slide_flags
from nephroloop.study.outcomes.variables import SLOPE, VariableReader, Variables
from nephroloop.study.result import Row, StudyResult, software, source_of
from nephroloop.tables.dates import dates
from nephroloop.tables.id_columns import ids_in
from nephroloop.tables.ids import BIOPSY, PATIENT, SLIDE, id_key
from nephroloop.tables.table import Table, check_titles

_METHODS = {
    "linear": "Each numeric outcome was regressed on each score by least squares.",
    "dependent_r2": "Scores' R² were compared by Williams' t (Steiger 1980).",
    "multivariable": "One adjusted linear model was fitted for each score and outcome.",
    "logistic": "Events were modelled by logistic regression, with Wald intervals.",
    "roc": "The areas under the ROC curves have DeLong's intervals.",
    "mann_whitney": "Groups were compared by the two-sided Mann-Whitney test.",
    "cox": "Time to kidney failure was modelled by Cox regression, with Efron's method for ties.",
    "log_rank": "Kaplan-Meier curves, split at the median score, had a log-rank test.",
}


def analyse(
    title: str, cohort: Table, clinical: Table, follow_up: Table | None, options: OutcomeOptions
) -> StudyResult:
    result = StudyResult(title)
    check_titles(clinical, *filter(None, [follow_up]))
    if options.flagged == "drop":
        cohort = _without_flagged(cohort, result)
    if not (cases := join(cohort, clinical, result.left_out)):
        raise TableError(clinical.name, f"has no row that joins a slide: {result.left_out[0]}.")
    reader = VariableReader(cohort, clinical, cases, options)
    variables = reader.read()
    used = reader.clinical_titles
    unused = [title for title in clinical.header if title and title not in used.values()]
    result.read += [
        source_of(cohort, reader.cohort_titles, missing=[]),
        source_of(clinical, used, unused=unused),
    ]
    if reader.absent:
        result.notes.append(f"The clinical table has no column named {', '.join(reader.absent)}.")
    if follow_up is not None:
        variables.measured[SLOPE] = egfr_slopes(clinical, follow_up, cases, options, result)
    if not (variables.measured or variables.events or variables.groups):
        raise TableError(
            clinical.name,
            "has no outcome. Title a column eGFR or kidney failure, or name one with --outcomes.",
        )
    slides = counted(sum(len(case.slides) for case in cases), "slide")
    result.summary = f"{counted(len(cases), 'biopsy')}, from {slides}."
    result.figures["biopsies"] = len(cases)
    later = _later_biopsies(cohort, clinical, cases)
    unused_cases = set(later if options.biopsies == "first" else ())
    Models(result, variables, np.array([case not in unused_cases for case in cases])).fit_all()
    _add_cases(result, cases, variables)
    _note_unnamed_biopsies(result, cohort, cases)
    if later:
        rows = ", ".join(str(row) for row in sorted(case.row for case in later))
        result.notes.append(
            f"Only each patient's first biopsy is analysed, which leaves out the clinical "
            f"rows {rows}. To use them, give --biopsies all."
            if unused_cases
            else "Some patients have several biopsies. The tests take those as independent, so "
            "their p values are too small."
        )
        result.summary += f" Later biopsies, not analysed: {len(later)}." * bool(unused_cases)
    models = ", ".join(sorted(set(cohort.texts(cohort.find("model")).values()) - {""}))
    scored_by = f"The slides were segmented by the model {models}. " if models else ""
    result.methods = scored_by + _methods(result, variables, options)
    return result


def _without_flagged(cohort: Table, result: StudyResult) -> Table:
    flags, names = slide_flags(cohort), ids_in(cohort, SLIDE)
    result.left_out += [
        f"{names.get(row, f'Cohort row {row}')}: flagged: {'. '.join(own)}"
        for row, own in flags.items()
        if own
    ]
    if flags and all(flags.values()):
        raise TableError(
            cohort.name, "has a flag on every slide. Review them, or give --flagged keep."
        )
    return cohort.only([row for row, own in flags.items() if not own])


def _add_cases(result: StudyResult, cases: Sequence[Case], variables: Variables) -> None:
    rows: list[Row] = []
    columns, scores = variables.by_name(), variables.scores
    for index, case in enumerate(cases):
        values = {n: None if np.isnan(own[index]) else own[index] for n, own in columns.items()}
        flags = ". ".join(dict.fromkeys(f for own in scores.values() for f in own.flags[index]))
        rows.append({"clinical_row": case.row, "slides": len(case.slides), "flags": flags} | values)
        result.flags += [f"Clinical row {case.row}: {flags}"] * bool(flags)
        if lacking := [name for name, value in values.items() if value is None]:
            result.left_out.append(
                f"Clinical row {case.row}: left out of the analyses that need {', '.join(lacking)}"
            )
    result.figures |= {"flagged": len(result.flags), "cases": rows}
    if result.flags:
        (commonest, _), *_ = Counter(row["flags"] for row in rows if row["flags"]).most_common()
        result.summary += f" Flagged: {counted(len(result.flags), 'biopsy')}."
        result.notes.append(
            f"The commonest flag is: {commonest}. To leave flagged slides out, give --flagged drop."
        )
    result.notes += [
        f"{name} is provisional in {score.provisional} of {len(cases)} biopsies."
        for name, score in scores.items()
        if score.provisional
    ]


def _note_unnamed_biopsies(result: StudyResult, cohort: Table, cases: Sequence[Case]) -> None:
    biopsies = ids_in(cohort, BIOPSY)
    if unsure := sum(len(c.slides) > 1 and not all(s in biopsies for s in c.slides) for c in cases):
        result.notes.append(
            f"{unsure} cases have several slides that name no biopsy, and are taken for one block."
        )


def _later_biopsies(cohort: Table, clinical: Table, cases: Sequence[Case]) -> list[Case]:
    """All but each patient's first: by the biopsy date if there is one, or else by row."""
    of_rows, of_slides, of_patient = (
        ids_in(clinical, PATIENT),
        ids_in(cohort, PATIENT),
        defaultdict(list),
    )
    for case in cases:
        of_patient[id_key(of_rows.get(case.row) or of_slides.get(case.slides[0], ""))].append(case)
    repeated = [own for patient, own in of_patient.items() if patient and len(own) > 1]
    column = clinical.find(*BIOPSY_DATE)
    days = (
        dates(clinical.only([c.row for c in cases]), column)
        if repeated and column is not None
        else {}
    )
    return [
        case
        for own in repeated
        for case in sorted(own, key=lambda case: (days.get(case.row, date.max), case.row))[1:]
    ]


def _methods(result: StudyResult, variables: Variables, options: OutcomeOptions) -> str:
    sentences = [
        "Each patient's first biopsy was used."
        if options.biopsies == "first"
        else "Every biopsy was used.",
        "Each analysis used the cases that had all of its variables.",
        f"Flagged slides were {'kept' if options.flagged == 'keep' else 'left out'}.",
    ]
    if SLOPE in variables.measured:
        sentences.append(
            f"The eGFR slope was fitted by least squares over the {options.slope_years:g} years "
            f"after the biopsy, where its values spanned at least {options.least_follow_up} days."
        )
    if options.censored != "refuse":
        taken = "at their limit" if options.censored == "limit" else "as missing"
        sentences.append(f"Values such as <0.1 were taken {taken}.")
    sentences += [_METHODS[own.key] for own in result.sections if own.key in _METHODS]
    if variables.covariates:
        sentences.append(f"The covariates were {', '.join(variables.covariates)}.")
    return " ".join([*sentences, "Intervals are 95%.", software()])
