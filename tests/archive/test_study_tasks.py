"""TrainClassifier, Classify, Agree and Outcome."""

import json
from dataclasses import replace

from demo import demo_folder, load_slide
from nephroloop import read_layers
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.tables.writing import to_csv
from tests.archive.jobs import attached, metadata, user_with_access
from tests.study.patients import draw_patient


def test_a_classifier_is_trained_from_metadata_or_a_table_and_then_used(
    archive, jobs, folder, tmp_path
):
    items, diagnoses = [], ["membranous", "minimal change"] * 2 + ["membranous"]
    for seed, diagnosis in enumerate(diagnoses):
        path = draw_patient(tmp_path / f"{seed}.tif", seed, diagnosis)
        items.append(item := load_slide(archive, folder, path))
        archive.post(
            f"annotation/item/{item['_id']}", json=to_dsa(read_layers(path.with_suffix(".json")))
        )
        archive.addMetadataToItem(
            item["_id"], {"Diagnosis": diagnosis} if seed < 4 else {"patient": "x"}
        )
    assert "run TrainClassifier" in jobs.run("Classify", items[4])["text"]
    assert "4.tif has no diagnosis" in jobs.succeed("TrainClassifier", items[0])
    jobs.succeed("Classify", items[4])
    assert metadata(archive, items[4])["nephroloop_diagnosis"]["diagnosis"] == "membranous"
    rows = [{"Slide": n, "Group": diagnosis[:3]} for n, diagnosis in enumerate(diagnoses[:4])]
    table = archive.replace_file(folder["_id"], "groups.csv", to_csv(rows))
    jobs.succeed("TrainClassifier", items[0], table=table["_id"], label="group")
    assert "4.tif: mem." in jobs.succeed("Classify", items[4])


def test_agree_compares_each_persons_annotations_and_outcome_stays_with_its_table(
    stack, archive, jobs, folder, tmp_path
):
    second = user_with_access(stack, archive, folder, "second", level=1)
    archive.addMetadataToFolder(folder["_id"], {"stain": "PAS"})
    items = []
    for seed in range(5):
        biopsy = draw_biopsy(
            seed, cores=1, length_um=2000, scar_share=0.02 + 0.2 * seed, um_per_px=2
        )
        items.append(item := load_slide(archive, folder, biopsy.save(tmp_path / f"{seed}.tif")))
        items[-1]["scar"] = biopsy.layer("IFTA")
    jobs.succeed("Segment", items[0], more_items=",".join(item["_id"] for item in items))
    for item in items:
        for client, margin in ((archive, 0), (second, 10)):
            shapes = tuple(
                replace(s, geometry=s.geometry.buffer(margin)) for s in item["scar"].shapes
            )
            client.post(
                f"annotation/item/{item['_id']}",
                json=to_dsa([replace(item["scar"], shapes=shapes)]),
            )
    assert "5 cases, 3 raters. ICC(2,1) is 0.9" in jobs.succeed("Agree", items[0])

    assert '"Clinical table" is empty' in jobs.run("Outcome", items[0])["text"]
    rows = [{"slide": seed, "eGFR": 90 - 15 * seed} for seed in range(5)]
    table = archive.replace_file(demo_folder(archive, "Clinic")["_id"], "c.csv", to_csv(rows))
    assert "provisional in 5 of 5" in jobs.succeed("Outcome", items[0], clinical=table["_id"])
    found = json.loads(
        attached(archive, {"_id": table["itemId"]}, f"{folder['name']} outcome.json")
    )
    assert "cases" not in found
    assert found["linear"][0]["r2"] > 0.8


def test_outcome_uses_a_correction_that_was_saved_after_the_scores(archive, jobs, lab):
    def glomeruli():
        jobs.succeed("Outcome", lab.item, clinical=table["_id"], scores="glomeruli")
        found = json.loads(attached(archive, {"_id": table["itemId"]}, "outcome.json"))
        return found["cases"][0]["glomeruli"]

    table = archive.replace_file(lab.folder["_id"], "one.csv", to_csv([{"patient": 0, "eGFR": 50}]))
    before = glomeruli()
    lab.delete_one()
    assert glomeruli() == before - 1
