"""Predict a patient's diagnosis from the four most confident glomeruli, and calibrate it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nephroloop.options.segmenting import DeviceOptions
from nephroloop.plurals import counted
from nephroloop.study.classifiers.classifier import Classifier
from nephroloop.study.classifiers.method import Explanation
from nephroloop.study.classifiers.samples import GlomerulusSample

VOTING_GLOMERULI = 4
_FEWEST_TO_CALIBRATE = 6


@dataclass(frozen=True)
class Prediction:
    """The diagnosis that `classify` suggests for one biopsy."""

    diagnosis: str | None
    """The most probable class, or None if the biopsy has too few glomeruli."""
    confidence: float | None
    """How often a prediction of this strength was right in cross-validation."""
    probabilities: dict[str, float]
    """Each class's mean probability in the four most confident glomeruli."""
    notes: list[str]
    glomeruli: list[tuple[GlomerulusSample, Explanation]]
    flags: tuple[str, ...] = ()
    """The slide's flags, as in its report."""

    def summary(self) -> str:
        """Give the diagnosis, its confidence and any warnings, in one line."""
        confidence = "" if self.confidence is None else f", confidence {self.confidence:.0%}"
        headline = f"{self.diagnosis}{confidence}." if self.diagnosis else "No diagnosis."
        return " ".join([headline, *(f"{flag}." for flag in self.flags), *self.notes])

    def __repr__(self) -> str:
        return f"<Prediction: {self.summary()}>"

    def to_json(self) -> dict[str, Any]:
        glomeruli = [
            {
                "centre": list(sample.centre),
                "probabilities": np.round(own.probabilities.astype(float), 4).tolist(),
                "reasons": own.reasons,
            }
            for sample, own in self.glomeruli
        ]
        return vars(self) | {"glomeruli": glomeruli}


def patient_probabilities(probabilities: np.ndarray) -> np.ndarray | None:
    """Of (glomeruli, classes). None if there are too few."""
    most_confident = np.argsort(-probabilities.max(1), kind="stable")[:VOTING_GLOMERULI]
    return (
        probabilities[most_confident].mean(0) if len(most_confident) == VOTING_GLOMERULI else None
    )


def fit_calibration(strengths: Sequence[float], were_right: Sequence[bool]) -> list[float]:
    """Platt's scaling, whose softened targets keep a few patients from promising certainty."""
    from sklearn.linear_model import LogisticRegression

    if len(strengths) < _FEWEST_TO_CALIBRATE:
        return []
    right, wrong = sum(were_right), len(were_right) - sum(were_right)
    targets = np.where(were_right, (right + 1) / (right + 2), 1 / (wrong + 2) if wrong else 0)
    inputs, outcomes = np.tile(strengths, 2)[:, None], np.repeat([1, 0], len(targets))
    fitted = LogisticRegression(C=100).fit(inputs, outcomes, np.concatenate([targets, 1 - targets]))
    if fitted.coef_[0, 0] < 0:  # A stronger prediction is never less confident.
        return [float(np.log(targets.mean() / (1 - targets.mean()))), 0.0]
    return [float(fitted.intercept_[0]), float(fitted.coef_[0, 0])]


def predict_patient(
    classifier: Classifier, samples: Sequence[GlomerulusSample], settings: DeviceOptions
) -> Prediction:
    card = classifier.card
    kept, notes = [s for s in samples if s.area_um2 >= card.smallest_um2], []
    if small := len(samples) - len(kept):
        notes.append(f"Left out as too small: {counted(small, 'glomerulus')}.")
    if kept and kept[0].slide.is_among(card.fingerprints):
        notes.append("The classifier learned from this slide, so this is no test of it.")
    if card.flags:
        notes.append("Some of the slides that the classifier was trained on are flagged.")
    method = card.build_method(settings.device, settings.thread_count)
    explanations = method.load(classifier.weights).explain(method.prepare(kept)) if kept else []
    glomeruli = list(zip(kept, explanations, strict=True))
    mean = (
        patient_probabilities(np.array([own.probabilities for own in explanations]))
        if kept
        else None
    )
    if mean is None:
        return Prediction(
            None,
            None,
            {},
            [f"It needs {VOTING_GLOMERULI} glomeruli, and has {len(kept)}.", *notes],
            glomeruli,
        )
    confidence = None
    if card.calibration:
        confidence = round(float(1 / (1 + np.exp(-np.dot(card.calibration, [1, mean.max()])))), 3)
    else:
        notes.append("The classifier was trained on too few patients for a confidence.")
    probabilities = dict(zip(card.classes, mean.astype(float).round(4).tolist(), strict=True))
    return Prediction(card.classes[mean.argmax()], confidence, probabilities, notes, glomeruli)
