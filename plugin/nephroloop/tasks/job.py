"""What a running task owes the archive: progress, and a prompt stop when it is cancelled."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape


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
            comment = f"<filter-comment>{escape(message)}</filter-comment>"
            print(f"{comment}<filter-progress>{share:.3f}</filter-progress>", flush=True)
