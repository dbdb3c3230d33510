"""What the Glomerular components layer learns from, as the rows of a manifest."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from nephroloop.annotations.classes import COMPONENTS, IGNORE, REVIEWED, classes_of
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.datasets.labelled_slides import TRAIN, LabelledSlide
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import any_look
from starter.sources import LABELS, UNCHECKED, training_images

Row = dict[str, object]

_OUTSIDE = "outside"
_SYNTHETIC_BIOPSIES = 40


def component_rows(data: Path, folder: Path) -> list[Row]:
    """The labels and the synthetic slides are written to `folder`."""
    return _model_labelled(data, folder) + _synthetic(folder)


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


def _model_labelled(data: Path, folder: Path) -> list[Row]:
    """The file has, for each image, the WKT of each class and of known background."""
    rows, images = [], {image.image: image for image in training_images(data)}
    for name, areas in json.loads((LABELS / "components.json").read_bytes()).items():
        known = {
            g: shapely.from_wkt(areas[g]) for g in (*classes_of(COMPONENTS), _OUTSIDE) if g in areas
        }
        parts = [Shape(p, g) for g, area in known.items() for p in shapely.get_parts(area)]
        parts = [replace(s, geometry=p) for s in parts for p in polygons_in(s.geometry)]
        marks = [
            Shape(p, REVIEWED) for p in polygons_in(shapely.union_all([s.geometry for s in parts]))
        ]
        if marks:
            shapes = (*(shape for shape in parts if shape.group != _OUTSIDE), *marks)
            labels = folder / f"{Path(name).stem}.json"
            labels.write_text(json.dumps(to_dsa([Layer(COMPONENTS, shapes)])))
            rows.append(_row(images[data / name], labels, f"{COMPONENTS}: {UNCHECKED}"))
    return rows


def _synthetic(folder: Path) -> list[Row]:
    """Of any stain and build, but for a few in tidy PAS. The layer does not learn sclerosis."""
    rows = []
    for seed in range(2000, 2000 + _SYNTHETIC_BIOPSIES):
        look = any_look(np.random.default_rng(seed)) if seed % 10 else None
        biopsy = draw_biopsy(
            seed, cores=1, length_um=1000, scar_share=0.03, um_per_px=0.75, look=look
        )
        shapes = tuple(
            replace(shape, group=IGNORE) if shape.group == "sclerosis" else shape
            for shape in biopsy.layer(COMPONENTS).shapes
        )
        labelled = replace(biopsy, layers=[Layer(COMPONENTS, shapes)])
        path = labelled.save(folder / f"synthetic-{seed}.tif")
        image = LabelledSlide(path, None, "synthetic", TRAIN)
        rows.append(_row(image, path.with_suffix(".json"), "synthetic tissue"))
    return rows
