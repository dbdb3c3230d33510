"""The tasks Agree and Outcome."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from nephroloop.cancelling import finishing
from nephroloop.errors import OptionError
from nephroloop.options.cohorts import ClinicalTable, OutcomeOptions, RatedLayer, RatingsTable
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task

if TYPE_CHECKING:
    from nephroloop.annotations.layer import Layer
    from nephroloop.archive.client import Document
    from nephroloop.slides.slide import Slide
    from nephroloop.study.result import StudyResult


def run_agree(job: Job) -> None:
    from nephroloop.study.agreement.analysis import agreement
    from nephroloop.study.agreement.outlines import ratings_of
    from nephroloop.study.agreement.ratings import ratings_in

    if job.arguments.table:
        table = job.table(job.arguments.table)
        findings = agreement(table.name, ratings_in(table))
        return _publish(job, "agreement", findings, job.arguments.table)
    ratings = ratings_of(job.options(RatedLayer).layer, _outlined(job))
    _publish(job, "agreement", agreement(job.folder["name"], ratings))


def _outlined(job: Job) -> Iterator[tuple["Slide", dict[str, list["Layer"]]]]:
    from nephroloop.study.agreement.ratings import MODEL

    stores = job.stores()
    for done, store in enumerate(stores):
        job.progress(done / len(stores), f"Reading {store.name}")
        people, proposals = store.layers_by_author()
        if people:
            yield store.slide, people | {MODEL: proposals}


def run_outcome(job: Job) -> None:
    from nephroloop.archive.metadata import identity_of
    from nephroloop.scoring.score_labels import table_row
    from nephroloop.study.outcomes.analysis import outcomes
    from nephroloop.tables.reading import parse_table
    from nephroloop.tables.writing import to_csv
    from nephroloop.workflows.report import current_scores

    options, given = job.options(OutcomeOptions), job.arguments.clinical
    if not given:
        raise OptionError(
            "--clinical", "is empty. Upload a table with a row for each biopsy, and choose it."
        )
    rows = [
        table_row(scores) | identity_of(store.item)
        for store in job.stores()
        if (scores := current_scores(store))
    ]
    cohort = parse_table(f"The scores of {job.folder['name']}", to_csv(rows, ("slide", "patient")))
    follow_up = job.table(options.follow_up) if options.follow_up else None
    findings = outcomes(job.folder["name"], cohort, job.table(given), follow_up, options)
    folders = {_item_of(job, file)["folderId"] for file in (given, options.follow_up) if file}
    if folders != {job.folder["_id"]}:
        # Other people may see that table than see the slides or the follow-up.
        print(*(f"Left out: {line}" for line in findings.left_out), sep="\n")
        del findings.figures["cases"]
        findings.left_out[:] = [
            f"{len(findings.left_out)} things, which the job's log lists"
        ] * bool(findings.left_out)
    _publish(job, "outcome", findings, given)


def _item_of(job: Job, file_id: str) -> "Document":
    return job.archive.getItem(job.archive.getFile(file_id)["itemId"])


def _publish(job: Job, name: str, findings: "StudyResult", table_id: str | None = None) -> None:
    """What comes of a table is kept with that table, which may be more private than the slides."""
    from nephroloop.report.study import study_files

    archive, files = job.archive, study_files(name, findings).items()
    with finishing():
        if table_id:
            item = _item_of(job, table_id)
            archive.writable_folder(item["folderId"])
        else:
            item = archive.item_named(job.folder["_id"], f"Agreement in {job.folder['name']}")
        prefix = f"{job.folder['name']} " * (item["folderId"] != job.folder["_id"])
        *_, page = (archive.attach(item, prefix + file, content) for file, content in files)
    job.progress(1, findings.summary)
    print(f"{findings.in_words()}\nReport: {archive.page_address(page)}")


AGREE = Task(
    name="Agree",
    description="Measure how well people agree, from the annotations that each made in this folder "
    "or from a table, with the model as one more rater.",
    options=(RatedLayer, RatingsTable),
    visible=("layer", "table"),
    run=run_agree,
)
OUTCOME = Task(
    name="Outcome",
    description="Set this folder's scores against eGFR, its slope and kidney failure.",
    options=(ClinicalTable, OutcomeOptions),
    visible=("clinical", "follow_up"),
    run=run_outcome,
)
