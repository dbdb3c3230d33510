"""Write the report of one case in the archive, from its slides' current annotations."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from nephroloop.archive.client import Archive, Document
from nephroloop.archive.folder import slide_items
from nephroloop.archive.metadata import CASE_KEY, identity_of
from nephroloop.archive.store import ArchiveStore
from nephroloop.cancelling import finishing
from nephroloop.errors import InputError
from nephroloop.plurals import counted
from nephroloop.progress import Progress, each_with_progress
from nephroloop.report.case import render_case
from nephroloop.report.thumbnail import thumbnail
from nephroloop.scoring.cases import Case, group_cases
from nephroloop.scoring.cohort import DONE, CohortSlide
from nephroloop.workflows.report import current_scores
from nephroloop.workflows.slide_files import going_on_past


@dataclass(frozen=True)
class CaseReport:
    case: Case
    address: str

    def __str__(self) -> str:
        return f"{self.case.title}: {counted(len(self.case.slides), 'slide')}"


def report_case(
    archive: Archive,
    item: Document,
    folder: Document,
    store_of: Callable[[Document], ArchiveStore],
    progress: Progress,
) -> CaseReport:
    """That of `item`, with the slides of its own folder only: other people may see other folders.

    Scores that are out of date are worked out anew.
    """
    items = {CohortSlide(**identity_of(own, folder)): own for own in slide_items(archive, folder)}
    cases = (
        c for c in group_cases(list(items)) for s in c.slides if items[s]["_id"] == item["_id"]
    )
    if (case := next(cases, None)) is None:
        raise InputError(item["name"], "is not a slide. Open one of the case's slides.")
    for slide, own_progress in each_with_progress(case.slides, progress):
        own_progress(0, f"Reading {slide.name}")
        slide.link = archive.viewer_link(items[slide])
        with going_on_past(slide):
            store = store_of(items[slide])
            if scores := current_scores(store):
                slide.take_scores(scores)
            if slide.result == DONE:
                slide.picture = partial(bytes, thumbnail(store.slide, store.layers(), scores))
    (case,) = group_cases(case.slides)  # Their stains are known now, which gives their order.
    now, name = datetime.now(UTC), f"Case report for {case.title}.html"
    page = render_case(case, made=f"{now:%Y-%m-%d %H:%M} UTC")
    record = {"slides": [items[slide]["_id"] for slide in case.slides], "made": now.isoformat()}
    with finishing():
        file = archive.replace_file(folder["_id"], name, page)
        archive.addMetadataToItem(file["itemId"], {CASE_KEY: record})
    return CaseReport(case, archive.page_address(file))
