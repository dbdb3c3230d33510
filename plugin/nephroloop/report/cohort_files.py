"""A cohort's tables and pages, which `segment` and `batch` both write."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nephroloop.plurals import counted
from nephroloop.report.case import CASE_MARK, render_case
from nephroloop.report.cohort import render_cohort
from nephroloop.report.study import Figures, save_in_folder
from nephroloop.saving import save
from nephroloop.scoring.cases import Case, case_table, group_cases
from nephroloop.scoring.cohort import FAILED, CohortSlide, slide_table
from nephroloop.tables.writing import keep_foreign_table, save_table

SLIDES, CASES = "cohort", "cases"
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Cohort:
    """The results of `segment_cohort` or `batch`."""

    rows: list[dict[str, Any]] = field(repr=False)
    """A dictionary for each slide, with the columns of `cohort.csv`."""
    cases: list[dict[str, Any]] = field(repr=False)
    """A dictionary for each biopsy, with the columns of `cases.csv`."""
    table: Path
    """The path of `cohort.csv`."""
    page: Path
    """The path of `cohort.html`."""

    @property
    def failed(self) -> list[dict[str, Any]]:
        """The rows of the slides that failed, each with its `reason`."""
        return [row for row in self.rows if row["result"] == FAILED]

    def summary(self) -> str:
        """Say how many slides are done, failed or have no tissue, in one line."""
        results = Counter(row["result"] for row in self.rows)
        return f"{counted(len(self.rows), 'slide')}: " + ", ".join(
            f"{n} {kind}" for kind, n in results.items()
        )

    def __str__(self) -> str:
        return f"{self.summary()}. Table: {self.table}. Page: {self.page}"


def save_tables(out: Path, slides: Sequence[CohortSlide]) -> Cohort:
    """It is quick, so call it even when the work was stopped."""
    rows, cases = slide_table(slides), case_table(group_cases(slides))
    for stem, own in ((SLIDES, rows), (CASES, cases)):
        keep_foreign_table(out / stem, list(own[0])[:3])
        save_table(out / stem, own)
    return Cohort(rows, cases, out / f"{SLIDES}.csv", out / f"{SLIDES}.html")


def save_pages(cohort: Cohort, title: str, slides: Sequence[CohortSlide]) -> None:
    """The cohort's, and one for each case that names its biopsy or has several slides."""
    cases, folder = group_cases(slides), cohort.page.with_name(CASES)
    names, links = _page_names(cases), []
    for case, name in zip(cases, names, strict=True):
        links.append(quote(f"{CASES}/{name}") if name else case.slides[0].link)
        if name:
            path, page = folder / name, render_case(case, root="../")
            if not path.exists() or path.read_bytes() != page:
                save(path, page)
    # A case that was renamed or regrouped must not leave a page that passes for current.
    for path in set(folder.glob("*.html")) - {folder / name for name in names}:
        if CASE_MARK in path.read_bytes():
            path.unlink()
    figures = Figures(cohort.page.stem)
    page = render_cohort(title, slides, cases, cohort.cases, links, figures)
    save_in_folder(cohort.page.parent, figures.files | {cohort.page.name: page})


def _page_names(cases: Sequence[Case]) -> list[str]:
    """Empty for a case with no page. Two patients may each have a biopsy "1"."""
    uses, taken, names = Counter(case.biopsy.casefold() for case in cases), set[str](), []
    for case in cases:
        if not case.biopsy and len(case.slides) == 1:
            names.append("")
            continue
        is_unique = case.biopsy and uses[case.biopsy.casefold()] == 1
        text = case.biopsy if is_unique else f"{case.patient} {case.biopsy}"
        stem = re.sub(r"[^\w-]+", "-", text).strip("-")[:_LONGEST_NAME] or "case"
        tries = (f"{stem}{f'-{n}' * (n > 1)}.html" for n in count(1))
        names.append(next(name for name in tries if name.casefold() not in taken))
        taken.add(names[-1].casefold())
    return names
