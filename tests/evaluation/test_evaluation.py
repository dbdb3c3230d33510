import shutil
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import pandas
import pytest

from nephroloop import InputError, evaluate, load_model, read_layers, write_layers
from nephroloop.cli.main import main
from nephroloop.datasets.labelled_slides import find_labelled_slides
from nephroloop.models.model import new_model
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.tables.writing import to_csv


def test_the_starter_holds_its_accuracy_on_a_real_section(data, tmp_path):
    section = data / "sections/test/0486052bb"
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(f"image,labels,classes\n{section}.tif,{section}.geojson,glomerulus\n")
    pooled = evaluate(manifest)["layers"]["Glomeruli"]["pooled"]
    assert pooled["classes"]["glomerulus"]["dice"] > 0.90
    assert pooled["classes"]["glomerulus"]["object_f1"] > 0.90
    # A healthy donor's section: almost nothing on it may be called sclerotic.
    _, labelled, _, unlabelled = pooled["confusion_um2"]["matrix"]
    assert labelled[2] + unlabelled[2] < 0.05 * sum(labelled)


def test_a_bad_slide_is_listed_and_the_others_are_scored(biopsy_path, tmp_path):
    for name in ("good", "empty"):
        shutil.copy(biopsy_path.with_suffix(".json"), tmp_path / f"{name}.json")
    shutil.copy(biopsy_path, tmp_path / "good.tif")
    (tmp_path / "empty.tif").touch()
    evaluation = evaluate(tmp_path)
    (failure,) = evaluation["failed"]
    (result,) = evaluation["layers"]["Glomeruli"]["slides"]
    assert "empty.tif is empty" in failure
    assert (result["slide"], result["classes"]["any"]["object_f1"]) == ("good.tif", 1)


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """Four patients. The first has two slides, and the last is for testing."""
    folder, rows = tmp_path_factory.mktemp("labelled"), []
    for seed, patient in enumerate(("007", "7", "b", "c", "d")):
        biopsy = draw_biopsy(seed, cores=1, length_um=900, scar_share=0, um_per_px=3)
        replace(biopsy, layers=[biopsy.layer("Glomeruli")]).save(folder / f"{seed}.tif")
        site = ("<b>Oslo", "<B>OSLO ", "=Lund", "=Lund", "")[seed]
        row = {"image": f"{seed}.tif", "labels": f"{seed}.json", "patient": patient, "Site": site}
        rows.append(row | {"split": "test" if patient == "d" else "train"})
    (folder / "slides.csv").write_bytes(to_csv(rows))
    return folder / "slides.csv"


@pytest.fixture
def trainings(monkeypatch):
    """The slides that each fold was given. Each "learns" a class of its own, in no time."""
    given = []

    def train(source, out, *, parent, **_):
        given.append({example.image.name for example in find_labelled_slides(source)})
        layer = parent.layer("Glomeruli")
        card = replace(layer.card, classes=("glomerulus", f"glomerulus > kind {len(given)}"))
        new_model("fold", [replace(layer, card=card)], None).save(out)
        return SimpleNamespace(passed=True, message="It passed.")

    monkeypatch.setattr("nephroloop.training.trainer.train", train)
    return given


def test_no_fold_trains_on_a_patient_that_it_scores_or_on_a_test_slide(manifest, trainings):
    slides = evaluate(manifest, folds=3).to_dataframe("slides").query("model == 'cross-validated'")
    fold_of = dict(zip(slides.slide, slides.fold, strict=True))
    assert len(fold_of) == 5
    assert fold_of["0.tif"] == fold_of["1.tif"]
    for fold, trained_on in enumerate(trainings, 1):
        assert trained_on == {name for name, own in fold_of.items() if own != fold} - {"4.tif"}


def test_finished_folds_are_trained_again_only_if_their_recipe_changed(
    manifest, trainings, tmp_path, monkeypatch
):
    monkeypatch.setattr("nephroloop.report.evaluation.Evaluation.save", lambda *_: None)
    counts = []
    for minutes in (1, 1, 2):
        evaluate(manifest, tmp_path, folds=2, minutes=minutes)
        counts.append(len(trainings))
    assert counts == [2, 2, 4]


def test_another_slide_of_a_patient_that_the_model_learned_from_is_no_test(manifest):
    layer = load_model().layer("Glomeruli")
    card = replace(layer.card, training=replace(layer.card.training, training_patients=("07",)))
    result = evaluate(
        manifest, split="train", model=new_model("lab", [replace(layer, card=card)], None)
    )
    assert [s["trained_on"] for s in result["layers"]["Glomeruli"]["slides"]] == [1, 1, 0, 0]
    assert result["summary"][0]["slides"] == 2
    assert any("0.tif, 1.tif" in note for note in result["notes"])


def test_the_command_sets_models_and_groups_side_by_side_on_one_page(manifest, tmp_path):
    new_model("lab", [load_model().layer("Glomeruli")], None).save(lab := tmp_path / "lab.nlmodel")
    models = "--model", lab, "--model", "starter"
    words = "evaluate", manifest, *models, "--split", "train", "--by", "site", "--out", tmp_path
    assert main(list(map(str, words))) == 0
    summary = pandas.read_csv(tmp_path / "evaluation-tables/summary.csv")
    assert list(summary.model.unique()) == ["lab", "starter"]
    assert list(summary.group.dropna().unique()) == ["<b>Oslo", "'=Lund"]
    page, figures = (tmp_path / "evaluation.html").read_text(), tmp_path / "evaluation-figures"
    assert "<b>" not in page
    assert load_model(lab).card.id in page.partition("<h2>Methods</h2>")[2]
    kinds = {path.stem.partition("-")[2] for path in figures.glob("*.svg")}
    assert kinds >= {"estimates", "confusion", "scatter", "overlays"}
    for path in figures.glob("*.svg"):
        assert ElementTree.parse(path).getroot().tag.endswith("svg")
        assert len(pandas.read_csv(path.with_suffix(".csv")))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "scanner"}, "no column 'scanner'"),
        ({"metrics": "auc"}, "Choose from dice"),
        ({"preset": "hara"}, "Give --folds too"),
        ({"folds": 2, "layers": "all"}, "one layer"),
    ],
)
def test_bad_options_are_refused_before_any_work(manifest, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(manifest, progress=lambda *_: pytest.fail("Work began."), **options)


def test_a_label_finer_than_the_models_classes_counts_as_its_parent(manifest, tmp_path):
    shutil.copy(manifest.with_name("0.tif"), tmp_path)
    (layer,) = read_layers(manifest.with_name("0.json"))
    finer = [replace(s, group="segmentally sclerotic glomerulus") for s in layer.of("glomerulus")]
    write_layers(tmp_path / "0.json", replace(layer, shapes=tuple(finer)))
    pooled = evaluate(tmp_path)["layers"]["Glomeruli"]["pooled"]["classes"]
    assert pooled["glomerulus"]["objects_matched"] == len(finer) > 0
