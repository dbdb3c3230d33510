"""The tasks TrainClassifier and Classify."""

import io
import logging
import time
from collections.abc import Callable
from hashlib import sha256
from typing import TYPE_CHECKING

from nephroloop.cancelling import finishing
from nephroloop.errors import InputError, ModelError
from nephroloop.options.segmenting import DeviceOptions, ScoreOptions
from nephroloop.options.training import ClassifierChoice, ClassifierOptions, DiagnosisTable
from nephroloop.progress import part_of
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task

if TYPE_CHECKING:
    from nephroloop.archive.client import Document

logger = logging.getLogger(__name__)


def run_training(job: Job) -> None:
    settings = job.options(ClassifierOptions)
    deadline = time.monotonic() + 60 * settings.minutes
    from nephroloop.report.diagnosis import classifier_summary, render_classifier
    from nephroloop.study.classifiers.classifier import SUFFIX
    from nephroloop.study.classifiers.samples import samples_on
    from nephroloop.study.classifiers.training import fit_classifier
    from nephroloop.tables.cells import is_missing
    from nephroloop.workflows.annotated_slides import slide_or_none, with_layers

    samples, label_of = [], _labels(job, settings.label)
    stores = job.stores()
    bare = {store.item["_id"]: store.name for store in stores}
    for found, layers in with_layers(stores, part_of(job.progress, 0, 0.05)):
        bare.pop(found.item["_id"])
        diagnosis, patient = label_of(found.item)
        if is_missing(diagnosis):
            logger.warning("%s has no %s, and is left out.", found.item["name"], settings.label)
        elif slide := slide_or_none(found):
            samples += samples_on(
                slide,
                layers,
                patient or found.patient,
                diagnosis,
                levels=found.score_options(ScoreOptions()).levels,
            )
    for slide_name in bare.values():
        logger.warning("%s has no outlines, and is left out. Segment it first.", slide_name)
    classifier = fit_classifier(samples, settings, deadline, part_of(job.progress, 0.05, 0.98))
    content, number = classifier.to_bytes(), len(_stored(job)) + 1
    name = f"Classifier {number} ({settings.method}, {sha256(content).hexdigest()[:8]}){SUFFIX}"
    with finishing():
        item = job.archive.item_named(job.folder["_id"], name, classifier_summary(classifier.card))
        job.archive.attach(item, name, content)
        page = job.archive.attach(item, "report.html", render_classifier(name, classifier.card))
    job.progress(1, f"{name} is ready")
    print(f"{classifier_summary(classifier.card)}\nClassify now uses {name}.")
    print(f"Report: {job.archive.page_address(page)}")


def _labels(job: Job, label: str) -> Callable[["Document"], tuple[str, str]]:
    """An item's diagnosis and patient, from the table if there is one, or else its metadata."""
    from nephroloop.archive.metadata import patient_of, value_of
    from nephroloop.tables.ids import PATIENT, SLIDE, matcher

    if not job.arguments.table:
        return lambda item: (value_of(item, label), "")
    table = job.table(job.arguments.table)
    by_slide = table.find(*SLIDE) is not None
    keys = table.texts(table.column(*SLIDE, *PATIENT))
    diagnoses, patients = table.texts(table.column(label)), table.texts(table.find(*PATIENT))
    find = matcher(keys.values())

    def label_of(item: "Document") -> tuple[str, str]:
        own = find(item["name"] if by_slide else patient_of(item))
        found = {(diagnoses[row], patients[row]) for row, key in keys.items() if key in own}
        if len(found) > 1:
            raise InputError(table.name, f"has rows that differ for {item['name']}. Keep one.")
        return found.pop() if found else ("", "")

    return label_of


def _stored(job: Job) -> list["Document"]:
    """The folder's classifier files, from the oldest."""
    from nephroloop.archive.connection import items_in
    from nephroloop.study.classifiers.classifier import SUFFIX

    items = (item for item in items_in(job.archive, job.folder) if SUFFIX in item["name"])
    return [
        f for item in items for f in job.archive.listFile(item["_id"]) if f["name"].endswith(SUFFIX)
    ]


def run_classify(job: Job) -> None:
    from nephroloop.archive.metadata import DIAGNOSIS_KEY
    from nephroloop.report.diagnosis import render_prediction
    from nephroloop.study.classifiers.classifier import read_classifier
    from nephroloop.study.classifiers.files import classify
    from nephroloop.workflows.store import required_layers

    given = job.arguments.classifier
    if not (files := [job.archive.chosen_file(given)] if given else _stored(job)):
        raise ModelError(
            f"The folder {job.folder['name']}",
            "has no classifier, and none is built in, since no public data has these diagnoses. "
            "Give segmented slides the metadata 'diagnosis' and 'patient', and run "
            "TrainClassifier.",
        )
    classifier = read_classifier(files[-1]["name"], io.BytesIO(job.archive.file_bytes(files[-1])))
    store = job.store()
    slide, layers = store.slide, required_layers(store)
    job.progress(0.2, "Classifying the glomeruli")
    prediction = classify(
        slide,
        layers,
        classifier,
        store.score_options(ScoreOptions()).levels,
        **vars(job.options(DeviceOptions)),
    )
    page = render_prediction(slide.name, classifier.card, prediction, store.link)
    facts = prediction.to_json() | {
        "glomeruli": len(prediction.glomeruli),
        "classifier": files[-1]["name"],
    }
    with finishing():
        address = store.save_file("diagnosis.html", page)
        job.archive.addMetadataToItem(job.item["_id"], {DIAGNOSIS_KEY: facts})
    job.progress(1, prediction.summary())
    print(f"{slide.name}: {prediction.summary()}\nReport: {address}")


TRAIN_CLASSIFIER = Task(
    name="TrainClassifier",
    description="Learn to tell this folder's diagnoses from its segmented glomeruli. It is tested "
    "on patients that it did not learn from. For research use only.",
    options=(ClassifierOptions, DiagnosisTable),
    visible=("method", "label", "table"),
    run=run_training,
)
CLASSIFY = Task(
    name="Classify",
    description="Suggest a diagnosis from this slide's glomeruli, with a classifier that "
    "TrainClassifier made. For research use only.",
    options=(ClassifierChoice, DeviceOptions),
    visible=("classifier",),
    run=run_classify,
)
