"""How a running task answers a cancel, which arrives as SIGTERM."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


def stop_on_cancel() -> None:
    """A container's first process would otherwise ignore the signal."""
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
        signal.raise_signal(signal.SIGTERM)  # An outer `finishing` goes on waiting.
