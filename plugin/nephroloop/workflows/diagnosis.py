"""Train a classifier of glomerular disease, and classify slides with it."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nephroloop.annotations.classes import GLOMERULI
from nephroloop.annotations.layer import Layer
from nephroloop.annotations.slide_arguments import LayersLike, slide_arguments
from nephroloop.errors import InputError
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import DeviceOptions, ScoreOptions, SlideOptions
from nephroloop.options.training import ClassifierOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.report.diagnosis import render_prediction
from nephroloop.saving import as_path, prepare_folder, save_keeping, to_json
from nephroloop.slides.files import SlideLike
from nephroloop.slides.slide import Slide
from nephroloop.study.classifiers.classifier import SUFFIX, Classifier, load_classifier
from nephroloop.study.classifiers.predictions import Prediction, predict_patient
from nephroloop.study.classifiers.samples import read_samples, samples_on
from nephroloop.study.flags import flags_of
from nephroloop.tables.ids import is_missing
from nephroloop.tables.reading import read_table
from nephroloop.tables.writing import to_csv
from nephroloop.workflows.annotated_slides import AnyStore, slide_or_none, with_layers
from nephroloop.workflows.store import Store

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClassifiedSlide:
    slide: str
    prediction: Prediction
    report: str

    def __str__(self) -> str:
        return f"{self.slide}: {self.prediction.summary()} Report: {self.report}"


@documents_options(ClassifierOptions)
def train_classifier(
    table: str | Path,
    out: str | Path,
    *,
    progress: Progress = silent,
    um_per_px: float | None = None,
    method: str = ClassifierOptions.method,
    label: str = ClassifierOptions.label,
    minutes: float = ClassifierOptions.minutes,
    seed: int = ClassifierOptions.seed,
    flagged: str = ClassifierOptions.flagged,
    device: str = ClassifierOptions.device,
    threads: int | None = None,
) -> Classifier:
    """Train a classifier of glomerular disease, and cross-validate it by patient.

    Args:
        table: A manifest with the columns image, patient and diagnosis.
        out: The classifier file to write.
        progress: A function to call with the fraction that is done, and a message.

    Returns:
        The classifier. Its `card` has the cross-validated figures, and `held_out` the
        out-of-fold prediction of each glomerulus.

    Example:
        >>> classifier = nephroloop.train_classifier("cases.csv", "lab.nlclassifier")
    """
    settings, out = ClassifierOptions.of(locals()), as_path(out, "out")
    deadline = time.monotonic() + 60 * settings.minutes
    from nephroloop.study.classifiers.training import fit_classifier

    if out.is_dir():
        raise InputError(out, f"is a folder. Give --out a file name, such as lab{SUFFIX}.")
    prepare_folder(out.parent)
    samples = read_samples(read_table(table), settings, part_of(progress, 0, 0.1))
    classifier = fit_classifier(samples, settings, deadline, part_of(progress, 0.1, 1))
    save_keeping(out, classifier.to_bytes())
    return classifier


@documents_options(SlideOptions, DeviceOptions)
def classify(
    slide: SlideLike,
    layers: LayersLike,
    classifier: str | Path | Classifier,
    levels: str | None = None,
    *,
    um_per_px: float | None = None,
    device: str = DeviceOptions.device,
    threads: int | None = None,
) -> Prediction:
    """Suggest a diagnosis for one biopsy, from its glomeruli.

    Args:
        slide: A path, an array or an open slide.
        layers: From `segment` or `read_layers`. Glomeruli is needed. Cortex, if it is there, is
            used to check that the tissue is kidney.
        classifier: From `train_classifier`, or its file.
        levels: The grouping of serial sections, as for `score`.

    Returns:
        The diagnosis with its confidence, the slide's flags, and each glomerulus's probabilities.

    Example:
        >>> print(nephroloop.classify(slide, layers, "lab.nlclassifier").summary())
    """
    loaded = classifier if isinstance(classifier, Classifier) else load_classifier(classifier)
    slide, layers, options = slide_arguments(slide, layers, um_per_px, ScoreOptions(levels=levels))
    samples = samples_on(slide, layers, levels=options.levels)
    prediction = predict_patient(loaded, samples, DeviceOptions.of(locals()))
    return replace(prediction, flags=flags_of(slide, layers, options.levels))


def classify_slide(
    store: Store,
    classifier: Classifier,
    options: DeviceOptions,
    segment: Callable[[Slide], list[Layer]] | None = None,
    save_more: Callable[[Prediction], None] = lambda _: None,
) -> ClassifiedSlide:
    """Classify the store's glomeruli or, if it has none, those that `segment` finds."""
    layers, levels = store.layers(), store.score_options(ScoreOptions()).levels
    if not any(layer.name == GLOMERULI for layer in layers):
        if segment is None:
            raise InputError(
                store.name, "has no outlines of glomeruli. Segment it, or import some."
            )
        layers = segment(store.slide)
    prediction = classify(store.slide, layers, classifier, levels, **vars(options))
    page = render_prediction(store.name, classifier.card, prediction, store.link)
    document = {"classes": classifier.card.classes} | prediction.to_json()
    with store.writing():
        store.save_file("diagnosis.json", to_json(document))
        report = store.save_file("diagnosis.html", page)
        save_more(prediction)
    return ClassifiedSlide(store.name, prediction, report)


def train_on_stores(
    stores: Sequence[AnyStore],
    label_of: Callable[[AnyStore], tuple[str, str]],
    options: ClassifierOptions,
    progress: Progress = silent,
) -> Classifier:
    """`label_of` gives a slide's diagnosis and patient."""
    deadline = time.monotonic() + 60 * options.minutes
    from nephroloop.study.classifiers.training import fit_classifier

    samples, unsegmented = [], Counter(store.name for store in stores)
    for store, layers in with_layers(stores, part_of(progress, 0, 0.05)):
        unsegmented[store.name] -= 1
        diagnosis, patient = label_of(store)
        if is_missing(diagnosis):
            logger.warning("%s has no %s, and is left out.", store.name, options.label)
        elif slide := slide_or_none(store):
            levels = store.score_options(ScoreOptions()).levels
            samples += samples_on(slide, layers, patient, diagnosis, levels=levels)
    for name in unsegmented.elements():
        logger.warning("%s has no outlines, and is left out. Segment it first.", name)
    return fit_classifier(samples, options, deadline, part_of(progress, 0.05, 0.98))


def report_files(name: str, title: str, classifier: Classifier, source: str) -> dict[str, bytes]:
    """A new classifier's out-of-fold predictions and figures, and last its page, `name`.html."""
    from nephroloop.report.study import study_files
    from nephroloop.study.classifiers.training_report import glomerulus_rows, training_report

    result = training_report(title, classifier)
    result.read.append({"diagnoses_from": source})
    tables = {
        "glomeruli": glomerulus_rows(classifier),
        "patients": result.to_json().get("patients"),
    }
    files = {f"{name}-{unit}.csv": to_csv(rows) for unit, rows in tables.items() if rows}
    return files | study_files(name, "Classifier", result)
