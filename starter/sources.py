"""The images that shipped weights may learn from, and their credits."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import shapely

from nephroloop.annotations.layer import Shape
from nephroloop.datasets.labelled_slides import (
    TRAIN,
    VALIDATION,
    LabelledSlide,
    find_labelled_slides,
)
from nephroloop.models.card import TrainingRecord

LABELS = Path(__file__).resolve().parent / "labels"
UNCHECKED = "model-labelled, and no pathologist has checked it"

_VALIDATION_PATIENTS = {"HE_I_2_S_2", "PAS_I_4_S_2"}
_TILES = "pas-tiles"
_HUBMAP = "NIH Human BioMolecular Atlas Program (HuBMAP); Jain et al. 2023. CC BY 4.0"
_ATLAS = "Patoloji Atlasi, Serdar Balci, doi 10.5281/zenodo.6382734. CC BY 4.0"
_CREDITS = {"sections": _HUBMAP, "fields": "Zenodo record 4299694; Gallego et al. 2021. CC BY 4.0"}
_UNLABELLED = {
    "scarred-kidney": "scarred-kidney",
    "scarred-kidney-2": "scarred-kidney",
    "beside-tumour": "beside-tumour",
}


def training_images(data: Path) -> list[LabelledSlide]:
    """Each has the split `train` or `validation`. Those that came with no labels have None."""
    images = [
        replace(
            image,
            split=VALIDATION if image.patient in _VALIDATION_PATIENTS else TRAIN,
            credit=_CREDITS[folder],
        )
        for image in find_labelled_slides(data / "manifest.csv")
        if image.split == TRAIN and (folder := image.image.parts[-3]) in _CREDITS
    ]
    for name, patient in _UNLABELLED.items():
        path = data / "unlabelled" / f"{name}.tif"
        images.append(LabelledSlide(path, None, patient, TRAIN, credit=_ATLAS))
    for path in sorted(data.glob("unlabelled/pas-tiles/*.jpg")):
        images.append(LabelledSlide(path, None, _TILES, TRAIN, 0.5, credit=_HUBMAP))
    return images


def added_shapes(name: str) -> list[Shape]:
    """The model-labelled glomeruli, arteries and look-alikes of an image, by its relative path."""
    texts = [*_labels("glomeruli.json").get(name, {}).items()]
    texts += [pair for pair in _labels("arteries.json").get(name, {}).items() if "artery" in pair]
    return [
        Shape(polygon.buffer(0), group)
        for group, text in texts
        for polygon in shapely.get_parts(shapely.from_wkt(text))
    ]


@cache
def _labels(file: str) -> dict[str, dict[str, str]]:
    return json.loads((LABELS / file).read_bytes())


def with_images(record: TrainingRecord, images: Sequence[LabelledSlide]) -> TrainingRecord:
    """The record, with the slides, patients, credits and appearances of `images`."""
    lists: defaultdict[str, list] = defaultdict(list)
    for image in images:
        slide, role = image.open(), "training" if image.split == TRAIN else "validation"
        lists[f"{role}_slides"].append(slide.name)
        lists[f"{role}_fingerprints"].append(slide.fingerprint)
        lists[f"{role}_patients"].append(image.patient)
        lists["credits"].append(image.credit)
        if image.patient != _TILES:  # A tile is too small to show how its slide looks.
            lists["appearances"].append(slide.appearance)
    unique: dict = {name: tuple(dict.fromkeys(filter(None, own))) for name, own in lists.items()}
    return replace(record, **unique)
