"""The review queue as a page of pictures, each a link to its place in the viewer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from nephroloop.measures.queue import Doubt
from nephroloop.report.html import render
from nephroloop.report.pictures import close_up
from nephroloop.slides.slide import Slide

_PICTURE_PX = 256
_SMALLEST_UM = 400


@dataclass(frozen=True)
class Entry:
    slide: Slide
    doubt: Doubt
    link: str


def render_queue(title: str, entries: Sequence[Entry], total: int) -> bytes:
    def card(entry: Entry) -> dict[str, Any]:
        outline = entry.doubt.shape.geometry
        return {
            "entry": entry,
            "picture": close_up(entry.slide, outline, _SMALLEST_UM, _PICTURE_PX),
        }

    with ThreadPoolExecutor(4) as pool:
        return render("queue.html", title=title, total=total, cards=list(pool.map(card, entries)))
