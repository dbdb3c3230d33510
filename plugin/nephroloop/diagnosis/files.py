"""Train a classifier from a table on disk, and classify a slide."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nephroloop.annotations.layer import Layer
from nephroloop.diagnosis.calls import Call, call_patient
from nephroloop.diagnosis.classifier import SUFFIX, Classifier, load_classifier
from nephroloop.diagnosis.specimens import read_specimens, specimens_on
from nephroloop.errors import InputError
from nephroloop.options.training import ClassifierOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.saving import prepare_folder, save_keeping
from nephroloop.slides.slide import Slide


def train_classifier(
    table: str | Path, out: str | Path, *, progress: Progress = silent, **options: Any
) -> Classifier:
    """The options are those of `nephroloop train-classifier`: see `ClassifierOptions`."""
    settings, out = ClassifierOptions(**options), Path(out)
    deadline = time.monotonic() + 60 * settings.minutes
    from nephroloop.diagnosis.teaching import teach

    if out.is_dir():
        raise InputError(out, f"is a folder. Give --out a file name, such as lab{SUFFIX}.")
    prepare_folder(out.parent)
    specimens = read_specimens(table, settings, part_of(progress, 0, 0.1))
    classifier = teach(specimens, settings, deadline, part_of(progress, 0.1, 1))
    save_keeping(out, classifier.to_bytes())
    return classifier


def classify(
    slide: Slide,
    layers: Sequence[Layer],
    classifier: str | Path | Classifier,
    levels: str | None = None,
    **options: Any,
) -> Call:
    """The call for one biopsy, from its Glomeruli layer. The options are `device` and `threads`."""
    loaded = classifier if isinstance(classifier, Classifier) else load_classifier(classifier)
    return call_patient(loaded, specimens_on(slide, layers, levels=levels), **options)
