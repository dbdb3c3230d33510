"""Every example in the docs, in the pages' order, with sockets watched."""

import shutil
import subprocess

import tifffile

from nephroloop import write_layers
from nephroloop.cli.main import COMMANDS
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.tables.writing import to_csv, to_xlsx
from tests.archive.jobs import use_key
from tests.docs import ROOT, examples, lines_of
from tests.study.patients import draw_patient
from tests.watched import command, run_watched


def hurried(words):
    """Seconds of training, and a small encoder that needs no download."""
    preset = ["--encoder", "resnet10t"] * ("--preset" in words)
    return words + ["--minutes", "0.05", *preset] * (words[0] == "train")


def write_what_the_docs_name(folder):
    for seed in range(3):
        biopsy = draw_biopsy(seed, cores=1, length_um=900, scar_share=seed / 5 + 0.1, um_per_px=1)
        biopsy.save(folder / f"slides/{seed}.tif")
        for rater in "AB":
            write_layers(folder / f"slides/{rater}/{seed}.geojson", biopsy.layers)
    for name in ("labelled", "other-slides"):
        labels = [biopsy.layer("Glomeruli"), biopsy.layer("IFTA")]
        write_layers(folder / name / "a.geojson", labels)
        shutil.copy(folder / "slides/2.tif", folder / name / "a.tif")
    shutil.copy(folder / "slides/2.tif", folder / "biopsy.tif")
    aperio = {"description": "Aperio Image Library|MPP = 1.0", "metadata": None}
    tifffile.imwrite(folder / "biopsy.svs", biopsy.pixels, tile=(240, 240), compression=7, **aperio)
    write_layers(folder / "old.xml", biopsy.layers)
    cases = []
    for seed, diagnosis in enumerate(["membranous", "minimal change"] * 2):
        image = draw_patient(folder / f"cases/{seed}.tif", seed, diagnosis)
        labels = image.with_suffix(".json")
        cases.append({"image": image, "labels": labels, "patient": seed, "diagnosis": diagnosis})
    patients, years = range(4), (2020, 2021)
    clinical = [{"patient": n, "eGFR": 90 - 9 * n, "biopsy date": "2020-01-15"} for n in patients]
    visits = [
        {"patient": n, "date": f"{y}-01-15", "eGFR": 70 - y % 2 * n}
        for n in patients
        for y in years
    ]
    for name, content in {
        "cases.csv": to_csv(cases),
        "ratings.csv": to_csv([{"case": n, "A": 9 * n, "B": n**3} for n in patients]),
        "clinical.xlsx": to_xlsx(clinical),
        "egfr.csv": to_csv(visits),
    }.items():
        (folder / name).write_bytes(content)


def test_the_examples_run_cover_every_command_and_contact_only_the_archive(
    stack, archive, lab, tmp_path, monkeypatch
):
    write_what_the_docs_name(tmp_path)
    use_key(monkeypatch, stack, archive)
    archive.put(f"folder/{lab.folder['_id']}", {"name": "Documented"})
    archive.put(f"item/{lab.item['_id']}", {"name": "biopsy.svs"})
    script, commands = "", set()
    for language, code in examples():
        code = code.replace("/Kidney/Biopsies", "/Kidney/Documented")  # Other tests use that one.
        if language == "python":
            script += f"exec({code!r}, {{}})\n"
        for program, *words in lines_of(code) if language == "sh" else ():
            if program == "nephroloop":
                script += command(*hurried(words))
                commands.add(words[0])
            elif program == "make":
                subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True)
            else:
                assert program in ("export", "docker")
    assert commands == set(COMMANDS)
    result = run_watched(script, tmp_path, stack.port)
    assert result.returncode == 0, result.stderr
