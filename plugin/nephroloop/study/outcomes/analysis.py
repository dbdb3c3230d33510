"""A cohort's scores against kidney function and failure."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations

import numpy as np

from nephroloop.errors import TableError
from nephroloop.options.cohorts import OutcomeOptions
from nephroloop.plurals import counted
from nephroloop.study.outcomes import regression
from nephroloop.study.outcomes.cases import Case, egfr_slopes, join, pooled
from nephroloop.study.outcomes.regression import NotEstimable, complete
from nephroloop.study.result import Plot, Row, Section, StudyResult
from nephroloop.tables.cells import is_missing, is_numeric, numbers, yes_or_no
from nephroloop.tables.ids import BIOPSY, PATIENT
from nephroloop.tables.reading import Table

Columns = dict[str, np.ndarray]
EGFR, SLOPE, FAILURE = "eGFR", "eGFR slope", "kidney failure"
_SCORES = ("ifta_percent", "glomerulosclerosis_percent", "sclerotic_proportion_percent")
_COVARIATES = (("age", "age at biopsy"), ("sex", "gender"), ("hypertension", "htn"), ("upcr",))
_SPELLINGS = {"m": "male", "f": "female", "y": "yes", "n": "no", "true": "yes", "false": "no"}


def outcomes(
    title: str, cohort: Table, clinical: Table, follow_up: Table | None, settings: OutcomeOptions
) -> StudyResult:
    findings = StudyResult(title)
    if not (cases := join(cohort, clinical, findings.left_out)):
        raise TableError(clinical.name, f"has no row that joins a slide: {findings.left_out[0]}.")
    scores = _scores(cohort, clinical, cases, settings.scores)
    ends: Columns = {}
    if (column := clinical.find(EGFR, "egfr at biopsy", "baseline egfr")) is not None:
        ends[EGFR] = _aligned(numbers(clinical, column), cases)
    if follow_up:
        ends[SLOPE] = egfr_slopes(clinical, follow_up, cases, findings.left_out)
    groups = dict(
        pair for name in settings.groups or () for pair in _variable(clinical, name, cases).items()
    )
    if (column := clinical.find(FAILURE, "eskd", "esrd", "graft failure")) is not None:
        groups = {FAILURE: _aligned(yes_or_no(clinical, column), cases)} | groups
    if not (ends or groups):
        raise TableError(clinical.name, "has no outcome. Give a column eGFR, or kidney failure.")
    usual = {
        own[0]: [name for name in own if clinical.find(name) is not None] for own in _COVARIATES
    }
    names = settings.covariates or [own[0] for own in usual.values() if own]
    absent = [name for name in (EGFR, FAILURE) if name not in ends | groups]
    absent += [name for name, own in usual.items() if not (own or settings.covariates)]
    if absent:
        findings.notes.append(f"The clinical table has no column named {', '.join(absent)}.")
    covariates = dict(pair for name in names for pair in _variable(clinical, name, cases).items())

    slides = counted(sum(len(case.slides) for case in cases), "slide")
    findings.summary = f"{counted(len(cases), 'biopsy')}, from {slides}."
    findings.figures["biopsies"] = len(cases)
    _add_linear(findings, scores, ends)
    _add_groups(findings, scores, groups)
    _add_multivariable(findings, scores | covariates, ends)
    _add_cases(findings, cohort, clinical, cases, scores | ends | groups | covariates)
    return findings


def _aligned(values: dict[int, float], cases: Sequence[Case]) -> np.ndarray:
    return np.array([values.get(case.row, np.nan) for case in cases])


def _scores(
    cohort: Table, clinical: Table, cases: list[Case], names: Sequence[str] | None
) -> Columns:
    """A score may also be a clinical column, such as a pathologist's own estimate."""
    scores = {}
    for name in names or [n for n in _SCORES if cohort.find(n) is not None] or _SCORES[:1]:
        if cohort.find(name) is None and (column := clinical.find(name)) is not None:
            scores[name] = _aligned(numbers(clinical, column), cases)
        else:
            scores[name] = pooled(cohort, cohort.column(name), cases)
    return scores


def _variable(clinical: Table, name: str, cases: Sequence[Case]) -> Columns:
    """Numbers, or a column of ones and zeros for each category but the first."""
    column = clinical.column(name)
    if is_numeric(clinical, column):
        return {name: _aligned(numbers(clinical, column), cases)}
    texts = {row: t.casefold() for row, t in clinical.texts(column).items() if not is_missing(t)}
    texts = {row: _SPELLINGS.get(text, text) for row, text in texts.items()}
    kinds = sorted(set(texts.values()))
    return {
        f"{name} ({kind})": _aligned({row: float(t == kind) for row, t in texts.items()}, cases)
        for kind in kinds[1:] or kinds
    }


@contextmanager
def _explained(findings: StudyResult, analysis: str) -> Iterator[None]:
    try:
        yield
    except NotEstimable as reason:
        findings.notes.append(f"No {analysis}: {reason}.")


def _add(
    findings: StudyResult,
    key: str,
    title: str,
    rows: list[Row],
    text: str = "",
    plots: Sequence[Plot] = (),
) -> None:
    if rows:
        findings.sections.append(Section(key, title, rows, text, list(plots)))


def _add_linear(findings: StudyResult, scores: Columns, ends: Columns) -> None:
    fits, plots, tests = [], [], []
    for end, outcome in ends.items():
        for name, score in scores.items():
            with _explained(findings, f"regression of {end} on {name}"):
                x, y = complete({name: score, end: outcome})
                fits.append(fit := {"outcome": end, "score": name} | regression.linear(x, y))
                line = float(fit["intercept"]), float(fit["slope"])
                plots.append(
                    Plot(f"R² {fit['r2']:.2f}", name, end, x.tolist(), y.tolist(), line=line)
                )
        for pair in combinations(scores, 2):
            with _explained(findings, f"test between {' and '.join(pair)} for {end}"):
                test = regression.dependent_r2(
                    *complete({n: scores[n] for n in pair} | {end: outcome})
                )
                tests.append({"outcome": end, "scores": " and ".join(pair)} | test)
    _add(
        findings,
        "linear",
        "Linear regression",
        fits,
        "A slope is in a year." * (SLOPE in ends),
        plots,
    )
    _add(
        findings,
        "dependent_r2",
        "Does one score explain more?",
        tests,
        "Williams' t between dependent R².",
    )


def _add_groups(findings: StudyResult, scores: Columns, groups: Columns) -> None:
    def rows(analysis: str, test: Callable[..., Row], own: Columns) -> list[Row]:
        found = []
        for group, name in ((group, name) for group in own for name in scores):
            with _explained(findings, f"{analysis} of {name} by {group}"):
                score, member = complete({name: scores[name], group: own[group]})
                if len(set(member)) > 2:
                    raise NotEstimable("it has more than two values")
                found.append(
                    {"group": group, "score": name} | test(score, 1.0 * (member == member.max()))
                )
        return found

    failure = {name: values for name, values in groups.items() if name == FAILURE}
    fits = rows("logistic regression", regression.logistic, failure)
    _add(
        findings,
        "logistic",
        "Logistic regression",
        fits,
        "The odds ratio is for one unit of the score.",
    )
    _add(
        findings,
        "mann_whitney",
        "Mann-Whitney test",
        rows("Mann-Whitney test", regression.mann_whitney, groups),
    )


def _add_multivariable(findings: StudyResult, predictors: Columns, ends: Columns) -> None:
    """On the slope, with the eGFR at biopsy as one more predictor, or else on that eGFR."""
    end = SLOPE if SLOPE in ends else EGFR
    predictors = {name: values for name, values in (predictors | ends).items() if name != end}
    for name in [n for n, own in predictors.items() if len(set(own[~np.isnan(own)])) < 2]:
        findings.notes.append(f"{name} does not vary, so it is in no multivariable regression.")
        del predictors[name]
    if end in ends and len(predictors) > 1:
        with _explained(findings, "multivariable regression"):
            *values, outcome = complete(predictors | {end: ends[end]})
            whole, rows = regression.multivariable(list(predictors), values, outcome)
            findings.figures["multivariable_fit"] = {"outcome": end} | whole
            text = (
                "n = {n}, R² {r2:.3f} (adjusted {adjusted_r2:.3f}), F {f:.3g}, p {p:.3g}.".format(
                    **whole
                )
            )
            _add(findings, "multivariable", f"Multivariable regression on {end}", rows, text)


def _add_cases(
    findings: StudyResult, cohort: Table, clinical: Table, cases: list[Case], columns: Columns
) -> None:
    rows: list[Row] = []
    for index, case in enumerate(cases):
        values = {
            name: None if np.isnan(own[index]) else own[index] for name, own in columns.items()
        }
        rows.append({"clinical_row": case.row, "slides": len(case.slides)} | values)
        if lacking := [name for name, value in values.items() if value is None]:
            findings.left_out.append(
                f"Clinical row {case.row}: left out of the analyses that need {', '.join(lacking)}"
            )
    findings.figures["cases"] = rows
    for name in columns:
        statuses = cohort.texts(cohort.find(f"{name}_status"))
        if count := sum(
            any(statuses[s].startswith("provisional") for s in c.slides) for c in cases
        ):
            findings.notes.append(f"{name} is provisional in {count} of {len(cases)} biopsies.")
    biopsies = cohort.texts(cohort.find(*BIOPSY))
    if unsure := sum(len(c.slides) > 1 and not all(biopsies[s] for s in c.slides) for c in cases):
        findings.notes.append(
            f"{unsure} cases have several slides that name no biopsy, and are taken for one block."
        )
    of_rows, of_slides = (table.texts(table.find(*PATIENT)) for table in (clinical, cohort))
    patients = Counter((of_rows[c.row] or of_slides[c.slides[0]]).casefold() for c in cases)
    if repeated := sum(count > 1 for name, count in patients.items() if name):
        findings.notes.append(
            f"{repeated} patients have several biopsies. The tests take those as independent, so "
            "their p values are somewhat too small."
        )
