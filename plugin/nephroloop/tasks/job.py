"""What every running task needs: its form, its connection and a way to report progress."""

import argparse
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from nephroloop.options.parameter import Options
from nephroloop.progress import Progress

if TYPE_CHECKING:
    from nephroloop.archive.client import Archive, Document
    from nephroloop.archive.model_registry import ModelRegistry
    from nephroloop.archive.store import ArchiveStore
    from nephroloop.tables.table import ReadSettings, Table
    from nephroloop.workflows.report import ScoredSlide

Group = TypeVar("Group", bound=Options)
# The viewer shows the message as text, entities too, so brackets are swapped and not escaped.
_NO_TAGS = str.maketrans("<>", "()")
_HEARTBEAT_SECONDS = 5


class JobProgress:
    """Each report costs the server a request, so there are at most two a second."""

    def __init__(self) -> None:
        self._sent, self._last = 0.0, ""

    def __call__(self, share: float, message: str) -> None:
        comment = f"<filter-comment>{message.translate(_NO_TAGS)}</filter-comment>"
        self._last = f"{comment}<filter-progress>{share:.3f}</filter-progress>"
        if time.monotonic() - self._sent >= 0.5 or share >= 1:
            self._send()

    @contextmanager
    def beating(self) -> Iterator[None]:
        """Repeat the last report now and then, so that a batch can tell slow from dead."""
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(_HEARTBEAT_SECONDS):
                self._send()

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _send(self) -> None:
        self._sent = time.monotonic()
        sys.stdout.write(self._last)
        sys.stdout.flush()


@contextmanager
def revoking_token(argv: Sequence[str]) -> Iterator[None]:
    """However the task ends, and even if its form is refused, since the worker logs the token."""
    try:
        yield
    finally:
        values = dict(pairwise(argv))
        if (url := values.get("--girderApiUrl")) and (token := values.get("--girderToken")):
            from nephroloop.archive.job_token import revoke_job_token

            revoke_job_token(url, token)


@dataclass(frozen=True)
class Job:
    arguments: argparse.Namespace
    progress: JobProgress
    archive: "Archive"
    item: "Document"
    """The open slide."""
    folder: "Document"
    """The one to work in, which the user may write to."""

    @classmethod
    def connect(cls, arguments: argparse.Namespace, progress: JobProgress) -> "Job":
        from nephroloop.archive.client import Archive

        archive = Archive(arguments.girderApiUrl, arguments.girderToken)
        item = archive.getItem(archive.getFile(arguments.slide)["itemId"])
        archive.wait_out_restarts()
        folder = archive.writable_folder(vars(arguments).get("folder") or item["folderId"])
        return cls(arguments, progress, archive, item, folder)

    def options(self, group: type[Group]) -> Group:
        return group.of(vars(self.arguments))

    def store(self, item: "Document | None" = None) -> "ArchiveStore":
        """That of the open slide, or of another in its folder, with the form's pixel size."""
        from nephroloop.archive.store import ArchiveStore

        scales = (vars(self.arguments).get(key) for key in ("um_per_px", "fallback_um_per_px"))
        return ArchiveStore(self.archive, item or self.item, self.folder, *scales)

    def stores(self, items: "Sequence[Document] | None" = None) -> "Sequence[ArchiveStore]":
        """Those of `items` or, given none, of all the folder's slides."""
        from nephroloop.archive.folder import ItemStores, slide_items

        return ItemStores(items or slide_items(self.archive, self.folder), self.store)

    def score_each(
        self, work: "Callable[[ArchiveStore, Progress], ScoredSlide]", verb: str
    ) -> None:
        """Do that work on the open slide, and on any that the form's `more_items` names."""
        from nephroloop.workflows.many_items import score_each

        def store_of(item_id: str) -> "ArchiveStore":
            return self.store(self.archive.getItem(item_id))

        if (more := self.arguments.more_items) is None:
            results = [work(self.store(), self.progress)]
        else:
            ids = self.item["_id"], *more
            results = score_each(ids, store_of, self.folder, work, self.progress)
        self.progress(1, results[-1].scores.summary() if results else f"No slide could be {verb}")
        print(*results, sep="\n")

    @property
    def models(self) -> "ModelRegistry":
        from nephroloop.archive.model_registry import ModelRegistry

        return ModelRegistry(self.archive, self.folder["_id"])

    def item_of(self, file_id: str) -> "Document":
        return self.archive.getItem(self.archive.chosen_file(file_id)["itemId"])

    def table(self, file_id: str, settings: "ReadSettings | None" = None) -> "Table":
        from nephroloop.tables.reading import MAX_BYTES, parse_table

        file = self.archive.chosen_file(file_id)
        content = self.archive.file_bytes(file, end=MAX_BYTES + 1)
        return parse_table(file["name"], content, settings)

    def publish(self, name: str, content: bytes) -> str:
        """Put a file about the whole folder in it. Returns its address."""
        file = self.archive.replace_file(self.folder["_id"], name, content)
        return self.archive.page_address(file)
