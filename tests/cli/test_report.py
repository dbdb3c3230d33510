import csv
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tifffile

from nephroloop import read_layers, write_layers
from nephroloop.annotations.layer import union_of
from nephroloop.cli.main import main
from nephroloop.synthetic.scanner import write_slide
from tests.helpers import DEFAULT_LAYERS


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
    assert not re.search(r'(src|href)="(?!data:|#)', page)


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


def test_a_report_of_one_layer_keeps_the_work_on_others(biopsy, biopsy_path, tmp_path):
    for name in ("Glomeruli", "IFTA"):
        (labels,) = write_layers(tmp_path / f"{name}.geojson", [biopsy.layer(name)])
        assert run("report", biopsy_path, labels, "--out", tmp_path) == 0
    layers = read_layers(tmp_path / "biopsy.tif/annotations.json")
    assert {layer.name for layer in layers} == {"Glomeruli", "IFTA"}


def test_a_given_scale_is_remembered_for_that_slide_alone(biopsy, biopsy_path, tmp_path):
    slide, out = shutil.copy(biopsy_path, tmp_path / "a.tif"), tmp_path / "out"
    run("segment", slide, "--um-per-px", "1.1", "--layers", "Cortex", "--out", out)
    run("report", slide, out / "a.tif/annotations.json", "--out", out)
    assert scores_in(out / "a.tif")["um_per_px"] == 1.1
    write_slide(slide, biopsy.pixels[::-1], 1)
    run("segment", slide, "--layers", "Cortex", "--out", out)
    assert scores_in(out / "a.tif")["um_per_px"] == 1


def test_corrections_never_pass_to_another_slide_of_that_name_and_size(
    biopsy, biopsy_path, tmp_path, capsys
):
    run("report", biopsy_path, biopsy_path.with_suffix(".json"), "--out", out := tmp_path / "out")
    write_slide(other := tmp_path / "biopsy.tif", biopsy.pixels[::-1], 1)
    assert run("segment", other, "--out", out) == 2
    assert "corrections to another slide" in capsys.readouterr().err


def test_our_own_annotations_that_are_cut_off_stop_a_rerun(biopsy_path, tmp_path, capsys):
    run("report", biopsy_path, biopsy_path.with_suffix(".json"), "--out", tmp_path)
    stored = tmp_path / "biopsy.tif/annotations.json"
    stored.write_bytes(cut := stored.read_bytes()[:-9])
    assert run("segment", biopsy_path, "--out", tmp_path) == 2
    assert "annotations.json cannot be read" in capsys.readouterr().err
    assert stored.read_bytes() == cut


@pytest.mark.parametrize("kind", ["label", "macro"])
def test_a_label_or_macro_image_never_gets_into_a_report(kind, biopsy, biopsy_path, tmp_path):
    """Even one that is tiled, and has the very size of a level."""
    tiled, pages = {"tile": (240, 240), "compression": "jpeg", "metadata": None}, []
    for name in ("with", "without"):
        (slide := tmp_path / name / "a.svs").parent.mkdir()
        with tifffile.TiffWriter(slide) as tiff:
            tiff.write(biopsy.pixels, description="Aperio Image Library|MPP = 1.0", **tiled)
            if name == "with":
                picture = np.full_like(biopsy.pixels[3::4, 3::4], (0, 200, 0))
                tiff.write(picture, description=f"Aperio\n{kind} 9x9", subfiletype=1, **tiled)
        assert run("report", slide, biopsy_path.with_suffix(".json"), "--out", slide.parent) == 0
        pages.append(re.findall('"data:.*?"', next(slide.parent.glob("*/report.html")).read_text()))
    assert pages[0] == pages[1] != []


@pytest.mark.parametrize("command", ["segment", "report", "measure", "convert", "evaluate"])
def test_a_terminal_is_shown_progress(command, biopsy_path, tmp_path, capsys, monkeypatch):
    labels, out = biopsy_path.with_suffix(".json"), ("--out", tmp_path)
    arguments = {
        "segment": (biopsy_path, *out),
        "convert": (labels, tmp_path / "a.xml"),
        "evaluate": (biopsy_path.parent, "--layers", "Cortex"),
    }
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert run(command, *arguments.get(command, (biopsy_path, labels, *out))) == 0
    assert re.search(r"\r\033\[K +\d+% \w+", capsys.readouterr().err)


def test_a_report_of_one_layer_keeps_the_models_other_layers(biopsy, biopsy_path, tmp_path):
    run("segment", biopsy_path, "--out", tmp_path)
    (labels,) = write_layers(tmp_path / "own.geojson", [biopsy.layer("Glomeruli")])
    assert run("report", biopsy_path, labels, "--out", tmp_path) == 0
    assert scores_in(tmp_path / "biopsy.tif")["review"].keys() == set(DEFAULT_LAYERS)


@pytest.mark.parametrize("command", ["report", "measure"])
def test_another_slides_annotations_are_refused(command, biopsy, biopsy_path, tmp_path, capsys):
    run("report", biopsy_path, biopsy_path.with_suffix(".json"), "--out", tmp_path)
    labels = shutil.copy(tmp_path / "biopsy.tif/annotations.json", tmp_path / "mailed.json")
    write_slide(other := tmp_path / "other.tif", biopsy.pixels[::-1], 1)
    assert run(command, other, labels, "--out", tmp_path / "out") == 2
    assert "outlines of another slide" in capsys.readouterr().err


def test_commands_that_run_at_once_keep_each_others_layers(biopsy, biopsy_path, tmp_path):
    (labels,) = write_layers(tmp_path / "own.geojson", [biopsy.layer("IFTA")])
    commands = [("segment", biopsy_path, "--layers", name) for name in ("Glomeruli", "Cortex")]
    running = [
        subprocess.Popen([sys.executable, "-m", "nephroloop", *command, "--out", tmp_path])
        for command in (*commands, ("report", biopsy_path, labels))
    ]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert scores_in(tmp_path / "biopsy.tif")["review"].keys() == {"Glomeruli", "Cortex", "IFTA"}


def test_of_several_slides_only_those_with_no_pixel_size_take_the_given_one(biopsy_path, tmp_path):
    tifffile.imwrite(bare := tmp_path / "bare.tif", np.full((600, 600, 3), 250, np.uint8))
    options = "--um-per-px", "2", "--layers", "Cortex", "--out", tmp_path / "out"
    assert run("segment", biopsy_path, bare, *options) == 0
    scales = [scores_in(tmp_path / "out" / p.name)["um_per_px"] for p in (biopsy_path, bare)]
    assert scales == [1, 2]
