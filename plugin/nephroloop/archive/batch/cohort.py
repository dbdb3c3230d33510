"""Segment every slide of a folder or collection, and gather the results in one table."""

import logging
from collections.abc import Sequence
from pathlib import Path

from nephroloop.archive.batch.dispatch import Dispatcher, journal_of
from nephroloop.archive.batch.slides import list_slides
from nephroloop.archive.connection import find_place, log_in
from nephroloop.archive.jobs import cancel, find_task
from nephroloop.errors import InputError
from nephroloop.options.cohorts import BatchOptions
from nephroloop.options.parameter import documents_options
from nephroloop.progress import Progress, silent
from nephroloop.report.cohort_files import Cohort, save_pages, save_tables
from nephroloop.saving import prepare_folder
from nephroloop.scoring.cohort import WAITING

logger = logging.getLogger(__name__)

_JOURNAL, _PICTURES = "jobs-in-flight.json", ".thumbnails"


@documents_options(BatchOptions)
def batch(
    place: str,
    out: str | Path,
    *,
    progress: Progress = silent,
    api_url: str | None = None,
    um_per_px: float | None = None,
    overrule_scale: bool = False,
    layers: Sequence[str] | None = None,
    jobs: int = BatchOptions.jobs,
    retries: int = BatchOptions.retries,
    patience: float = BatchOptions.patience,
    image: str | None = None,
    threads: int | None = None,
) -> Cohort:
    """Segment a folder or collection in an archive, on its workers, and write the cohort's tables.

    Slides that their folder's model has already segmented are skipped, so call it again to resume.
    The API key is read from the environment variable GIRDER_API_KEY.

    Args:
        place: The id or path of a folder or collection.
        out: A folder for the cohort's tables and pages.
        progress: A function to call with the fraction that is done, and a message.

    Returns:
        A row for each slide and for each case, and the paths of the table and the page.

    Example:
        >>> print(nephroloop.batch("/collection/Kidney/Biopsies", "out").summary())
    """
    settings, out = BatchOptions.of(locals()), Path(out)
    prepare_folder(out)
    archive = log_in(settings.api_url)
    root, task = find_place(archive, place), find_task(archive, "Segment", settings.image)
    slides = list_slides(archive, root, task.version, settings, out / _PICTURES)
    if not slides:
        raise InputError(place, "has no slides.")
    waiting = sum(slide.result == WAITING for slide in slides)
    logger.info("%s has %d slides, and %d are still to do.", root["name"], len(slides), waiting)
    form = {"layers": ",".join(settings.layers or ())}
    form["um_per_px" if overrule_scale else "fallback_um_per_px"] = str(um_per_px or "")
    form["threads"] = str(threads or "")
    archive.wait_out_restarts()
    try:
        Dispatcher(archive, task, form, settings, out / _JOURNAL).run(slides, progress)
    except KeyboardInterrupt:
        logger.warning(
            "The jobs in flight go on. The same command carries on; --cancel stops them."
        )
        raise
    finally:
        cohort = save_tables(out, slides)
    progress(1, "Writing the pages")
    save_pages(cohort, root["name"], slides)
    return cohort


def cancel_batch(out: str | Path, api_url: str | None = None) -> int:
    """Cancel the jobs that an interrupted batch left running.

    Args:
        out: The `out` folder that you gave to `batch`.
        api_url: The archive's address. By default, it is read from GIRDER_API_URL.

    Returns:
        How many jobs were still running.

    Example:
        >>> nephroloop.cancel_batch("out")
    """
    archive, journal = log_in(api_url), Path(out, _JOURNAL)
    running = sum(cancel(archive, job_id) for job_id in journal_of(journal))
    journal.unlink(missing_ok=True)
    return running
