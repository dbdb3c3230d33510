"""Bring the scores of several slides in the archive up to date."""

import logging
from collections.abc import Sequence

from nephroloop.archive import metadata
from nephroloop.archive.store import ArchiveStore
from nephroloop.errors import InputError
from nephroloop.progress import Progress
from nephroloop.workflows.report import ScoredSlide, rescore

logger = logging.getLogger(__name__)


def rescore_items(stores: Sequence[ArchiveStore], progress: Progress) -> list[ScoredSlide]:
    """A slide that cannot be scored gets the reason in its metadata, and the others finish."""
    results = []
    for done, store in enumerate(stores):
        progress(done / len(stores), f"Scoring {store.name}")
        try:
            results.append(rescore(store))
        except InputError as error:
            logger.error("%s", error)
            store.save_metadata(metadata.for_failure(str(error)))
    return results
