"""What every running task needs: its connection, progress, and a prompt stop on a cancel."""

import argparse
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from nephroloop.options.parameter import Options

if TYPE_CHECKING:
    from nephroloop.archive.client import Archive, Document
    from nephroloop.slides.slide import Slide
    from nephroloop.tables.reading import Table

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

    def open(self, item: "Document | None" = None) -> "Slide":
        from nephroloop.archive.metadata import given_scale
        from nephroloop.archive.slides import open_item

        item = item or self.item
        scale = vars(self.arguments).get("um_per_px") or given_scale(item)
        return open_item(self.archive, item, scale)

    def table(self, file_id: str) -> "Table":
        from nephroloop.tables.reading import MAX_BYTES, parse_table

        file = self.archive.chosen_file(file_id)
        return parse_table(file["name"], self.archive.file_bytes(file, end=MAX_BYTES + 1))

    def attach(self, name: str, content: bytes) -> str:
        """Put a file in the slide's item, as private as the slide. Returns its address."""
        return self.archive.page_address(self.archive.attach(self.item, name, content))

    def publish(self, name: str, content: bytes) -> str:
        """Put a file about the whole folder in it. Returns its address."""
        file = self.archive.replace_file(self.folder["_id"], name, content)
        return self.archive.page_address(file)


def stop_on_cancel() -> None:
    """A cancel arrives as SIGTERM, which a container's first process would ignore."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@contextmanager
def finishing() -> Iterator[None]:
    """Once results start to go up, a cancel waits: half of them would pass for all."""
    cancels: list[int] = []
    before = signal.signal(signal.SIGTERM, lambda number, _: cancels.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
    if cancels:
        raise KeyboardInterrupt
