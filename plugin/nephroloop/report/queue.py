"""The review queue as a page of pictures, each a link to its place in the viewer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from nephroloop.annotations.vocabulary import colour_of
from nephroloop.measures.queue import Doubt
from nephroloop.report.html import jpeg_url, render, svg_path
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

_PICTURE_PX = 256
_SMALLEST_UM = 400


@dataclass(frozen=True)
class Entry:
    slide: Slide
    doubt: Doubt
    link: str


def render_queue(title: str, entries: Sequence[Entry], total: int) -> str:
    with ThreadPoolExecutor(4) as pool:
        return render("queue.html", title=title, total=total, cards=list(pool.map(_card, entries)))


def _card(entry: Entry) -> dict[str, Any]:
    slide, shape = entry.slide, entry.doubt.shape
    left, top, right, bottom = shape.geometry.bounds
    side = max(_SMALLEST_UM / slide.um_per_px, 1.2 * (right - left), 1.2 * (bottom - top))
    step = side / _PICTURE_PX
    x, y = (round((a + b - side) / 2 / step) for a, b in ((left, right), (top, bottom)))
    pixels = slide.read(Box(0, 0, _PICTURE_PX, _PICTURE_PX).moved(x, y), step * slide.um_per_px)
    return {
        "entry": entry,
        "picture": jpeg_url(pixels),
        "view": [round(n, 1) for n in (x * step, y * step, side, side)],
        "outline": svg_path(shape.geometry),
        "colour": colour_of(shape.group),
    }
