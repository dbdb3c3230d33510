import csv
import json
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nephroloop import classify, open_slide, read_layers, train_classifier
from nephroloop.annotations.layer import History, Layer
from nephroloop.cli.main import main
from nephroloop.errors import InputError
from nephroloop.options.training import ClassifierOptions
from nephroloop.study.classifiers import network_method
from nephroloop.study.classifiers.classifier import HeldOut
from nephroloop.study.classifiers.feature_method import FeatureMethod
from nephroloop.study.classifiers.predictions import fit_calibration, patient_probabilities
from nephroloop.study.classifiers.samples import read_samples
from nephroloop.study.classifiers.training import fit_classifier
from nephroloop.study.classifiers.validation import validation_figures
from nephroloop.tables.reading import read_table
from tests.study.patients import ORIGIN, WALLS_UM, draw_patient


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("patients"), ["image;labels;Patient;Diagnosis"]
    for seed, diagnosis in enumerate(list(WALLS_UM) * 3):
        draw_patient(folder / f"{seed}.tif", seed, diagnosis)
        rows.append(
            f"{seed}.tif;{seed}.json;{seed:03};{diagnosis.upper() if seed > 5 else diagnosis}"
        )
    (folder / "cases.csv").write_text("\n".join(rows))
    return folder / "cases.csv"


@pytest.fixture(scope="module")
def classifier(table):
    assert main(["train-classifier", str(table), "--out", str(table.with_name("c"))]) == 0
    return table.with_name("c")


def test_new_patients_of_three_diagnoses_are_predicted_rightly(classifier, tmp_path):
    slides = [
        draw_patient(tmp_path / f"{n}.tif", 50 + n, name, 3000) for n, name in enumerate(WALLS_UM)
    ]
    assert (
        main(
            [
                "classify",
                *map(str, slides),
                "--classifier",
                str(classifier),
                "--out",
                str(tmp_path / "o"),
            ]
        )
        == 0
    )
    predictions = [
        json.loads((tmp_path / f"o/{n}.tif/diagnosis.json").read_text()) for n in range(3)
    ]
    assert [prediction["diagnosis"] for prediction in predictions] == list(WALLS_UM)
    assert all(0.5 < prediction["confidence"] < 0.95 for prediction in predictions)
    page = (tmp_path / "o/0.tif/diagnosis.html").read_text()
    assert page.count("<li>") == len(predictions[0]["glomeruli"])
    assert "Cross-validation, 9 patients" in page


def test_three_glomeruli_get_no_diagnosis(classifier, table):
    (layer,) = read_layers(table.with_name("0.json"))
    prediction = classify(
        open_slide(table.with_name("0.tif")), [replace(layer, shapes=layer.shapes[:3])], classifier
    )
    assert (prediction.diagnosis, prediction.confidence) == (None, None)
    assert "It needs 4 glomeruli" in prediction.summary()
    assert "learned from this slide" in prediction.summary()


def test_the_file_is_plain_data_and_a_pickle_is_refused(classifier, biopsy_path, tmp_path, capsys):
    with zipfile.ZipFile(classifier) as archive:
        assert len(json.loads(archive.read("weights"))["names"]) == 10
    (tmp_path / "p").write_bytes(pickle.dumps({}))
    for more, words in (
        (["--classifier", str(tmp_path / "p")], "not a nephroloop classifier"),
        ([], "train-classifier"),
    ):
        assert main(["classify", str(biopsy_path), "--out", str(tmp_path), *more]) == 2
        assert words in capsys.readouterr().err


def test_no_patient_is_on_both_sides_of_a_fold(table, monkeypatch):
    samples, seen = read_samples(read_table(table), ClassifierOptions()), []

    class Spy:
        def __init__(self, inputs):
            self.patients = set(inputs)

        def predict(self, inputs):
            seen.append(self.patients & set(inputs))
            return np.full((len(inputs), 3), 1 / 3)

        to_bytes, names = bytes, ()

    monkeypatch.setattr(FeatureMethod, "prepare", lambda _, own: np.array([s.patient for s in own]))
    monkeypatch.setattr(FeatureMethod, "fit", lambda _, inputs, *rest: Spy(inputs))
    fit_classifier(samples, ClassifierOptions(), 0)
    assert seen == [set()] * 3


@pytest.mark.parametrize(
    ("change", "words"),
    [({"diagnosis": "membranous"}, "one class only"), ({"patient": "same"}, "has 1 patients")],
)
def test_one_class_or_one_patient_gets_an_explanation(change, words, table):
    samples = [replace(s, **change) for s in read_samples(read_table(table), ClassifierOptions())]
    with pytest.raises(InputError, match=words):
        fit_classifier(samples, ClassifierOptions(), 0)


def test_real_crops_are_learned_and_shuffled_labels_give_chance(data, tmp_path, monkeypatch):
    def prepare(method, samples, measure=FeatureMethod.prepare):
        """A glomerulus's features do not depend on its label, so they are measured once."""
        key = method.um_per_px, *((s.slide.fingerprint, s.outline) for s in samples)
        return (
            measured[key] if key in measured else measured.setdefault(key, measure(method, samples))
        )

    measured = {}
    monkeypatch.setattr(FeatureMethod, "prepare", prepare)
    with (data / "manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["image"].startswith("crops/train/SES")][
            ::2
        ]
    truth = [row["diagnosis"] for row in rows]
    figures = []
    for labels in (truth, *(np.random.default_rng(seed).permutation(truth) for seed in range(3))):
        lines = [
            f"{data / r['image']},{data / r['labels']},{r['patient']},{d}"
            for r, d in zip(rows, labels, strict=True)
        ]
        (tmp_path / "t.csv").write_text("\n".join(["image,labels,patient,diagnosis", *lines]))
        card = train_classifier(tmp_path / "t.csv", tmp_path / "c", um_per_px=1).card
        figures.append(card.validation["cross-validation"]["glomeruli"]["balanced_accuracy"])
    assert figures[0] > 0.85
    assert np.mean(figures[1:]) == pytest.approx(0.5, abs=0.1)


def test_a_network_is_stored_and_its_heat_map_marks_what_decides(monkeypatch):
    monkeypatch.setitem(network_method.ENCODERS, "network", ("resnet18.a1_in1k", 128))
    random, labels = np.random.default_rng(0), np.arange(32) % 2
    pixels = random.integers(190, 210, (32, 128, 128, 3), np.uint8)
    pixels[labels == 1, 8:56, 8:56] = random.integers(0, 255, (16, 48, 48, 3))
    method = network_method.NetworkMethod("network", 2, 200, "cpu", 1, 0)
    fitted = method.load(method.fit(pixels, labels, 0.01).to_bytes())
    assert (fitted.predict(pixels).argmax(1) == labels).all()
    heat = fitted.explain(pixels[1:2])[0].heat
    assert heat[:2, :2].mean() > 2 * heat[2:, 2:].mean()


@pytest.mark.parametrize("method", ["vgg16", "vgg19", "inception"])
def test_the_papers_networks_give_probabilities_and_heat(method):
    name, side = network_method.ENCODERS[method]
    network = network_method.GlomerulusNetwork(name, 3, pretrained=False)
    (own,) = network.explain(np.full((1, side, side, 3), 128, np.uint8))
    assert (own.probabilities.sum(), own.heat.ndim) == (pytest.approx(1), 2)


def test_a_patients_prediction_is_the_mean_of_the_four_most_confident():
    first = np.array([0.9, 0.55, 0.1, 0.8, 0.5, 0.7])
    assert patient_probabilities(np.column_stack([first, 1 - first])) == pytest.approx(
        [0.625, 0.375]
    )


def test_the_confidence_is_how_often_such_predictions_were_right():
    strengths = np.repeat([0.6, 0.99], 200)
    intercept, slope = fit_calibration(
        strengths, [n % 2 == 0 for n in range(200)] + [n % 5 > 0 for n in range(200)]
    )
    assert 1 / (1 + np.exp(-intercept - slope * strengths[[0, -1]])) == pytest.approx(
        [0.5, 0.8], abs=0.02
    )


def test_patients_are_known_by_any_usual_column_and_a_missing_diagnosis_is_no_class(table):
    rows = ["Image;Labels;Patient ID;Diagnosis"]
    rows += [f"{n}.tif;{n}.json;{'0' * n}{n // 2};{'AABBAABB'[n]}" for n in range(8)]
    table.with_name("other.csv").write_text("\n".join([*rows, "8.tif;8.json;8;N/A"]))
    card = train_classifier(table.with_name("other.csv"), table.with_name("other")).card
    assert (card.classes, card.slides_with_no_patient) == (["A", "B"], 0)
    assert card.validation["cross-validation"]["patients"]["count"] == 4


def test_the_out_of_fold_predictions_give_the_reported_precision_recall_and_f1(classifier):
    rows = pd.read_csv(classifier.with_name("c-glomeruli.csv"))
    found = json.loads(classifier.with_name("c.json").read_text())
    counts = pd.crosstab(rows.diagnosis, rows.predicted).to_numpy()
    precision, recall = counts.diagonal() / counts.sum(0), counts.diagonal() / counts.sum(1)
    ours = [(r["precision"], r["recall"], r["f1"]) for r in found["by_class"][:3]]
    expected = np.transpose([precision, recall, 2 * precision * recall / (precision + recall)])
    assert np.array(ours) == pytest.approx(expected, abs=1e-4)
    by_fold = (rows.diagnosis == rows.predicted).groupby(rows.fold).mean()
    assert found["accuracy"][0]["sd_of_folds"] == pytest.approx(by_fold.std(), abs=1e-4)
    assert rows.groupby("patient").fold.nunique().tolist() == [1] * 9
    assert (len(found["features"]), len(found["patients"])) == (10, 9)


def test_precision_recall_f1_and_folds_match_a_worked_example():
    pairs = [(0, 0, 1)] * 3 + [(0, 1, 2)] + [(1, 0, 2)] * 2 + [(1, 1, 2)] * 4
    held_out = [
        HeldOut(str(n), "", "", (0, 0), (), fold, truth, np.eye(2)[predicted])
        for n, (truth, predicted, fold) in enumerate(pairs)
    ]
    found = validation_figures(held_out, 2)["glomeruli"]
    ours = [found[name] for name in ("precision", "recall", "f1", "accuracy_by_fold")]
    expected = [[3 / 5, 4 / 5], [3 / 4, 4 / 6], [6 / 9, 8 / 11], [1, 4 / 7]]
    assert np.array(ours) == pytest.approx(np.array(expected), abs=1e-4)


def test_the_file_names_no_patient_and_no_slide(classifier):
    with zipfile.ZipFile(classifier) as archive:
        assert b".tif" not in archive.read("card.json") and b'"007"' not in archive.read(
            "card.json"
        )


def test_a_slides_flag_goes_with_its_diagnosis(classifier, table):
    layers = [*read_layers(table.with_name("0.json")), Layer("Cortex", (), ORIGIN, History())]
    prediction = classify(open_slide(table.with_name("0.tif")), layers, classifier)
    assert "little of it looks like kidney" in prediction.summary()
    assert any("kidney" in flag for flag in prediction.to_json()["flags"])


@pytest.mark.parametrize(("flagged", "patients"), [("keep", 9), ("drop", 8)])
def test_a_flagged_slide_is_counted_on_the_card_or_left_out(table, flagged, patients):
    samples = read_samples(read_table(table), options := ClassifierOptions(flagged=flagged))
    samples = [replace(s, flags=("Folded",) * (s.patient == "004")) for s in samples]
    card = fit_classifier(samples, options, 0).card
    assert card.flags == ({"Folded": 1} if flagged == "keep" else {})
    assert card.validation["cross-validation"]["patients"]["count"] == patients


def test_one_slide_under_two_patients_is_refused(table):
    samples = read_samples(read_table(table), ClassifierOptions())
    with pytest.raises(InputError, match="same slide, given for the patients '000' and 'x'"):
        fit_classifier([*samples, replace(samples[0], patient="x")], ClassifierOptions(), 0)


def test_a_row_of_an_unknown_split_is_not_trained_on(table):
    rows = "image,labels,diagnosis,split\n0.tif,0.json,A,Train\n1.tif,1.json,B,held out"
    table.with_name("split.csv").write_text(rows)
    samples = read_samples(read_table(table.with_name("split.csv")), ClassifierOptions())
    assert {sample.diagnosis for sample in samples} == {"A"}
