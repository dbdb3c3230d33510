"""The slides of a folder or collection, and what has become of each."""

import sys
from dataclasses import dataclass, field
from typing import Any

from nephroloop.archive.client import Archive, Document
from nephroloop.archive.connection import items_in, walk
from nephroloop.archive.metadata import RUN_KEY, identity_of, run_record, scores_of
from nephroloop.archive.model_registry import current_model_id
from nephroloop.datasets.pairing import is_label_file, is_slide_file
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
    um_per_px: float | None
    facts: dict[str, Any]
    result: str = WAITING
    reason: str = ""
    attempts: int = 0
    scores: dict[str, Any] = field(default_factory=dict)

    def read(self, item: Document) -> bool:
        """Take its scores from its item, if they are of the run that is wanted."""
        scores = scores_of(item)
        if item.get("meta", {}).get(RUN_KEY) != self.wanted or not scores:
            return False
        if self.um_per_px not in (None, scores["um_per_px"]):
            return False
        # A large cohort repeats a few statuses a million times.
        row = table_row(scores).items()
        self.scores = {sys.intern(k): sys.intern(v) if isinstance(v, str) else v for k, v in row}
        self.result = DONE if scores["tissue_mm2"] else EMPTY
        self.reason = "" if scores["tissue_mm2"] else "No tissue was found."
        return True

    def fail(self, reason: str) -> None:
        self.result, self.reason = FAILED, reason

    def row(self) -> dict[str, Any]:
        return (
            self.facts | {"result": self.result, "reason": self.reason} | self.scores | self.facts
        )


def list_cases(
    archive: Archive, place: Document, version: str, options: BatchOptions
) -> list[BatchSlide]:
    """Each folder that has work to do is checked for write access."""
    cases = []
    for path, folder in walk(archive, place):
        wanted = run_record(current_model_id(folder), version, options.layers)
        own = [
            _case(item, path, wanted, options.um_per_px)
            for item in items_in(archive, folder)
            if _is_slide(item)
        ]
        if any(case.result == WAITING for case in own):
            archive.writable_folder(folder["_id"])
        cases += sorted(own, key=lambda case: case.facts["slide"])
    return cases


def _is_slide(item: Document) -> bool:
    name = item["name"]
    return is_slide_file(name) or ("largeImage" in item and not is_label_file(name))


def _case(item: Document, path: str, wanted: Document, um_per_px: float | None) -> BatchSlide:
    facts = identity_of(item) | {"folder": path, "item_id": item["_id"]}
    file_id = item.get("largeImage", {}).get("fileId", "")
    case = BatchSlide(item["_id"], file_id, item["folderId"], wanted, um_per_px, facts)
    if not case.read(item) and not file_id:
        case.fail("The archive cannot show it: it is empty, damaged or cut off. Upload it again.")
    return case
