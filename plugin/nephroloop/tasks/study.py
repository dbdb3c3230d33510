"""The tasks Agree and Outcome."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from nephroloop.errors import OptionError
from nephroloop.options.studies import ClinicalTable, OutcomeOptions, RatingOptions, RatingsTable
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task

if TYPE_CHECKING:
    from nephroloop.archive.client import Document
    from nephroloop.study.result import StudyResult
    from nephroloop.workflows.agree import RatedSlide


def run_agree(job: Job) -> None:
    from nephroloop.tables.table import ReadSettings
    from nephroloop.workflows.agree import agree_on_outlines, agree_on_table

    options, folder = job.options(RatingOptions), job.folder
    if given := job.arguments.table:
        item = _writable_item_of(job, given)
        result = agree_on_table(job.table(given, ReadSettings.of(options)), options)
    else:
        result = agree_on_outlines(folder["name"], _rated_slides(job), options)
        item = job.archive.item_named(folder["_id"], f"Agreement in {folder['name']}")
    _publish(job, AGREE, "agreement", result, item)


def _rated_slides(job: Job) -> Iterator["RatedSlide"]:
    from nephroloop.study.agreement.outlines import layers_by_rater
    from nephroloop.study.agreement.ratings import MODEL

    stores = job.stores()
    for done, store in enumerate(stores):
        job.progress(done / len(stores), f"Reading {store.name}")
        people, proposals = store.layers_by_author()
        if people:
            yield store.slide, layers_by_rater(people) | {MODEL: proposals}


def run_outcome(job: Job) -> None:
    from nephroloop.archive.metadata import identity_of
    from nephroloop.scoring.cohort import CohortSlide
    from nephroloop.tables.table import ReadSettings
    from nephroloop.workflows.outcome import follow_up_settings, outcome_of_stores

    options, given = job.options(OutcomeOptions), job.arguments.clinical
    if not given:
        raise OptionError(
            "--clinical", "is empty. Upload a table with a row for each biopsy, and choose it."
        )
    item, visits = _writable_item_of(job, given), options.follow_up
    result = outcome_of_stores(
        job.folder["name"],
        ((s, CohortSlide(**identity_of(s.item, job.folder))) for s in job.stores()),
        job.table(given, ReadSettings.of(options)),
        job.table(visits, follow_up_settings(options)) if visits else None,
        options,
    )
    items = [item, job.item_of(visits)] if visits else [item]
    if any(own["folderId"] != job.folder["_id"] for own in items):
        # Other people may see that table than see the slides or the follow-up.
        print(*(f"Flagged: {line}" for line in result.flags), sep="\n")
        print(*(f"Left out: {line}" for line in result.left_out), sep="\n")
        result = result.without_cases()
    _publish(job, OUTCOME, "outcome", result, item)


def _writable_item_of(job: Job, file_id: str) -> "Document":
    """What comes of a table is kept with that table, which may be more private than the slides."""
    job.archive.writable_folder((item := job.item_of(file_id))["folderId"])
    return item


def _publish(job: Job, task: Task, name: str, result: "StudyResult", item: "Document") -> None:
    from nephroloop.report.study import study_files
    from nephroloop.workflows.study_files import SavedStudy, save_in_item

    for part in (result, *result.parts):
        part.notes[:] = map(task.in_form_words, part.notes)
    prefix = f"{job.folder['name']} " * (item["folderId"] != job.folder["_id"])
    page = save_in_item(job.archive, item, study_files(name, name.capitalize(), result), prefix)
    job.progress(1, result.summary)
    print(SavedStudy(result, page))


AGREE = Task(
    name="Agree",
    description="Measure how well people agree, from the annotations that each made in this folder "
    "or from a table, with the model as one more rater.",
    options=(RatingsTable, RatingOptions),
    visible=("layer", "table", "scale"),
    run=run_agree,
)
OUTCOME = Task(
    name="Outcome",
    description="Set this folder's scores against eGFR, its slope, kidney failure and any other "
    "outcome in a clinical table.",
    options=(ClinicalTable, OutcomeOptions),
    visible=("clinical", "follow_up", "outcomes"),
    run=run_outcome,
)
