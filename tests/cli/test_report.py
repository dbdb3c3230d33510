import csv
import json
import re
import shutil

import pytest

from nephroloop.annotations.layer import union_of
from nephroloop.cli.main import main


def run(*arguments):
    return main(list(map(str, arguments)))


def scores_in(folder):
    return json.loads((folder / "scores.json").read_text())


@pytest.mark.parametrize("suffix", [".json", ".geojson", ".xml"])
def test_labels_of_any_format_give_the_true_scores(suffix, biopsy, biopsy_path, tmp_path):
    assert run("convert", biopsy_path.with_suffix(".json"), labels := tmp_path / f"a{suffix}") == 0
    assert run("report", biopsy_path, labels, "--out", tmp_path, "--specimen", "Transplant") == 0
    scores = scores_in(tmp_path / "biopsy.tif")
    scar, cortex = (
        union_of(biopsy.layer("IFTA").shapes),
        union_of(biopsy.layer("Cortex").of("cortex")),
    )
    assert scores["ifta_percent"] == pytest.approx(100 * scar.area / cortex.area, abs=0.3)
    page = (tmp_path / "biopsy.tif/report.html").read_text()
    assert f"ci{scores['banff_ci']}<" in page
    assert "Oxford" not in page
    assert "provisional" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_a_proposal_is_graded_once_it_is_marked_reviewed_and_stays_so(biopsy_path, tmp_path):
    folder = tmp_path / "biopsy.tif"
    run("segment", biopsy_path, "--out", tmp_path, "--levels", "1;2")
    report = "report", biopsy_path, folder / "annotations.json", "--out", tmp_path
    assert run(*report) == 0
    assert scores_in(folder)["banff_ci"] is None
    assert run(*report, "--reviewed", "all") == 0
    run("segment", biopsy_path, "--out", tmp_path)
    assert scores_in(folder)["banff_ci"] in (1, 2)
    assert (scores_in(folder)["levels"], scores_in(folder)["levels_given"]) == (2, True)


def test_other_labels_never_replace_a_persons_work_unkept(biopsy_path, tmp_path):
    run("segment", biopsy_path, "--out", tmp_path)
    stored = tmp_path / "biopsy.tif/annotations.json"
    run("report", biopsy_path, stored, "--out", tmp_path, "--reviewed", "IFTA")
    reviewed = stored.read_bytes()
    run("report", biopsy_path, biopsy_path.with_suffix(".json"), "--out", tmp_path)
    assert stored.with_name("annotations.before-1.json").read_bytes() == reviewed


def test_a_name_like_a_formula_stays_text(biopsy_path, tmp_path):
    slide = shutil.copy(biopsy_path, tmp_path / "=1+1.tif")
    assert run("report", slide, biopsy_path.with_suffix(".json"), "--out", tmp_path / "out") == 0
    with (tmp_path / "out/=1+1.tif/scores.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert row["slide"] == "'=1+1.tif"
    assert float(row["ifta_percent"]) > 0
