"""Train a classifier from a table on disk, and classify a slide."""

import time
from collections.abc import Sequence
from pathlib import Path

from nephroloop.annotations.layer import Layer
from nephroloop.errors import InputError
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import DeviceOptions
from nephroloop.options.training import ClassifierOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.saving import prepare_folder, save_keeping
from nephroloop.slides.slide import Slide
from nephroloop.study.classifiers.classifier import SUFFIX, Classifier, load_classifier
from nephroloop.study.classifiers.predictions import Prediction, predict_patient
from nephroloop.study.classifiers.samples import read_samples, samples_on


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
    device: str = ClassifierOptions.device,
    threads: int | None = None,
) -> Classifier:
    """Train a classifier of glomerular disease, and cross-validate it by patient.

    Args:
        table: A manifest with the columns image, patient and diagnosis.
        out: The classifier file to write.
        progress: Called with the share that is done, and a message.

    Returns:
        The classifier. Its card has the cross-validated figures.

    Example:
        >>> classifier = nephroloop.train_classifier("cases.csv", "lab.nlclassifier")
    """
    settings, out = ClassifierOptions.of(locals()), Path(out)
    deadline = time.monotonic() + 60 * settings.minutes
    from nephroloop.study.classifiers.training import fit_classifier

    if out.is_dir():
        raise InputError(out, f"is a folder. Give --out a file name, such as lab{SUFFIX}.")
    prepare_folder(out.parent)
    samples = read_samples(table, settings, part_of(progress, 0, 0.1))
    classifier = fit_classifier(samples, settings, deadline, part_of(progress, 0.1, 1))
    save_keeping(out, classifier.to_bytes())
    return classifier


@documents_options(DeviceOptions)
def classify(
    slide: Slide,
    layers: Sequence[Layer],
    classifier: str | Path | Classifier,
    levels: str | None = None,
    *,
    device: str = DeviceOptions.device,
    threads: int | None = None,
) -> Prediction:
    """Suggest a diagnosis for one biopsy, from its glomeruli.

    Args:
        slide: From `open_slide`.
        layers: From `segment` or `read_layers`. Only Glomeruli is used.
        classifier: From `train_classifier`, or its file.
        levels: The grouping of serial sections, as for `score`.

    Returns:
        The diagnosis with its confidence, and each glomerulus's probabilities.

    Example:
        >>> print(nephroloop.classify(slide, layers, "lab.nlclassifier").summary())
    """
    loaded = classifier if isinstance(classifier, Classifier) else load_classifier(classifier)
    return predict_patient(
        loaded, samples_on(slide, layers, levels=levels), DeviceOptions.of(locals())
    )
