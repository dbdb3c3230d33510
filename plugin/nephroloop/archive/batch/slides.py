"""The slides of a folder or collection, and what has become of each."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from nephroloop.archive.client import Archive, Document
from nephroloop.archive.connection import items_in, walk
from nephroloop.archive.metadata import (
    RUN_KEY,
    failure_of,
    identity_of,
    run_record,
    scores_of,
    sources_of,
)
from nephroloop.archive.model_registry import current_model_id
from nephroloop.archive.store import ArchiveStore
from nephroloop.datasets.pairing import is_label_file, is_slide_file
from nephroloop.errors import InputError
from nephroloop.options.cohorts import BatchOptions
from nephroloop.scoring.score_labels import table_row

DONE, EMPTY, FAILED, WAITING = "done", "no tissue", "failed", "not run"


@dataclass(eq=False)
class BatchSlide:
    id: str
    file_id: str
    folder_id: str
    wanted: Document
    """The record of the run that would finish it."""
    options: BatchOptions
    facts: dict[str, Any]
    result: str = WAITING
    reason: str = ""
    attempts: int = 0
    earlier_failure: Document = field(default_factory=dict)
    """As its item had it before this batch."""
    earlier_sources: Document | None = None
    """Those of its scores, if they were out of date before this batch."""
    scores: dict[str, Any] = field(default_factory=dict)

    def is_done(self, item: Document) -> bool:
        """Whether the item has scores of the run that is wanted."""
        scores = scores_of(item)
        if item.get("meta", {}).get(RUN_KEY) != self.wanted or not scores:
            return False
        takes_scale = self.options.overrule_scale or sources_of(item).get("scale_is_fallback")
        if takes_scale and self.options.um_per_px not in (None, scores["um_per_px"]):
            return False
        return sources_of(item) != self.earlier_sources

    def take_scores(self, item: Document) -> None:
        scores = scores_of(item)
        # A large cohort repeats a few statuses a million times.
        row = table_row(scores).items()
        self.scores = {sys.intern(k): sys.intern(v) if isinstance(v, str) else v for k, v in row}
        self.result = DONE if scores["tissue_mm2"] else EMPTY
        self.reason = "" if scores["tissue_mm2"] else "No tissue was found."

    def fail(self, reason: str) -> None:
        self.result, self.reason = FAILED, reason

    def row(self) -> dict[str, Any]:
        return (
            self.facts | {"result": self.result, "reason": self.reason} | self.scores | self.facts
        )


def list_slides(
    archive: Archive, place: Document, version: str, options: BatchOptions
) -> list[BatchSlide]:
    """Each folder that has work to do is checked for write access."""
    slides = []
    for path, folder in walk(archive, place):
        wanted = run_record(current_model_id(folder), version, options.layers)
        items = [item for item in items_in(archive, folder) if _is_slide(item)]
        with ThreadPoolExecutor(4) as pool:
            own = list(pool.map(partial(_batch_slide, archive, path, wanted, options), items))
        if any(slide.result == WAITING for slide in own):
            archive.writable_folder(folder["_id"])
        slides += sorted(own, key=lambda slide: slide.facts["slide"])
    return slides


def _is_slide(item: Document) -> bool:
    name = item["name"]
    return is_slide_file(name) or ("largeImage" in item and not is_label_file(name))


def _batch_slide(
    archive: Archive, path: str, wanted: Document, options: BatchOptions, item: Document
) -> BatchSlide:
    """One that was edited since its scores is done again, which keeps the edits."""
    facts = identity_of(item) | {"folder": path, "item_id": item["_id"]}
    file_id = item.get("largeImage", {}).get("fileId", "")
    slide = BatchSlide(item["_id"], file_id, item["folderId"], wanted, options, facts)
    slide.earlier_failure = failure_of(item)
    if not file_id:
        slide.fail("The archive cannot show it: it is empty, damaged or cut off. Upload it again.")
    elif slide.is_done(item):
        try:
            if ArchiveStore(archive, item).has_current_scores():
                slide.take_scores(item)
            else:
                slide.earlier_sources = sources_of(item)
        except InputError as error:
            slide.fail(str(error))
    return slide
