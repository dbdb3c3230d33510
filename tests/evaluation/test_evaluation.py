import shutil

from nephroloop import evaluate


def test_the_starter_holds_its_accuracy_on_a_real_section(data, tmp_path):
    section = data / "sections/test/0486052bb"
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(f"image,labels,classes\n{section}.tif,{section}.geojson,glomerulus\n")
    pooled = evaluate(manifest)["layers"]["Glomeruli"]["pooled"]
    assert pooled["classes"]["glomerulus"]["dice"] > 0.88
    assert pooled["classes"]["glomerulus"]["object_f1"] > 0.88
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
