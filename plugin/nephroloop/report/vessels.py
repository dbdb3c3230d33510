"""The pictures of a slide's arteries, for its report."""

from collections.abc import Callable, Sequence
from typing import Any

from nephroloop.annotations.classes import ARTERY, is_a
from nephroloop.report.pictures import close_up
from nephroloop.scoring.annotated_slide import AnnotatedSlide

FIGURES = (
    "arteries", "arterioles", "artery_wall_um", "lumen_to_wall", "lowest_lumen_to_wall",
    "intima_to_media", "arteriosclerosis", "donor_vessels",
)  # fmt: skip
_MOST_CARDS = 24
_CARD_UM, _CARD_PX, _VIEW_MARGIN_UM = 200, 144, 200


def artery_cards(
    annotated: AnnotatedSlide, link: Callable[[Sequence[float]], str] | None
) -> list[dict[str, Any]]:
    """The narrowest come first, since the grade goes by them."""
    slide = annotated.slide
    arteries = [vessel for vessel in annotated.walls if is_a(vessel.shape.group, ARTERY)]
    arteries.sort(key=lambda vessel: (vessel.lumen_to_wall is None, vessel.lumen_to_wall))
    margin = _VIEW_MARGIN_UM / slide.um_per_px
    return [
        {
            "vessel": vessel,
            "picture": close_up(slide, vessel.shape.geometry, _CARD_UM, _CARD_PX),
            "link": link and link(vessel.shape.geometry.envelope.buffer(margin).bounds),
        }
        for vessel in arteries[:_MOST_CARDS]
    ]
