"""Train a classifier from a table on disk, and classify a slide."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nephroloop.annotations.layer import Layer
from nephroloop.errors import InputError
from nephroloop.options.training import ClassifierOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.saving import prepare_folder, save_keeping
from nephroloop.slides.slide import Slide
from nephroloop.study.classifiers.classifier import SUFFIX, Classifier, load_classifier
from nephroloop.study.classifiers.predictions import Prediction, predict_patient
from nephroloop.study.classifiers.samples import read_samples, samples_on


def train_classifier(
    table: str | Path, out: str | Path, *, progress: Progress = silent, **options: Any
) -> Classifier:
    """The options are those of `nephroloop train-classifier`: see `ClassifierOptions`."""
    settings, out = ClassifierOptions(**options), Path(out)
    deadline = time.monotonic() + 60 * settings.minutes
    from nephroloop.study.classifiers.fitting import fit_classifier

    if out.is_dir():
        raise InputError(out, f"is a folder. Give --out a file name, such as lab{SUFFIX}.")
    prepare_folder(out.parent)
    samples = read_samples(table, settings, part_of(progress, 0, 0.1))
    classifier = fit_classifier(samples, settings, deadline, part_of(progress, 0.1, 1))
    save_keeping(out, classifier.to_bytes())
    return classifier


def classify(
    slide: Slide,
    layers: Sequence[Layer],
    classifier: str | Path | Classifier,
    levels: str | None = None,
    **options: Any,
) -> Prediction:
    """The call for one biopsy, from its Glomeruli layer. The options are `device` and `threads`."""
    loaded = classifier if isinstance(classifier, Classifier) else load_classifier(classifier)
    return predict_patient(loaded, samples_on(slide, layers, levels=levels), **options)
