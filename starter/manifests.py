"""What the Tubules and Glomerular components layers learn from, as the rows of a manifest."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from nephroloop.annotations.classes import COMPONENTS, IGNORE, REVIEWED, TUBULES, classes_of
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.datasets.labelled_slides import TRAIN, LabelledSlide
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import any_look
from starter.sources import LABELS, UNCHECKED, training_images

Row = dict[str, object]


def _row(image: LabelledSlide, labels: Path, source: str) -> Row:
    return {
        "image": image.image,
        "labels": labels,
        "split": image.split,
        "patient": image.patient,
        "um_per_px": image.um_per_px or "",
        "label_source": source,
        "credit": image.credit,
    }


def model_labelled(layer: str, file: str, background: str, data: Path, folder: Path) -> list[Row]:
    """`file` has, for each image, the WKT of each class and of known background."""
    rows, images = [], {image.image: image for image in training_images(data)}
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
            rows.append(_row(images[data / name], labels, f"{layer}: {UNCHECKED}"))
    return rows


def synthetic(
    layer: str, count: int, folder: Path, renamed: dict[str, str], scar_share: float
) -> list[Row]:
    """Of any stain and build, but for a few in tidy PAS. A class renamed to "" is background."""
    rows = []
    for seed in range(2000, 2000 + count):
        look = any_look(np.random.default_rng(seed)) if seed % 10 else None
        biopsy = draw_biopsy(
            seed, cores=1, length_um=1000, scar_share=scar_share, um_per_px=0.75, look=look
        )
        shapes = (
            replace(s, group=renamed.get(s.group, s.group)) for s in biopsy.layer(layer).shapes
        )
        labels = Layer(layer, tuple(shape for shape in shapes if shape.group))
        path = replace(biopsy, layers=[labels]).save(folder / f"synthetic-{seed}.tif")
        image = LabelledSlide(path, None, "synthetic", TRAIN)
        rows.append(_row(image, path.with_suffix(".json"), "synthetic tissue"))
    return rows


def components(data: Path, folder: Path) -> list[Row]:
    real = model_labelled(COMPONENTS, "components.json", "outside", data, folder)
    return real + synthetic(COMPONENTS, 40, folder, {"sclerosis": IGNORE}, scar_share=0.03)


def tubules(data: Path, folder: Path) -> list[Row]:
    kinds = dict.fromkeys(classes_of(TUBULES), "tubule")
    real = model_labelled(TUBULES, "tubules.json", "between", data, folder)
    for row in real:  # A patient counts by the root of its area, and the tiles are small.
        if row["patient"] == "pas-tiles":
            row["patient"] = Path(str(row["image"])).name
    return real + synthetic(TUBULES, 60, folder, kinds, scar_share=0.08)


ROWS: dict[str, Callable[[Path, Path], list[Row]]] = {COMPONENTS: components, TUBULES: tubules}
