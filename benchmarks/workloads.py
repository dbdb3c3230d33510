"""Each feature as each interface asks for it, and the inputs that it runs on."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import nephroloop
from benchmarks.data import OUT
from benchmarks.scans import Scan
from nephroloop.annotations.layer import Layer
from nephroloop.options.choices import LAYERS
from nephroloop.tables.writing import to_csv
from tests.study.patients import draw_patient


@dataclass(frozen=True)
class Feature:
    """Words in braces are those of `inputs`. A slide is `s`, and the package `n`, in Python."""

    name: str
    command: tuple[str, ...]
    python: str
    task: str = ""
    form: dict[str, str] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    """What its slide's folder in the archive holds beforehand."""
    in_viewer: bool = True


def _one_layer(name: str) -> Feature:
    command, python = (*SEGMENT.command, "--layers", name), f"n.segment(s, layers=[{name!r}])"
    return Feature(f"segment {name}", command, python, "Segment", {"layers": name}, in_viewer=False)


_OUT, _SLIDE_AND_LAYERS = ("--out", "{out}"), ("{slide}", "{layers}")
_READ, _MINUTES = "n.read_layers('{layers}')", "0.3"
SEGMENT = Feature("segment", ("segment", "{slide}", *_OUT), "n.score(s, n.segment(s))", "Segment")
FEATURES = (
    SEGMENT,
    *map(_one_layer, (*LAYERS, "Inflammation")),
    Feature(
        "retrain", ("train", "{labelled}", "--out", "{out}/model", "--minutes", _MINUTES),
        f"n.train('{{labelled}}', '{{out}}/model', minutes={_MINUTES})",
        "Retrain", {"minutes": _MINUTES, "reviewed": "Glomeruli"}, ("glomeruli",), in_viewer=False,
    ),
    Feature(
        "report", ("report", *_SLIDE_AND_LAYERS, *_OUT), f"n.write_results(s, {_READ}, '{{out}}')",
        "Report", needs=("layers",),
    ),
    Feature(
        "measure", ("measure", *_SLIDE_AND_LAYERS, *_OUT), f"n.measure(s, {_READ})",
        "Measure", needs=("layers",),
    ),
    Feature(
        "classify", ("classify", "{slide}", "--classifier", "{classifier}", *_OUT),
        "n.classify(s, n.read_layers('{glomeruli}'), '{classifier}')",
        "Classify", needs=("glomeruli", "classifier"),
    ),
    Feature(
        "import", ("convert", "{geojson}", "{out}/x.json"),
        "n.write_layers('{out}/x.json', n.read_layers('{geojson}'))", "Import", needs=("geojson",),
    ),
    Feature(
        "export", ("convert", "{layers}", "{out}/x.geojson"),
        f"n.write_layers('{{out}}/x.geojson', {_READ})", "Export", needs=("layers",),
    ),
    Feature(
        "batch", ("batch", "{folder}", *_OUT), "n.batch('{folder}', '{out}')", needs=("copies",)
    ),
    Feature(
        "agree", ("agree", "{table}", *_OUT), "n.agree('{table}')",
        "Agree", {"table": "{table}"}, ("table",), in_viewer=False,
    ),
)  # fmt: skip


def inputs(scan: Scan, scratch: Path) -> dict[str, Path]:
    """The slide, its five layers as the starter finds them, and 100 rated cases for each core."""
    (folder := scratch / scan.name / "labelled").mkdir(parents=True)
    slide = Path(shutil.copy(scan.build(), folder))
    found = nephroloop.segment(nephroloop.open_slide(slide), layers=["all"])
    layers = [layer for layer in found if layer.is_known]  # A heat map asks for nuclei.
    files = {
        "slide": slide,
        "labelled": folder,
        "layers": folder.with_name("layers.json"),
        "glomeruli": folder.with_name("glomeruli.json"),
        "geojson": folder.with_name(f"{scan.name}.geojson"),
        "table": folder.with_name("ratings.csv"),
        "classifier": _classifier(scratch),
    }
    nephroloop.write_layers(files["layers"], layers)
    nephroloop.write_layers(files["glomeruli"], layers[:1])
    plain = [Layer(layer.name, layer.shapes) for layer in layers]
    nephroloop.write_layers(files["geojson"], plain)
    nephroloop.write_layers(slide.with_suffix(".geojson"), plain[:1])
    random, cases = np.random.default_rng(0), 100 * len(scan.cores)
    ratings = (random.uniform(10, 80, (cases, 1)) + random.normal(0, 3, (cases, 4))).round(1)
    rows = [{"case": n, **dict(zip("ABCD", row, strict=True))} for n, row in enumerate(ratings)]
    files["table"].write_bytes(to_csv(rows))
    print(f"{scan.name}: {sum(len(layer.shapes) for layer in layers):,} shapes", flush=True)
    return files


def _classifier(scratch: Path) -> Path:
    if not (path := OUT / "synthetic.nlclassifier").exists():
        rows = []
        for seed, diagnosis in enumerate(["membranous", "minimal change"] * 2):
            image = draw_patient(scratch / f"{seed}.tif", seed, diagnosis)
            labels = image.with_suffix(".json")
            rows.append({"image": image, "labels": labels, "patient": seed, "diagnosis": diagnosis})
        (scratch / "cases.csv").write_bytes(to_csv(rows))
        nephroloop.train_classifier(scratch / "cases.csv", path)
    return path
