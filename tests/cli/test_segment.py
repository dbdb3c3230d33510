import json
import shutil

import pytest
import tifffile

from nephroloop import read_layers
from nephroloop.cli.main import main
from nephroloop.synthetic.scanner import write_slide
from tests.helpers import DEFAULT_LAYERS, dice, filled, run_python


def segment(*arguments):
    return main(["segment", *map(str, arguments)])


def scores_in(folder):
    return json.loads((folder / "scores.json").read_text())


def test_segment_writes_the_public_files(biopsy, biopsy_path, tmp_path, capsys):
    assert (
        segment(biopsy_path, "--out", tmp_path, "--region", "-1,-1,-1,-1", "--device", "cpu") == 0
    )
    folder, drawn = tmp_path / "biopsy.tif", biopsy.layer("Glomeruli")
    assert dice(read_layers(folder / "annotations.json")[0].shapes, drawn.shapes) > 0.88
    annotation, *others = json.loads((folder / "annotations.json").read_text())
    assert [other["name"] for other in others] == DEFAULT_LAYERS[1:]
    for element in annotation["elements"]:
        assert element["user"]["area_um2"] >= 1500
        assert 0 < element["user"]["confidence"] <= 1
    scores = scores_in(folder)
    assert scores["glomeruli"] == len(drawn.shapes)
    assert 20 < scores["ifta_percent"] < 40
    assert scores["status"]["ifta_percent"].startswith("provisional")
    assert (scores["banff_ci"], scores["oxford_t"]) == (None, None)
    page = (folder / "report.html").read_text()
    assert page.count("<li>") == len(drawn.shapes) + len(biopsy.layer("Arteries").shapes)
    assert "no pathologist has validated" in page
    assert "on the CPU, int8" in capsys.readouterr().err


def test_each_bad_slide_gets_one_message_and_the_others_finish(biopsy_path, tmp_path):
    (tmp_path / "zero.svs").touch()
    (tmp_path / "notes.svs").write_text("not a slide")
    (tmp_path / "cut.tif").write_bytes(biopsy_path.read_bytes()[:300_000])
    tifffile.imwrite(tmp_path / "bare.tif", filled(300, 300))
    causes = {
        "missing.svs": "does not exist",
        "zero.svs": "is empty",
        "notes.svs": "is not a slide",
        "cut.tif": "cut off",
        "bare.tif": "--um-per-px",
    }
    result = run_python(
        "-m", "nephroloop", "segment", *causes, biopsy_path, "--out", "out", cwd=tmp_path
    )
    assert result.returncode == 2
    messages = result.stderr.splitlines()[1:]
    for message, (name, cause) in zip(messages, causes.items(), strict=True):
        assert message.startswith(name)
        assert cause in message
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["biopsy.tif"]


def test_a_slide_with_no_tissue_gets_its_files_and_no_percentage(tmp_path, capsys):
    write_slide(tmp_path / "glass.tif", filled(2000, 1500, (242, 240, 243)), 0.5)
    assert segment(tmp_path / "glass.tif", "--out", tmp_path / "out") == 0
    scores = scores_in(tmp_path / "out/glass.tif")
    assert (scores["tissue_mm2"], scores["glomerulosclerosis_percent"]) == (0, None)
    assert "glass.tif: No tissue" in capsys.readouterr().out
    assert "No tissue" in (tmp_path / "out/glass.tif/report.html").read_text()


def test_a_name_is_kept_whole_and_stays_text(biopsy_path, tmp_path):
    name = "<b>a b.1.tif"
    assert segment(shutil.copy(biopsy_path, tmp_path / name), "--out", tmp_path / "out") == 0
    page = (tmp_path / "out" / name / "report.html").read_text()
    assert "&lt;b&gt;a b.1.tif" in page
    assert "<b>" not in page


def test_two_slides_of_one_name_never_share_a_folder(biopsy_path, tmp_path, capsys):
    write_slide(tmp_path / "biopsy.tif", filled(500, 500, (255, 255, 255)), 1)
    assert segment(biopsy_path, tmp_path / "biopsy.tif", "--out", tmp_path / "out") == 2
    assert "has the same name as" in capsys.readouterr().err
    assert scores_in(tmp_path / "out/biopsy.tif")["glomeruli"] > 0


def test_a_rerun_carries_forward_what_was_edited_in_the_file(biopsy_path, tmp_path):
    folder = tmp_path / "biopsy.tif"
    for _ in range(2):
        segment(biopsy_path, "--out", tmp_path)
    assert not list(folder.glob("*before*"))
    before = scores_in(folder)["glomeruli"]
    annotations = json.loads((folder / "annotations.json").read_text())
    annotations[0]["elements"].pop()
    (folder / "annotations.json").write_text(json.dumps(annotations))
    for _ in range(2):
        segment(biopsy_path, "--out", tmp_path)
    assert scores_in(folder)["glomeruli"] == before - 1
    assert len(list(folder.glob("*before*"))) == 1


def test_a_rerun_sets_aside_a_file_that_it_cannot_read(biopsy_path, tmp_path):
    (folder := tmp_path / "biopsy.tif").mkdir()
    (folder / "annotations.json").write_text("[{my notes")
    assert segment(biopsy_path, "--out", tmp_path) == 0
    assert (folder / "annotations.before-1.json").read_text() == "[{my notes"


@pytest.mark.parametrize(
    "option",
    [
        ("--um-per-px", "0"),
        ("--um-per-px", "nan"),
        ("--threads", "x"),
        ("--layers", "nerves"),
        ("--region", "1,2,3"),
    ],
)
def test_a_bad_option_is_one_message_that_names_it(option, biopsy_path, tmp_path, capsys):
    assert segment(biopsy_path, "--out", tmp_path, *option) == 2
    assert option[0] in capsys.readouterr().err.splitlines()[-1]


def test_the_demo_says_that_it_is_synthetic_and_finds_what_it_drew(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    layers = read_layers(tmp_path / "slides/synthetic-biopsy.json")
    drawn = next(layer for layer in layers if layer.name == "Glomeruli")
    assert "synthetic PAS biopsy, not real tissue" in (printed := capsys.readouterr().out)
    assert printed.split()[-1] == (tmp_path / "synthetic-biopsy.tif/report.html").as_uri()
    assert scores_in(tmp_path / "synthetic-biopsy.tif")["glomeruli"] == len(drawn.shapes)
