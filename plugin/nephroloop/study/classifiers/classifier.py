"""A trained classifier, and its file: a zip of its card and any weights. Never a pickle."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from nephroloop.errors import ModelError
from nephroloop.models.container import open_container
from nephroloop.options.choices import CLASSIFIER_METHODS, FEATURES
from nephroloop.plurals import counted
from nephroloop.saving import as_path
from nephroloop.study.classifiers.method import Method

FORMAT_VERSION = 1
SUFFIX = ".nlclassifier"


@dataclass(frozen=True)
class ClassifierCard:
    method: str
    classes: list[str]
    um_per_px: float
    side_um: float
    smallest_um2: float
    """A smaller glomerulus is a grazing cut, and is left out."""
    calibration: list[float]
    """The intercept and slope of the log odds that a prediction is right. Empty if unknown."""
    validation: dict[str, Any]
    fingerprints: list[str]
    slides_with_no_patient: int = 0
    format_version: int = FORMAT_VERSION
    flags: dict[str, int] = field(default_factory=dict)
    """How many of the slides that it was trained or tested on had each flag."""
    features: dict[str, int] = field(default_factory=dict)
    """The features that it uses, and how many of the folds also chose each."""

    def validated(self) -> list[tuple[str, str, dict[str, Any]]]:
        """Each split and unit, such as "test" and "patients", with its figures."""
        splits = self.validation.items()
        return [
            (s, unit, own) for s, units in splits for unit, own in units.items() if unit != "folds"
        ]

    def summary(self) -> str:
        sentences = [
            f"In {split}, the balanced accuracy is {own['balanced_accuracy']:.2f} on "
            f"{own['count']} {unit}."
            for split, unit, own in self.validated()
        ]
        return " ".join(sentences + ["Some of its slides are flagged."] * bool(self.flags))

    def flags_in_words(self) -> list[str]:
        return [
            f"The classifier was trained or tested on {counted(count, 'slide')} flagged: {flag}"
            for flag, count in self.flags.items()
        ]

    def build_method(self, device: str = "auto", threads: int = 1, seed: int = 0) -> Method:
        if self.method == FEATURES:
            from nephroloop.study.classifiers.feature_method import FeatureMethod

            return FeatureMethod(self.um_per_px, threads, seed)
        from nephroloop.study.classifiers.network_method import NetworkMethod

        return NetworkMethod(self.method, len(self.classes), self.side_um, device, threads, seed)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One glomerulus, as predicted by a model that was not trained on its patient."""

    patient: str
    patient_name: str
    slide: str
    centre: tuple[float, float]
    flags: tuple[str, ...]
    fold: int
    """From 1. It is 0 in the test split."""
    label: int
    probabilities: np.ndarray


@dataclass(frozen=True)
class Classifier:
    """A trained classifier of glomerular disease, for `classify`."""

    card: ClassifierCard
    """Its classes, its method and its cross-validated results."""
    weights: bytes
    """JSON for the feature method, and safetensors for a network."""
    held_out: Sequence[HeldOut] = ()
    """The out-of-fold prediction of each glomerulus. It is there only directly after training,
    because the classifier's file names no patient.
    """

    def __repr__(self) -> str:
        return f"<Classifier of {', '.join(self.card.classes)}. {self.card.summary()}>"

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("card.json", json.dumps(asdict(self.card), indent=1))
            archive.writestr("weights", self.weights)
        return content.getvalue()


def read_classifier(name: object, file: Path | io.BytesIO) -> Classifier:
    opened = open_container(name, file, "classifier", "train-classifier", FORMAT_VERSION)
    with opened as (document, read):
        card, weights = msgspec.convert(document, ClassifierCard), read("weights")
        is_known = card.method in CLASSIFIER_METHODS and len(card.calibration) in (0, 2)
        if not (is_known and 0.1 <= card.um_per_px <= 32 and 10 <= card.side_um <= 5000):
            raise ValueError("it cannot be run")
        if card.method == FEATURES:
            card.build_method().load(weights)
        return Classifier(card, weights)


def load_classifier(path: str | Path | None) -> Classifier:
    if path is None or not (file := as_path(path, "The classifier")).is_file():
        raise ModelError(
            path or "No classifier",
            f"{'does not exist' if path else 'was given'}. None is built in, since no public data "
            "has these diagnoses. Train one on your own cases: nephroloop train-classifier.",
        )
    return read_classifier(path, file)
