"""One pixel size is seldom right for many slides, so it is only for those that state none."""

from collections.abc import Callable

from nephroloop.errors import SlideError
from nephroloop.slides.slide import Slide


def open_with_fallback(open_at: Callable[[float | None], Slide], um_per_px: float | None) -> Slide:
    """The slide at its own scale or else at `um_per_px`, and then its `scale.source` is "given".

    `open_at` opens it at a pixel size or, given None, at its own.
    """
    try:
        return open_at(None)
    except SlideError:
        if um_per_px is None:
            raise
    return open_at(um_per_px)
