"""What each layer of the starter learns from, as the rows of a manifest."""

import csv
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from nephroloop.annotations.classes import (
    COMPONENTS,
    CORTEX,
    GLOMERULI,
    IFTA,
    IGNORE,
    REVIEWED,
    TUBULES,
    classes_of,
)
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import any_look

LABELS = Path(__file__).resolve().parent / "labels"
VALIDATION = {"HE_I_2_S_2", "PAS_I_4_S_2"}
SCARRED = "unlabelled/scarred-kidney.tif"
HUBMAP = "NIH Human BioMolecular Atlas Program (HuBMAP); Jain et al. 2023. CC BY 4.0"
CREDITS = {
    "sections/": HUBMAP,
    "unlabelled/pas-tiles/": HUBMAP,
    "fields/": "Zenodo record 4299694; Gallego et al. 2021. CC BY 4.0",
    SCARRED: "Patoloji Atlasi, Serdar Balci, doi 10.5281/zenodo.6382734. CC BY 4.0",
}
UNCHECKED = "model-labelled, and no pathologist has checked it"
Row = dict[str, object]
_SMALL = {"cores": 1, "length_um": 1000, "um_per_px": 0.75}


def training_images(data: Path) -> dict[str, dict[str, str]]:
    """The images that shipped weights may learn from."""
    with (data / "manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    rows.append({"image": SCARRED, "patient": "scarred-kidney", "um_per_px": ""})
    for tile in sorted(data.glob("unlabelled/pas-tiles/*.jpg")):
        name = str(tile.relative_to(data))
        rows.append({"image": name, "patient": "pas-tiles", "um_per_px": "0.5"})
    return {row["image"]: row for row in rows if row["image"].startswith(tuple(CREDITS))}


def _row(data: Path, image: dict[str, str], labels: Path, source: str, classes: str = "") -> Row:
    return {
        "image": data / image["image"],
        "labels": labels,
        "split": "validation" if image["patient"] in VALIDATION else "train",
        "patient": image["patient"],
        "um_per_px": image["um_per_px"],
        "classes": classes,
        "label_source": source,
        "credit": next((v for k, v in CREDITS.items() if image["image"].startswith(k)), ""),
    }


def glomeruli(data: Path, folder: Path) -> list[Row]:
    rows, classes = [], ";".join(classes_of(GLOMERULI)[:2])
    for name, image in training_images(data).items():
        if name.startswith("sections/"):
            labels = _with_doubtful(data / image["labels"], folder)
            source = (
                "sections: HuBMAP's glomerulus outlines; that the rest holds no sclerotic "
                f"glomerulus is {UNCHECKED}"
            )
        elif name.startswith("fields/"):
            labels = data / image["labels"]
            source = "fields: the data set's own masks of normal and sclerotic glomeruli"
        elif name == SCARRED:
            labels, source = LABELS / "scarred-kidney.geojson", f"scarred-kidney: {UNCHECKED}"
        else:
            continue
        rows.append(_row(data, image, labels, source, classes))
    return rows


def _with_doubtful(labels: Path, folder: Path) -> Path:
    """A section's own labels, with `ignore` over all else that may be a glomerulus of any kind."""
    own, doubtful = (json.loads(path.read_bytes()) for path in (labels, LABELS / labels.name))
    own["features"] += doubtful["features"]
    (folder / labels.name).write_text(json.dumps(own))
    return folder / labels.name


def model_labelled(layer: str, file: str, background: str, data: Path, folder: Path) -> list[Row]:
    """`file` has, for each image, the WKT of each class and of known background."""
    rows, images = [], training_images(data)
    for name, areas in json.loads((LABELS / file).read_bytes()).items():
        known = {
            g: shapely.from_wkt(areas[g]) for g in (*classes_of(layer), background) if g in areas
        }
        parts = [Shape(p, g) for g, area in known.items() for p in shapely.get_parts(area)]
        parts = [replace(s, geometry=p) for s in parts for p in polygons_in(s.geometry)]
        marks = [
            Shape(p, REVIEWED) for p in polygons_in(shapely.union_all([s.geometry for s in parts]))
        ]
        if marks:
            shapes = (*(shape for shape in parts if shape.group != background), *marks)
            labels = folder / f"{Path(name).stem}.json"
            labels.write_text(json.dumps(to_dsa([Layer(layer, shapes)])))
            rows.append(_row(data, images[name], labels, f"{layer}: {UNCHECKED}"))
    return rows


def synthetic(
    layer: str, count: int, folder: Path, renamed: dict[str, str], **drawing: Any
) -> list[Row]:
    """Of any stain and build, but for a few in tidy PAS. A class renamed to "" is background."""
    rows = []
    for seed in range(2000, 2000 + count):
        look = any_look(np.random.default_rng(seed)) if seed % 10 else None
        biopsy = draw_biopsy(seed, look=look, **drawing)
        shapes = (
            replace(s, group=renamed.get(s.group, s.group)) for s in biopsy.layer(layer).shapes
        )
        labels = Layer(layer, tuple(shape for shape in shapes if shape.group))
        path = replace(biopsy, layers=[labels]).save(folder / f"synthetic-{seed}.tif")
        patient = f"synthetic {seed % 6}" if layer in (CORTEX, IFTA) else "synthetic"
        image = {"image": path.name, "patient": patient, "um_per_px": ""}
        rows.append(_row(folder, image, path.with_suffix(".json"), "synthetic tissue"))
    return rows


def ifta(data: Path, folder: Path) -> list[Row]:
    real = model_labelled(IFTA, "regions.json", "preserved", data, folder)
    return real + synthetic(IFTA, 24, folder, {}, cores=1, length_um=1600, um_per_px=1.5)


def cortex(data: Path, folder: Path) -> list[Row]:
    section = training_images(data)["sections/train/aaa6a05cc.tif"]
    source = "one section: HuBMAP's outlines of cortex and medulla"
    return [
        *model_labelled(CORTEX, "regions.json", "neither", data, folder),
        _row(data, section, data / section["labels"], source),
        *synthetic(CORTEX, 24, folder, {}, cores=2, length_um=1600, scar_share=0.3, um_per_px=2),
    ]


def components(data: Path, folder: Path) -> list[Row]:
    real = model_labelled(COMPONENTS, "components.json", "outside", data, folder)
    drawn = synthetic(COMPONENTS, 40, folder, {"sclerosis": IGNORE}, scar_share=0.03, **_SMALL)
    return real + drawn


def tubules(data: Path, folder: Path) -> list[Row]:
    kinds = dict.fromkeys(classes_of(TUBULES), "tubule") | {"artery": ""}
    real = model_labelled(TUBULES, "tubules.json", "between", data, folder)
    for row in real:  # A patient counts by the root of its area, and the tiles are small.
        if row["patient"] == "pas-tiles":
            row["patient"] = Path(str(row["image"])).name
    return real + synthetic(TUBULES, 60, folder, kinds, scar_share=0.08, **_SMALL)


ROWS: dict[str, Callable[[Path, Path], list[Row]]] = {
    GLOMERULI: glomeruli,
    CORTEX: cortex,
    IFTA: ifta,
    COMPONENTS: components,
    TUBULES: tubules,
}
