"""The review queue as a page of pictures, each a link to its place in the viewer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from nephroloop.evaluation.review_queue import QueueEntry
from nephroloop.report.html import render
from nephroloop.report.pictures import close_up
from nephroloop.slides.slide import Slide

_PICTURE_PX = 256
_SMALLEST_UM = 400


@dataclass(frozen=True)
class QueuePlace:
    slide: Slide
    entry: QueueEntry
    link: str


def render_queue(title: str, places: Sequence[QueuePlace], total: int) -> bytes:
    def card(place: QueuePlace) -> dict[str, Any]:
        outline = place.entry.shape.geometry
        return {
            "place": place,
            "picture": close_up(place.slide, outline, _SMALLEST_UM, _PICTURE_PX),
        }

    with ThreadPoolExecutor(4) as pool:
        return render("queue.html", title=title, total=total, cards=list(pool.map(card, places)))
