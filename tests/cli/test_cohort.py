"""`segment` and `measure`, on a folder or a manifest."""

import csv
import json
import re
import shutil
from statistics import median
from urllib.parse import unquote

import pytest
import tifffile

import nephroloop
from nephroloop.cli.main import main
from nephroloop.datasets.cohort import find_slides
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.scanner import write_slide
from nephroloop.workflows import results_index
from tests.helpers import filled, run_python

LAYERS = "--layers", "Glomeruli"
MANIFEST = """image;Patient;Biopsy;Stain;site;eGFR
slides/0.tif;007;<b>1;Jones;=North;61,5
slides/1.tif;007;<b>1;PAS;=North;61,5
slides/2.tif;8;B2;PAS;South;40
slides/gone.tif;8;B2;Masson;South;40
"""


def run(*arguments):
    return main(list(map(str, arguments)))


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def changed_since(out):
    """A function that names the slides whose outlines were written since this call."""

    def times():
        return {p.parent.name: p.stat().st_mtime_ns for p in out.rglob("annotations.json")}

    before = times()
    return lambda: {name for name, time in times().items() if time != before.get(name)}


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for seed in range(3):
        draw_biopsy(seed, cores=1, length_um=1300, um_per_px=2).save(folder / f"slides/{seed}.tif")
    (folder / "manifest.csv").write_text(MANIFEST)
    assert run("segment", folder / "manifest.csv", "--out", folder / "out", *LAYERS) == 2
    return folder


@pytest.fixture
def study(pristine, tmp_path, monkeypatch):
    """The current folder, with the manifest segmented into out/."""
    monkeypatch.chdir(shutil.copytree(pristine, tmp_path / "study"))
    return tmp_path / "study"


def again(*options, command="segment"):
    return run(command, "manifest.csv", "--out", "out", *LAYERS * (command == "segment"), *options)


def test_every_slide_has_a_row_with_its_scale_stain_and_her_own_columns(pristine):
    first, _, _, gone = rows = rows_of(pristine / "out/cohort.csv")
    assert [row["result"] for row in rows] == ["done", "done", "done", "failed"]
    names = "patient", "stain", "stain_name", "stain_source", "um_per_px", "site", "eGFR"
    assert [first[n] for n in names] == [
        "007",
        "silver",
        "Jones",
        "given",
        "2.0",
        "'=North",
        "61.5",
    ]
    assert "Inadequate" in first["flags"]
    assert (gone["stain"], "does not exist" in gone["reason"]) == ("trichrome", True)


def test_a_case_has_its_figures_from_pas_and_names_a_slide_that_is_missing(pristine):
    slides, (first, second) = (rows_of(pristine / f"out/{n}.csv") for n in ("cohort", "cases"))
    assert (first["glomeruli"], first["glomeruli_stain"]) == (slides[1]["glomeruli"], "PAS")
    assert (first["slides"], first["eGFR"]) == ("1.tif; 0.tif", "61.5")
    assert "gone.tif: failed" in second["flags"]


def test_the_pages_link_to_each_case_and_slide_and_her_text_stays_text(pristine):
    def links(page):
        return [page.parent / unquote(own) for own in re.findall('href="(.*?)"', page.read_text())]

    first, _ = links(pristine / "out/cohort.html")
    assert [(link.parent.name, link.exists()) for link in links(first)] == [
        ("1.tif", True),
        ("0.tif", True),
    ]
    page = first.read_text()
    assert (page.count("<img"), "Biopsy &lt;b&gt;1, patient 007" in page) == (2, True)


def test_outcome_takes_the_figures_that_the_cases_have(pristine, tmp_path):
    (clinical := tmp_path / "clinical.csv").write_text("biopsy,eGFR\n<b>1,50\nB2,60\n")
    found = nephroloop.outcome(pristine / "out/cohort.csv", clinical, scores=["glomeruli"])
    ours = [int(row["glomeruli"]) for row in rows_of(pristine / "out/cases.csv")]
    assert [case["glomeruli"] for case in found.figures["cases"]] == ours


def test_a_second_run_does_nothing_again_and_writes_the_same_rows(study, capsys):
    changed, done = changed_since(study / "out"), rows_of(study / "out/cohort.csv")[:3]
    again()
    assert (changed(), rows_of(study / "out/cohort.csv")[:3]) == (set(), done)
    assert "1 are still to do" in capsys.readouterr().err


def test_after_ctrl_c_the_table_says_what_is_left_and_the_next_run_does_only_that(study):
    def interrupt(share, message):
        if message.startswith("1 of 3 slides, about"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nephroloop.segment_cohort("slides", "new", progress=interrupt, layers=["Glomeruli"])
    assert [r["result"] for r in rows_of(study / "new/cohort.csv")] == ["done", *["not run"] * 2]
    changed = changed_since(study / "new")
    assert run("segment", "slides", "--out", "new", *LAYERS) == 0
    assert changed() == {"1.tif", "2.tif"}


def test_an_edit_or_another_stain_is_scored_without_segmenting_again(study):
    before = rows_of(study / "out/cohort.csv")
    annotations = json.loads((path := study / "out/1.tif/annotations.json").read_text())
    annotations[0]["elements"].pop()
    path.write_text(json.dumps(annotations))
    (study / "manifest.csv").write_text(MANIFEST.replace("Jones", "H & E"))
    changed = changed_since(study / "out")
    again()
    after = rows_of(study / "out/cohort.csv")
    assert (after[0]["stain"], changed()) == ("H&E", set())
    assert int(after[1]["glomeruli"]) == int(before[1]["glomeruli"]) - 1


def test_a_review_of_one_slide_gives_the_case_its_figure(study):
    run("report", "slides/0.tif", "out/0.tif/annotations.json", "--reviewed", "all", "--out", "out")
    again()
    case = rows_of(study / "out/cases.csv")[0]
    assert (case["glomeruli_stain"], case["glomeruli_status"]) == ("silver", "")


def test_a_slide_with_imported_outlines_is_not_segmented_at_every_run(study):
    run("report", "slides/0.tif", "slides/0.json", "--out", "out")
    changed = changed_since(study / "out")
    again()
    assert changed() == set()


def test_a_corrected_scale_is_segmented_although_measure_has_scored_it_since(study):
    again("--um-per-px", "2.2", command="measure")
    changed = changed_since(study / "out")
    again()
    assert changed() == {"0.tif", "1.tif", "2.tif"}


def test_a_new_class_map_is_applied_to_the_slides_that_are_done(study):
    before = int(rows_of(study / "out/cohort.csv")[1]["glomeruli"])
    annotations = json.loads((path := study / "out/1.tif/annotations.json").read_text())
    annotations[0]["elements"][0]["group"] = "ball"
    path.write_text(json.dumps(annotations))
    counts = []
    for line in ("ball = other", "ball = glomerulus"):
        (study / "nephroloop-classes.txt").write_text(line)
        again()
        counts.append(int(rows_of(study / "out/cohort.csv")[1]["glomeruli"]))
    assert counts == [before - 1, before]


@pytest.mark.parametrize("options", [("--layers", "Cortex"), ("--um-per-px", "2.2")])
def test_another_layer_or_scale_is_segmented(options, study):
    changed = changed_since(study / "out")
    again(*options)
    assert changed() == {"0.tif", "1.tif", "2.tif"}


def test_a_renamed_case_leaves_no_page_behind_and_her_own_page_stays(study):
    (study / "out/cases/notes.html").write_text("mine")
    (study / "manifest.csv").write_text(MANIFEST.replace("B2", "../B3"))
    again()
    names = sorted(path.name for path in (study / "out/cases").iterdir())
    assert names == ["B3.html", "b-1.html", "notes.html"]


def test_her_own_table_in_the_output_folder_is_never_lost(study, capsys):
    shutil.copy("manifest.csv", "out/cases.csv")
    assert run("segment", "out/cases.csv", "--out", "out") == 2
    assert "would be replaced" in capsys.readouterr().err
    again()
    assert (study / "out/cases.before-1.csv").read_text() == MANIFEST


def test_a_folder_goes_on_past_bad_slides_and_keeps_namesakes_apart(study):
    for seed, name in enumerate("ab"):
        (study / "scans" / name).mkdir(parents=True)
        shutil.copy(f"slides/{seed}.tif", f"scans/{name}/PAS.tif")
    (study / "scans/cut.svs").write_text("not a slide")
    tifffile.imwrite("scans/bare.tif", filled(300, 300, (250, 250, 250)))
    command = "segment", "scans", "--out", "scans", "--um-per-px", "1", *LAYERS
    assert run(*command) == 2
    labels = "scans/b/PAS.tif.results/annotations.json"
    assert run("report", "scans/b/PAS.tif", labels, "--reviewed", "all", "--out", "scans") == 0
    run(*command)
    names = "folder", "slide", "result", "um_per_px"
    rows = rows_of(study / "scans/cohort.csv")
    assert [[row[name] for name in names] for row in rows] == [
        ["scans", "bare.tif", "no tissue", "1.0"],
        ["scans", "cut.svs", "failed", ""],
        ["scans/a", "PAS.tif", "done", "2.0"],
        ["scans/b", "PAS.tif", "done", "2.0"],
    ]
    assert [bool(row["glomeruli_status"]) for row in rows[2:]] == [True, False]


def test_a_slide_that_kills_the_command_twice_is_passed_over(study):
    """As a native reader may, on a damaged file."""
    dying = (
        "import os, nephroloop\n"
        "die = lambda _, message: 'tissue' in message and os._exit(9)\n"
        "nephroloop.segment_cohort('slides', 'new', layers=['Glomeruli'], progress=die)"
    )
    assert [run_python("-c", dying).returncode for _ in range(2)] == [9, 9]
    cohort = nephroloop.segment_cohort("slides", "new", layers=["Glomeruli"])
    assert [row["result"] for row in cohort.rows] == ["failed", "done", "done"]
    assert "ended this command twice" in cohort.rows[0]["reason"]


def test_her_numbers_lose_their_marks_and_her_ids_keep_their_zeros(tmp_path):
    (tmp_path / "m.csv").write_text("image;volume;block;n\na.tif;1.234,25;007;3\nb.tif;0,5;12;NA\n")
    assert [file.metadata for file in find_slides([tmp_path / "m.csv"], tmp_path)] == [
        {"volume": 1234.25, "block": "007", "n": 3},
        {"volume": 0.5, "block": "12", "n": "NA"},
    ]


def test_a_folder_of_dicom_files_is_one_slide_and_results_are_none(tmp_path):
    for name in ("x/1.dcm", "x/2.dcm", "r/scores.json", "r/thumbnail.jpg", "out/a.png", ".b.tif"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [file.path.name for file in find_slides([tmp_path], tmp_path / "out")] == ["x"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("image,biopsy\na.tif,1\na.tif,2\n", "lists a.tif in rows 2 and 3"),
        ("image,specimen\na.tif,donor\nb.tif,kidney\n", "row 3, column 'specimen', is 'kidney'"),
        ("image,um_per_px\na.tif,40\n", "is no pixel size"),
        ("file,biopsy\na.tif,1\n", "has no column 'image'"),
    ],
)
def test_a_doubtful_manifest_is_refused_before_any_work(text, words, tmp_path, capsys):
    (tmp_path / "m.csv").write_text(text)
    assert run("segment", tmp_path / "m.csv", "--out", tmp_path / "out") == 2
    assert (words in capsys.readouterr().err, (tmp_path / "out").exists()) == (True, False)


def test_a_new_slide_reads_no_other_slides_scores_and_a_renamed_one_is_still_known(
    study, monkeypatch
):
    read, scores_in = [], results_index.scores_in
    monkeypatch.setattr(results_index, "scores_in", lambda f: read.append(f.name) or scores_in(f))
    write_slide(study / "new.tif", filled(300, 300), 2)
    run("segment", "new.tif", "--out", "out", *LAYERS)
    run("segment", shutil.copy("slides/0.tif", "renamed.tif"), "--out", "out", *LAYERS)
    assert read == ["0.tif"]
    assert json.loads((study / "out/renamed.tif/scores.json").read_text())["stain"] == "silver"


def test_measure_pools_every_object_and_takes_a_cases_medians_from_pas(study):
    assert again(command="measure") == 2
    own = {n: rows_of(study / f"out/{n}.tif/objects.csv") for n in range(3)}
    pooled = rows_of(study / "out/objects.csv")
    expected = [*own[1], *own[0], *own[2]]
    assert all(row.items() <= ours.items() for row, ours in zip(expected, pooled, strict=True))
    assert [pooled[0][name] for name in ("biopsy", "stain", "site")] == ["<b>1", "PAS", "'=North"]
    first = rows_of(study / "out/medians.csv")[0]
    assert [first[name] for name in ("class", "stain", "status")] == ["all", "PAS", "provisional"]
    areas = [float(row["area_um2"]) for row in own[1]]
    assert (int(first["n"]), float(first["area_um2"])) == pytest.approx((len(areas), median(areas)))


def test_measure_again_does_only_the_slide_that_was_edited(study, capsys):
    before = nephroloop.measure_cohort("manifest.csv", "out").objects
    annotations = json.loads((path := study / "out/2.tif/annotations.json").read_text())
    annotations[0]["elements"].pop()
    path.write_text(json.dumps(annotations))
    again(command="measure")
    assert re.findall(r"(\S+): \d+ object", capsys.readouterr().err) == ["2.tif"]
    assert len(rows_of(study / "out/objects.csv")) == before - 1
