"""The tasks TrainClassifier and Classify."""

import io
from dataclasses import replace
from hashlib import sha256
from typing import TYPE_CHECKING

from nephroloop.cancelling import finishing
from nephroloop.errors import ModelError
from nephroloop.options.segmenting import DeviceOptions
from nephroloop.options.training import ClassifierChoice, ClassifierOptions, DiagnosisTable
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task

if TYPE_CHECKING:
    from nephroloop.archive.client import Document
    from nephroloop.archive.store import ArchiveStore
    from nephroloop.study.classifiers.predictions import Prediction


def run_training(job: Job) -> None:
    from nephroloop.archive.metadata import value_of
    from nephroloop.study.classifiers.classifier import SUFFIX
    from nephroloop.study.classifiers.diagnoses import Diagnoses
    from nephroloop.workflows.diagnosis import report_files, train_on_stores
    from nephroloop.workflows.study_files import save_in_item

    options, given = job.options(ClassifierOptions), job.arguments.table
    table = job.table(given) if given else None
    diagnoses = Diagnoses(table, options.label) if table else None

    def label_of(store: "ArchiveStore") -> tuple[str, str]:
        if diagnoses:
            return diagnoses.of(store.name, store.patient)
        return value_of(store.item, options.label), store.patient

    classifier = train_on_stores(job.stores(), label_of, options, job.progress)
    if given and job.item_of(given)["folderId"] != job.folder["_id"]:
        classifier = replace(classifier, held_out=())  # Its diagnoses may be more private.
    content, number = classifier.to_bytes(), len(_stored(job)) + 1
    name = f"Classifier {number} ({options.method}, {sha256(content).hexdigest()[:8]}){SUFFIX}"
    source = f"{table.name}, column" if table else "the metadata"
    files = report_files("report", name, classifier, f"{source} {options.label}")
    with finishing():
        item = job.archive.item_named(job.folder["_id"], name, classifier.card.summary())
        job.archive.attach(item, name, content)
        page = save_in_item(job.archive, item, files)
    job.progress(1, f"{name} is ready")
    print(f"{classifier.card.summary()}\nClassify now uses {name}.\nReport: {page}")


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
    from nephroloop.study.classifiers.classifier import read_classifier
    from nephroloop.workflows.diagnosis import classify_slide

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

    def save_metadata(prediction: "Prediction") -> None:
        facts = {"glomeruli": len(prediction.glomeruli), "classifier": files[-1]["name"]}
        store.save_metadata({DIAGNOSIS_KEY: prediction.to_json() | facts})

    job.progress(0.2, "Classifying the glomeruli")
    classified = classify_slide(store, classifier, job.options(DeviceOptions), None, save_metadata)
    job.progress(1, classified.prediction.summary())
    print(classified)


TRAIN_CLASSIFIER = Task(
    name="TrainClassifier",
    description="Train a classifier of this folder's diagnoses on its segmented glomeruli. It is "
    "tested on patients that it was not trained on. For research use only.",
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
