"""The pages of a classifier, and of one patient's call."""

from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from nephroloop.report.html import jpeg_url, render
from nephroloop.report.page import Link
from nephroloop.report.pictures import close_up

if TYPE_CHECKING:
    from nephroloop.diagnosis.calls import Call
    from nephroloop.diagnosis.classifier import ClassifierCard

_PICTURE_PX = 224


def render_classifier(title: str, card: "ClassifierCard") -> bytes:
    return render("diagnosis.html", title=title, card=card, call=None, gallery=[])


def render_call(
    title: str, card: "ClassifierCard", call: "Call", link: Link | None = None
) -> bytes:
    gallery: list[dict[str, Any]] = [
        {
            "picture": close_up(
                specimen.slide, specimen.outline.envelope.centroid, card.side_um, _PICTURE_PX
            ),
            "heat": None if own.heat is None else _heat_url(own.heat),
            "diagnosis": card.classes[own.probabilities.argmax()],
            "probability": float(own.probabilities.max()),
            "reasons": own.reasons,
            "link": link
            and link(
                specimen.outline.envelope.buffer(card.side_um / specimen.slide.um_per_px).bounds
            ),
        }
        for specimen, own in call.glomeruli
    ]
    gallery.sort(key=lambda entry: -entry["probability"])
    return render("diagnosis.html", title=title, card=card, call=call, gallery=gallery)


def _heat_url(heat: np.ndarray) -> str:
    levels = cv2.resize((255 * heat).astype(np.uint8), (64, 64), interpolation=cv2.INTER_CUBIC)
    return jpeg_url(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO)[..., ::-1])


def classifier_summary(card: "ClassifierCard") -> str:
    return " ".join(
        f"In {name}, the balanced accuracy is {own['balanced_accuracy']:.2f} "
        f"on {own['count']} {unit}."
        for name, figures in card.validation.items()
        for unit, own in figures.items()
        if unit != "folds"
    )
