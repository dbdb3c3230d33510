"""How well a classifier predicted patients that it was not trained on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from nephroloop.study.classifiers.classifier import HeldOut
from nephroloop.study.classifiers.predictions import patient_probabilities


def by_patient(glomeruli: Sequence[HeldOut]) -> list[tuple[list[HeldOut], np.ndarray | None]]:
    """The glomeruli of each patient who has one diagnosis, and her probabilities, if enough."""
    of_patient = defaultdict(list)
    for glomerulus in glomeruli:
        of_patient[glomerulus.patient].append(glomerulus)
    return [
        (own, patient_probabilities(np.array([glomerulus.probabilities for glomerulus in own])))
        for own in of_patient.values()
        if len({glomerulus.label for glomerulus in own}) == 1
    ]


def validation_figures(glomeruli: Sequence[HeldOut], classes: int) -> dict[str, Any]:
    """By glomerulus and, if every class has a patient with a prediction, by patient."""
    figures = {"glomeruli": _summary([(g, g.probabilities) for g in glomeruli], classes)}
    patients = by_patient(glomeruli)
    predicted = [(own[0], mean) for own, mean in patients if mean is not None]
    if {first.label for first, _ in predicted} == {glomerulus.label for glomerulus in glomeruli}:
        figures["patients"] = _summary(predicted, classes)
        figures["patients"]["no_call"] = len(patients) - len(predicted)
    return figures


def _summary(predicted: Sequence[tuple[HeldOut, np.ndarray]], classes: int) -> dict[str, Any]:
    truth, chosen, folds = np.array([(g.label, own.argmax(), g.fold) for g, own in predicted]).T
    matrix = confusion_matrix(truth, chosen, labels=range(classes))
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, chosen, labels=range(classes), zero_division=0
    )
    accuracies = [(truth == chosen)[folds == fold].mean() for fold in np.unique(folds)]
    return {
        "count": len(truth),
        "accuracy": round(float(matrix.trace() / matrix.sum()), 4),
        "balanced_accuracy": round(float(recall[matrix.any(1)].mean()), 4),
        "confusion": matrix.tolist(),
        "precision": precision.round(4).tolist(),
        "recall": recall.round(4).tolist(),
        "f1": f1.round(4).tolist(),
        "accuracy_by_fold": np.round(accuracies, 4).tolist(),
    }
