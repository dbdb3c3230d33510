"""Work on several slides of a folder in the archive, in one job."""

import logging
from collections.abc import Callable, Sequence

from nephroloop.archive import metadata
from nephroloop.archive.client import Document
from nephroloop.archive.store import ArchiveStore
from nephroloop.errors import ArchiveError, InputError
from nephroloop.progress import Progress, each_with_progress
from nephroloop.workflows.report import ScoredSlide

logger = logging.getLogger(__name__)


def score_each(
    item_ids: Sequence[str],
    store_of: Callable[[str], ArchiveStore],
    folder: Document,
    work: Callable[[ArchiveStore, Progress], ScoredSlide],
    progress: Progress,
) -> list[ScoredSlide]:
    """A bad slide gets the reason in its metadata, and the others still finish.

    Each item is read when its turn comes, so only one slide is in memory.
    """
    results = []
    for item_id, own_progress in each_with_progress(list(dict.fromkeys(item_ids)), progress):
        try:
            store = store_of(item_id)
        except ArchiveError as error:
            if error.status not in (400, 403):
                raise
            logger.error("The item %s is deleted, or not shared with you.", item_id)
            continue
        if store.item["folderId"] != folder["_id"]:
            logger.error("%s is in another folder, which may have another model.", store.name)
            continue
        try:
            own_progress(0, store.name)
            results.append(work(store, own_progress))
        except InputError as error:
            logger.error("%s", error)
            store.save_metadata(metadata.for_failure(str(error)))
    return results
