"""A newly trained classifier's figures, as the tables and plots of Basso et al. 2022."""

import numpy as np

from nephroloop.options.choices import FEATURES
from nephroloop.plurals import counted
from nephroloop.study.classifiers.classifier import Classifier, ClassifierCard, HeldOut
from nephroloop.study.classifiers.predictions import VOTING_GLOMERULI
from nephroloop.study.classifiers.validation import by_patient
from nephroloop.study.plots import ConfusionMatrix, Plot
from nephroloop.study.result import Row, StudyResult, software


def training_report(title: str, classifier: Classifier) -> StudyResult:
    card = classifier.card
    result = StudyResult(title, card.summary(), {"classes": card.classes}, methods=methods_of(card))
    result.flags += card.flags_in_words()
    if card.slides_with_no_patient:
        result.notes.append(
            f"{counted(card.slides_with_no_patient, 'slide')} named no patient. If any two are of "
            "one patient, these figures are too high."
        )
    _add_accuracy(result, card)
    features = [{"feature": name, "folds_that_chose_it": n} for name, n in card.features.items()]
    result.add("features", "The chosen features", features, "From the most important down.")
    _add_patients(result, classifier)
    return result


def glomerulus_rows(classifier: Classifier) -> list[Row]:
    """Each glomerulus's prediction by a model that was not trained on its patient."""
    return [
        {"patient": own.patient_name, "slide": own.slide, "x": own.centre[0], "y": own.centre[1]}
        | _prediction(classifier.card, own, own.probabilities)
        | {"flags": ". ".join(own.flags)}
        for own in classifier.held_out
    ]


def _prediction(card: ClassifierCard, first: HeldOut, probabilities: np.ndarray | None) -> Row:
    row = {"fold": first.fold or "test", "diagnosis": card.classes[first.label]}
    shares = (
        [None] * len(card.classes) if probabilities is None else probabilities.round(4).tolist()
    )
    predicted = None if probabilities is None else card.classes[probabilities.argmax()]
    names = (f"p({name})" for name in card.classes)
    return row | {"predicted": predicted} | dict(zip(names, shares, strict=True))


def _add_accuracy(result: StudyResult, card: ClassifierCard) -> None:
    overall, of_classes, plots = [], [], []
    for split, unit, own in card.validated():
        where, folds = {"split": split, "unit": unit}, own["accuracy_by_fold"]
        present = np.any(own["confusion"], axis=1)
        overall.append(
            where
            | {name: own[name] for name in ("count", "accuracy", "balanced_accuracy")}
            | {"mean_f1": float(np.mean(own["f1"], where=present))}
            | {"mean_of_folds": float(np.mean(folds)) if len(folds) > 1 else None}
            | {"sd_of_folds": float(np.std(folds, ddof=1)) if len(folds) > 1 else None}
        )
        of_classes += [
            where
            | {"diagnosis": name, "count": sum(own["confusion"][index])}
            | {figure: own[figure][index] for figure in ("precision", "recall", "f1")}
            for index, name in enumerate(card.classes)
        ]
        caption = f"{split.capitalize()}, {own['count']} {unit}"
        plots.append(ConfusionMatrix(caption, card.classes, own["confusion"]))
    text = "The mean and standard deviation of the folds are of their accuracy."
    result.add("accuracy", "Accuracy", overall, text, plots)
    result.add("by_class", "Each diagnosis", of_classes)


def _add_patients(result: StudyResult, classifier: Classifier) -> None:
    rows: list[Row] = [
        {"patient": own[0].patient_name, "glomeruli": len(own)}
        | _prediction(classifier.card, own[0], mean)
        | {"probability": None if mean is None else float(mean.max())}
        | {"flags": ". ".join(dict.fromkeys(flag for g in own for flag in g.flags))}
        for own, mean in by_patient(classifier.held_out)
    ]
    predicted = sorted((row for row in rows if row["predicted"]), key=lambda r: -r["probability"])
    series = {
        name: ([row["patient"] for row in own], [row["probability"] for row in own])
        for name, is_right in (("right", True), ("wrong", False))
        if (own := [r for r in predicted if (r["predicted"] == r["diagnosis"]) == is_right])
    }
    if series:
        plot = Plot("confidence", "Each patient's prediction", "Patient", "Probability", series)
        text = f"The probability is the mean of the {VOTING_GLOMERULI} most confident glomeruli."
        result.add("patients", "Each patient", rows, text, [plot])


def methods_of(card: ClassifierCard) -> str:
    how = (
        "the ten features of highest Gini importance in a random forest, without any that "
        "correlated over 0.7 with one already kept, and linear discriminant analysis of their ranks"
        if card.method == FEATURES
        else f"the method '{card.method}', a network pretrained on ImageNet and then fine-tuned"
    )
    return (
        f"Glomeruli of one level of each slide, of at least {card.smallest_um2:.0f} µm², were "
        f"classified by {how}. It was cross-validated in "
        f"{card.validation['cross-validation']['folds']} folds, stratified and grouped by patient, "
        "with all selection and fitting inside each fold. A patient's prediction was the mean of "
        f"the {VOTING_GLOMERULI} most confident glomeruli. {software()}"
    )
