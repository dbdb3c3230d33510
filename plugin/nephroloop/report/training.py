"""What a training run did, as a small page."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nephroloop.report.html import render
from nephroloop.report.pictures import close_up

if TYPE_CHECKING:
    from nephroloop.training.evidence import Change
    from nephroloop.training.trainer import TrainingResult

_WIDTH, _HEIGHT = 300, 120
_PICTURES, _PICTURE_UM, _PICTURE_PX = 12, 320, 224


def render_training(outcome: "TrainingResult", headline: str) -> bytes:
    layers = [
        {
            "learned": learned,
            "summary": learned.summary(outcome.parent is not None),
            "changes": _pictured(learned.evidence.changes),
            "charts": [
                _chart("Error on what it learned from (loss)", learned.curve, 1),
                _chart("Held-out area that is wrong (mm²)", learned.curve, 2),
            ]
            if learned.curve
            else [],
        }
        for learned in outcome.layers
    ]
    return render("training.html", card=outcome.trained.card, headline=headline, layers=layers)


def _pictured(changes: Sequence["Change"]) -> list[dict[str, Any]]:
    """New mistakes come first, and then the largest."""
    shown = sorted(changes, key=lambda change: (change.is_mended, -change.place.area))[:_PICTURES]
    return [
        {
            "change": change,
            "picture": close_up(change.slide, change.place, _PICTURE_UM, _PICTURE_PX),
        }
        for change in shown
    ]


def _chart(title: str, curve: Sequence[Sequence[float]], column: int) -> dict[str, Any]:
    """A line from zero to the last step, and from zero to the highest value."""
    values = [(row[0], row[column]) for row in curve if not math.isnan(row[column])]
    steps, top = curve[-1][0], max(value for _, value in values) or 1
    points = [(round(_WIDTH * s / steps, 1), round(_HEIGHT * (1 - v / top), 1)) for s, v in values]
    return {"title": title, "points": points, "steps": int(steps), "top": top}
