"""Train a classifier, and cross-validate it by patient."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedGroupKFold

from nephroloop.errors import InputError
from nephroloop.morphometry.compartments import FINEST_UM_PER_PX
from nephroloop.options.training import ClassifierOptions
from nephroloop.progress import Progress, silent
from nephroloop.study.classifiers.classifier import Classifier, ClassifierCard
from nephroloop.study.classifiers.predictions import fit_calibration, patient_probabilities
from nephroloop.study.classifiers.samples import GlomerulusSample
from nephroloop.tables.ids import id_key

logger = logging.getLogger(__name__)

_FEWEST_PATIENTS = 2
_OVERHEAD = 0.08  # Of the time: predicting each fold.


def fit_classifier(
    samples: Sequence[GlomerulusSample],
    settings: ClassifierOptions,
    deadline: float,
    progress: Progress = silent,
) -> Classifier:
    """Glomeruli that are marked as a test are only scored."""
    samples, card = _cleaned(samples, settings.method)
    method = card.build_method(settings.device, settings.thread_count, settings.seed)
    progress(0, "Cutting out the glomeruli")
    inputs = method.prepare(samples)
    labels = np.array([card.classes.index(sample.diagnosis) for sample in samples])
    patients = np.array([sample.patient for sample in samples])
    is_test = np.array([sample.is_test for sample in samples])
    own, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    folds = _folds(labels[own], patients[own], method.folds, settings.seed)
    share = (
        max(deadline - time.monotonic(), 15 * settings.minutes) * (1 - _OVERHEAD) / (len(folds) + 1)
    )
    probabilities = np.zeros((len(labels), len(card.classes)))
    for done, (seen, unseen) in enumerate(folds, 1):
        progress(done / (len(folds) + 2), f"Fold {done} of {len(folds)}")
        fitted = method.fit(inputs[own[seen]], labels[own[seen]], share)
        probabilities[own[unseen]] = fitted.predict(inputs[own[unseen]])
    progress(1 - 1 / (len(folds) + 2), "Learning from all")
    fitted = method.fit(inputs[own], labels[own], share)
    figures, calibration = _figures(probabilities[own], labels[own], patients[own])
    validation = {"cross-validation": figures | {"folds": len(folds)}}
    if len(test):
        validation["test"] = _figures(fitted.predict(inputs[test]), labels[test], patients[test])[0]
    return Classifier(
        replace(card, calibration=calibration, validation=validation), fitted.to_bytes()
    )


def _cleaned(
    samples: Sequence[GlomerulusSample], method: str
) -> tuple[list[GlomerulusSample], ClassifierCard]:
    """With one spelling for each diagnosis and patient, and without the size outliers."""
    spellings: dict[str, str] = {}
    if unnamed := len({s.slide.fingerprint for s in samples if not s.patient}):
        logger.warning("%d slides name no patient, so each is taken for another one.", unnamed)
    samples = [
        replace(
            s,
            diagnosis=spellings.setdefault(" ".join(s.diagnosis.casefold().split()), s.diagnosis),
            patient=id_key(s.patient) or s.slide.fingerprint,
        )
        for s in samples
    ]
    training = [sample for sample in samples if not sample.is_test]
    if not training:
        raise InputError("No glomerulus", "has a diagnosis. Segment the slides, and give each one.")
    if shared := {s.patient for s in training} & {s.patient for s in samples if s.is_test}:
        raise InputError(
            f"The patient {min(shared)}", "is in both train and test. Keep each in one."
        )
    low, high = np.quantile([sample.area_um2 for sample in training], [0.25, 0.75])
    smallest = max(float(low - 1.5 * (high - low)), 500.0)
    kept = [sample for sample in samples if sample.area_um2 >= smallest]
    logger.info("%d glomeruli, after %d that are too small.", len(kept), len(samples) - len(kept))
    training = [sample for sample in kept if not sample.is_test]
    _check_classes(kept, training)
    sides = [
        np.ptp(np.reshape(s.outline.bounds, (2, 2)), axis=0).max() * s.slide.um_per_px
        for s in training
    ]
    return kept, ClassifierCard(
        method=method,
        classes=sorted({sample.diagnosis for sample in training}),
        um_per_px=max(FINEST_UM_PER_PX, *(sample.slide.um_per_px for sample in training)),
        side_um=round(float(np.quantile(sides, 0.98)), 1),
        smallest_um2=round(smallest, 1),
        calibration=[],
        validation={},
        fingerprints=sorted({sample.slide.fingerprint for sample in training}),
        slides_with_no_patient=unnamed,
    )


def _check_classes(
    samples: Sequence[GlomerulusSample], training: Sequence[GlomerulusSample]
) -> None:
    patients: dict[str, set[str]] = {sample.diagnosis: set() for sample in samples}
    for sample in training:
        patients[sample.diagnosis].add(sample.patient)
    if len(patients) < 2:
        only = ", ".join(patients) or "none"
        raise InputError("The labels", f"have one class only ({only}). A classifier needs two.")
    for diagnosis, own in patients.items():
        if len(own) < _FEWEST_PATIENTS:
            raise InputError(
                f"The class {diagnosis!r}",
                f"has {len(own)} patients to learn from, so none could be held out to test it. "
                "Add patients, check its spelling, or leave it out.",
            )


def _folds(
    labels: np.ndarray, patients: np.ndarray, most: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """As many as leave every class in every fold's training part."""
    fewest = min(len(set(patients[labels == label])) for label in set(labels))
    for count in range(min(most, fewest), 1, -1):
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        folds = [fold for fold in splitter.split(labels, labels, patients) if len(fold[1])]
        if all(len(set(labels[seen])) == len(set(labels)) < len(seen) for seen, _ in folds):
            return folds
    raise InputError("The patients", "are too few to hold any out from every class. Add more.")


def _figures(
    probabilities: np.ndarray, labels: np.ndarray, patients: np.ndarray
) -> tuple[dict[str, Any], list[float]]:
    """By glomerulus, and by patient where all of a patient's glomeruli have one diagnosis."""
    cases, classes = defaultdict(list), probabilities.shape[1]
    for index, patient in enumerate(patients):
        cases[patient].append(index)
    means = [
        (labels[own[0]], patient_probabilities(probabilities[own]))
        for own in cases.values()
        if len(set(labels[own])) == 1
    ]
    predicted = [(label, mean) for label, mean in means if mean is not None]
    figures = {"glomeruli": _summary(labels, probabilities.argmax(1), classes)}
    if {label for label, _ in predicted} != set(labels):  # It would flatter, with a class missing.
        return figures, []
    truth, predictions = np.array([(label, mean.argmax()) for label, mean in predicted]).T
    figures["patients"] = _summary(truth, predictions, classes) | {
        "no_call": len(means) - len(predicted)
    }
    strengths = [mean.max() for _, mean in predicted]
    return figures, fit_calibration(
        strengths, [mean.argmax() == label for label, mean in predicted]
    )


def _summary(truth: np.ndarray, predicted: np.ndarray, classes: int) -> dict[str, Any]:
    matrix = confusion_matrix(truth, predicted, labels=range(classes))
    recalls = matrix.diagonal()[matrix.any(1)] / matrix.sum(1)[matrix.any(1)]
    return {
        "count": len(truth),
        "accuracy": round(float(matrix.trace() / matrix.sum()), 4),
        "balanced_accuracy": round(float(recalls.mean()), 4),
        "confusion": matrix.tolist(),
    }
