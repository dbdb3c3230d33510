"""How long work tells its caller where it is."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Slide = TypeVar("Slide")
Progress = Callable[[float, str], None]
"""Called with the share done, from 0 to 1, and a few words. Raising from it stops the work."""


def silent(share: float, message: str) -> None:
    """Report nothing."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that spans `start` to `end` of the whole."""
    return lambda share, message: progress(start + share * (end - start), message)


def slides_left(done: int, total: int, seconds: float) -> str:
    """For a message. `seconds` is how long those that are done took."""
    if not done:
        return f"0 of {total} slides"
    hours, minutes = divmod(math.ceil(seconds / done * (total - done) / 60), 60)
    return f"{done} of {total} slides, about {f'{hours} h ' * bool(hours)}{minutes} min left"


def each_with_progress(
    slides: Sequence[Slide], progress: Progress
) -> Iterator[tuple[Slide, Progress]]:
    """Each slide with the progress of its own work, which also tells how many are left."""
    started, total = time.monotonic(), len(slides)

    def of_slide(done: int) -> Progress:
        left = f"{slides_left(done, total, time.monotonic() - started)}. " * (total > 1)
        return lambda share, message: progress((done + share) / total, left + message)

    return ((slide, of_slide(done)) for done, slide in enumerate(slides))
