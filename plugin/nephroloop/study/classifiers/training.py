"""Train a classifier, and cross-validate it by patient."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from nephroloop.errors import InputError
from nephroloop.morphometry.compartments import FINEST_UM_PER_PX
from nephroloop.options.training import ClassifierOptions
from nephroloop.progress import Progress, silent
from nephroloop.study.classifiers.classifier import Classifier, ClassifierCard, HeldOut
from nephroloop.study.classifiers.predictions import fit_calibration
from nephroloop.study.classifiers.samples import GlomerulusSample
from nephroloop.study.classifiers.validation import by_patient, validation_figures
from nephroloop.tables.cells import category_key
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
    """Glomeruli of the test split are only predicted."""
    samples = _checked(samples, settings.flagged)
    names = {id_key(s.patient) or s.slide.fingerprint: s.patient or s.slide.name for s in samples}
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
    fold_of, chosen = np.zeros(len(labels), int), Counter[str]()
    for fold, (seen, unseen) in enumerate(folds, 1):
        progress(fold / (len(folds) + 2), f"Fold {fold} of {len(folds)}")
        fitted = method.fit(inputs[own[seen]], labels[own[seen]], share)
        probabilities[own[unseen]], fold_of[own[unseen]] = fitted.predict(inputs[own[unseen]]), fold
        chosen.update(fitted.names)
    progress(1 - 1 / (len(folds) + 2), "Training on all the patients")
    fitted = method.fit(inputs[own], labels[own], share)
    if len(test):
        probabilities[test] = fitted.predict(inputs[test])
    held_out = [
        HeldOut(
            s.patient, names[s.patient], s.slide.name, s.centre, s.flags,
            int(fold_of[index]), int(labels[index]), probabilities[index],
        )
        for index, s in enumerate(samples)
    ]  # fmt: skip
    card = replace(card, features={name: chosen[name] for name in fitted.names})
    return Classifier(_validated(card, held_out, len(folds)), fitted.to_bytes(), held_out)


def _validated(card: ClassifierCard, held_out: Sequence[HeldOut], folds: int) -> ClassifierCard:
    in_folds, classes = (
        [glomerulus for glomerulus in held_out if glomerulus.fold],
        len(card.classes),
    )
    figures, calibration = validation_figures(in_folds, classes), []
    if "patients" in figures:
        means = [(own[0].label, mean) for own, mean in by_patient(in_folds) if mean is not None]
        were_right = [mean.argmax() == label for label, mean in means]
        calibration = fit_calibration([mean.max() for _, mean in means], were_right)
    validation = {"cross-validation": figures | {"folds": folds}}
    if test := [glomerulus for glomerulus in held_out if not glomerulus.fold]:
        validation["test"] = validation_figures(test, classes)
    return replace(card, calibration=calibration, validation=validation)


def _checked(samples: Sequence[GlomerulusSample], flagged: str) -> list[GlomerulusSample]:
    """One slide under two patients would be on both sides of a fold."""
    first: dict[str, GlomerulusSample] = {}
    for sample in samples:
        if id_key((own := first.setdefault(sample.slide.fingerprint, sample)).patient) != id_key(
            sample.patient
        ):
            raise InputError(
                f"{own.slide.name} and {sample.slide.name}",
                f"are the same slide, given for the patients {own.patient!r} and "
                f"{sample.patient!r}. Keep one.",
            )
    for sample in (sample for sample in first.values() if sample.flags and flagged == "drop"):
        logger.warning("%s is left out. %s.", sample.slide.name, ". ".join(sample.flags))
    return [sample for sample in samples if flagged == "keep" or not sample.flags]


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
            diagnosis=spellings.setdefault(category_key(s.diagnosis.casefold()), s.diagnosis),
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
    flags_by_slide = {sample.slide.fingerprint: sample.flags for sample in kept}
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
        flags=dict(Counter(f for own in flags_by_slide.values() for f in own)),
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
                f"has {len(own)} patients to train on, so none could be held out to test it. "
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
