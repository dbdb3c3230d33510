"""A file in the archive, read by ranges.

A request costs the server as much as a few megabytes do. So a block of the file that is needed a
second time is fetched whole, and one that is needed once is not.
"""

import io
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from nephroloop.archive.client import Archive, Document

_BLOCK_BYTES, _LEAST_BYTES = 1024**2, 64 * 1024


@dataclass
class _Block:
    """What is held of it."""

    start: int = 0
    content: bytes = b""
    lock: threading.Lock = field(default_factory=threading.Lock)


_RECENT: LRUCache = LRUCache(32)  # For all open files.
_RECENT_LOCK = threading.Lock()


def remote_opener(archive: Archive, file: Document) -> Callable[[], Any]:
    """Opens the file anew each time. What one reader fetched serves the others."""
    identity = object()
    return lambda: _RemoteFile(archive, file, identity)


class _RemoteFile(io.RawIOBase):
    def __init__(self, archive: Archive, file: Document, identity: object) -> None:
        self._archive, self._file, self._identity, self._position = archive, file, identity, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = int(offset) + (0, self._position, self._file["size"])[whence]
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start, end = self._position, self._file["size"]
        end = max(start, end if size is None or size < 0 else min(end, start + int(size)))
        self._position = end
        if not 0 < end - start <= _BLOCK_BYTES:
            return self._archive.file_bytes(self._file, start, end)
        border = min(end, start - start % _BLOCK_BYTES + _BLOCK_BYTES)
        parts = (start, border), (border, end)
        return b"".join(self._within_block(*part) for part in parts if part[0] < part[1])

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        content = self.read(len(view))
        view[: len(content)] = content
        return len(content)

    def _within_block(self, start: int, end: int) -> bytes:
        first = start - start % _BLOCK_BYTES
        with _RECENT_LOCK:
            block = _RECENT.setdefault((self._identity, first), _Block())
        with block.lock:
            if not block.start <= start < end <= block.start + len(block.content):
                is_again = bool(block.content)
                asked = start, max(end, start + _LEAST_BYTES)
                begin, stop = (first, first + _BLOCK_BYTES) if is_again else asked
                block.start, block.content = (
                    begin,
                    self._archive.file_bytes(self._file, begin, stop),
                )
            return block.content[start - block.start : end - block.start]
