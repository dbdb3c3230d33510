"""The page of one biopsy's predicted diagnosis."""

from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from nephroloop.report.html import jpeg_url, render
from nephroloop.report.pictures import close_up
from nephroloop.report.slide import Link
from nephroloop.study.classifiers.training_report import methods_of

if TYPE_CHECKING:
    from nephroloop.study.classifiers.classifier import ClassifierCard
    from nephroloop.study.classifiers.predictions import Prediction

_PICTURE_PX = 224


def render_prediction(
    title: str, card: "ClassifierCard", prediction: "Prediction", link: Link | None = None
) -> bytes:
    gallery: list[dict[str, Any]] = [
        {
            "picture": close_up(
                sample.slide, sample.outline.envelope.centroid, card.side_um, _PICTURE_PX
            ),
            "heat": None if own.heat is None else _heat_url(own.heat),
            "diagnosis": card.classes[own.probabilities.argmax()],
            "probability": float(own.probabilities.max()),
            "reasons": own.reasons,
            "link": link
            and link(sample.outline.envelope.buffer(card.side_um / sample.slide.um_per_px).bounds),
        }
        for sample, own in prediction.glomeruli
    ]
    gallery.sort(key=lambda entry: -entry["probability"])
    values = {"card": card, "prediction": prediction, "gallery": gallery}
    return render("diagnosis.html", title=title, methods=methods_of(card), **values)


def _heat_url(heat: np.ndarray) -> str:
    levels = cv2.resize((255 * heat).astype(np.uint8), (64, 64), interpolation=cv2.INTER_CUBIC)
    return jpeg_url(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO)[..., ::-1])
