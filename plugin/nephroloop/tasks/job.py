"""What every running task needs: its connection, progress, and a prompt stop on a cancel."""

import argparse
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nephroloop.archive.client import Archive, Document

# The viewer shows the message as text, entities too, so brackets are swapped and not escaped.
_NO_TAGS = str.maketrans("<>", "()")


def connect(arguments: argparse.Namespace) -> tuple["Archive", "Document", "Document"]:
    """The archive, the open slide's item, and the folder to work in, checked for write access."""
    from nephroloop.archive.client import Archive

    archive = Archive(arguments.girderApiUrl, arguments.girderToken)
    item = archive.getItem(archive.getFile(arguments.slide)["itemId"])
    folder = archive.writable_folder(vars(arguments).get("folder") or item["folderId"])
    return archive, item, folder


def stop_on_cancel() -> None:
    """A cancel arrives as SIGTERM, which a container's first process would ignore."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@contextmanager
def finishing() -> Iterator[None]:
    """Once results start to go up, a cancel is too late: half of them would pass for all."""
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


class JobProgress:
    """Each report costs the server a request, so there are at most two a second."""

    def __init__(self) -> None:
        self._sent = 0.0

    def __call__(self, share: float, message: str) -> None:
        if time.monotonic() - self._sent >= 0.5 or share >= 1:
            self._sent = time.monotonic()
            comment = f"<filter-comment>{message.translate(_NO_TAGS)}</filter-comment>"
            print(f"{comment}<filter-progress>{share:.3f}</filter-progress>", end="", flush=True)
