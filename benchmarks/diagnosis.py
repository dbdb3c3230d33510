"""The classifiers on the one real labelled task at hand: globally sclerotic or not."""

import csv
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from benchmarks.data import real_data, run_experiments
from nephroloop import train_classifier
from nephroloop.morphometry.compartments import crop_of
from nephroloop.morphometry.glomerular_features import features_of
from nephroloop.options.training import ClassifierOptions
from nephroloop.study.classifiers.samples import GlomerulusSample, read_samples
from nephroloop.study.classifiers.training import fit_classifier
from nephroloop.tables.reading import read_table
from nephroloop.tables.writing import to_csv
from tests.morphometry import reference

UM_PER_PX = 1  # The crops' own scale is lost.


def write_crops(folder: str, split: str) -> Path:
    with (real_data() / "manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["image"].startswith(f"crops/{split}")]
    placed = [row | {key: real_data() / row[key] for key in ("image", "labels")} for row in rows]
    (path := Path(folder, f"{split}.csv")).write_bytes(to_csv(placed))
    return path


def crops(split: str) -> list[GlomerulusSample]:
    with tempfile.TemporaryDirectory() as folder:
        return read_samples(
            read_table(write_crops(folder, split)), ClassifierOptions(um_per_px=UM_PER_PX)
        )


def by_site(method: str) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        table, start = write_crops(folder, "train"), time.perf_counter()
        classifier = train_classifier(table, Path(folder, "c"), method=method, um_per_px=UM_PER_PX)
    card, samples = classifier.card, crops("test")
    figures = {"seconds": time.perf_counter() - start}
    figures["cross-validated"] = card.validation["cross-validation"]["glomeruli"][
        "balanced_accuracy"
    ]
    built, sites = card.build_method(), defaultdict(list)
    predictions = built.load(classifier.weights).predict(built.prepare(samples)).argmax(1)
    for sample, prediction in zip(samples, predictions, strict=True):
        for site in ("test", sample.patient.partition("_")[0]):
            sites[site].append((card.classes.index(sample.diagnosis), prediction))
    for site, pairs in sites.items():
        truth, predicted = np.transpose(pairs)
        figures[f"{site} ({(truth == 0).sum()} sclerotic of {len(truth)})"] = (
            balanced_accuracy_score(truth, predicted)
        )
    return figures


def shuffled() -> dict:
    samples = crops("train")
    labels = np.random.default_rng(0).permutation([sample.diagnosis for sample in samples])
    mixed = [replace(s, diagnosis=str(d)) for s, d in zip(samples, labels, strict=True)]
    figures = fit_classifier(mixed, ClassifierOptions(), 0).card.validation["cross-validation"]
    return {"cross-validated": figures["glomeruli"]["balanced_accuracy"]}


def feature_speed() -> dict:
    """On one thread each, at the 0.5 µm/px that Measure uses."""
    import cv2

    cv2.setNumThreads(1)
    cut = [crop_of(sample.slide, sample.outline, 0.5) for sample in crops("test")[::8]]

    def plain(crop):
        rgb, kinds = reference.normalised(crop.pixels)
        return reference.features(rgb, crop.mask, kinds, crop.um_per_px)

    times = {}
    for name, function in (("ours", features_of), ("scikit-image", plain)):
        function(cut[0])
        start = time.perf_counter()
        list(map(function, cut))
        times[f"{name}, ms each"] = 1000 * (time.perf_counter() - start) / len(cut)
    return times | {"ratio": times["scikit-image, ms each"] / times["ours, ms each"]}


if __name__ == "__main__":
    routes = {"features": lambda: by_site("features"), "network": lambda: by_site("network")}
    run_experiments(__doc__, routes | {"shuffled": shuffled, "feature-speed": feature_speed})
