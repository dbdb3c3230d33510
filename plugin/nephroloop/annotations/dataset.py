"""Slides paired with their labels: by name in a folder, or by a manifest."""

import csv
import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nephroloop.annotations.files import read_layers
from nephroloop.annotations.layer import Layer
from nephroloop.annotations.pairing import is_label_file, pair_by_name
from nephroloop.annotations.truth import Truth, pick_layer, truth_of
from nephroloop.annotations.vocabulary import class_name, classes_of, layer_of, name_key
from nephroloop.errors import InputError, LabelError
from nephroloop.options import SlideOptions
from nephroloop.slides.files import SLIDE_SUFFIXES, open_slide
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)

TRAIN, VALIDATION, TEST = "train", "validation", "test"
_SPLIT_ALIASES = {"training": TRAIN, "val": VALIDATION, "valid": VALIDATION, "testing": TEST}


@dataclass(frozen=True)
class Example:
    """One slide and one label file."""

    image: Path
    labels: Path
    patient: str
    split: str = ""
    um_per_px: float | None = None
    complete_for: tuple[str, ...] | None = None
    label_source: str = ""
    credit: str = ""

    def open(self) -> Slide:
        return open_slide(self.image, self.um_per_px)

    def layers(self, slide: Slide, mask_classes: Sequence[str]) -> list[Layer]:
        return read_layers(self.labels, self.complete_for or (), slide, mask_classes)

    def truth(self, slide: Slide, layer: str, labelled: Sequence[Layer]) -> Truth | None:
        """The truth about one layer, from what `layers` read."""
        complete = [name for name in self.complete_for or () if layer_of(name) == layer]
        own = [name for name in self.complete_for or () if layer_of(name) is None]
        if complete or not classes_of(layer) or own == list(self.complete_for or ()):
            complete += own
        found = pick_layer(str(self.labels), labelled, layer, complete)
        truth = truth_of(found, slide) if found else None
        return replace(truth, complete_for=frozenset(complete)) if truth and complete else truth


def find_examples(source: str | Path, um_per_px: float | None = None) -> list[Example]:
    """All examples of a folder or a manifest. `um_per_px` is for those that are given none."""
    source = Path(source)
    if not source.exists():
        raise InputError(source, "does not exist. Give a folder of labelled slides or a manifest.")
    examples = _pair_folder(source) if source.is_dir() else _read_manifest(source)
    if not examples:
        raise InputError(
            source,
            "has no labelled slides. Put x.geojson, x.json, x.xml or x.mask.png beside each slide "
            "x.tif, or list them in a manifest.",
        )
    return [replace(example, um_per_px=example.um_per_px or um_per_px) for example in examples]


def of_split(source: str | Path, examples: Sequence[Example], split: str) -> list[Example]:
    chosen = [example for example in examples if example.split == name_key(split)]
    if not chosen:
        splits = ", ".join(sorted({example.split for example in examples} - {""})) or "none"
        raise InputError(source, f"has no split named {split!r}. Its splits are: {splits}.")
    return chosen


def _pair_folder(folder: Path) -> list[Example]:
    names = sorted(f.name for f in folder.iterdir() if f.is_file() and not f.name.startswith("."))
    labels = list(filter(is_label_file, names))
    slides = [n for n in names if n not in labels and n.lower().endswith(SLIDE_SUFFIXES)]
    pairing, examples = pair_by_name(slides, labels), []
    for slide, found in pairing.labels_of.items():
        if len(found) > 1:
            problem = f"has several label files, {' and '.join(found)}. Keep one in the folder."
            raise LabelError(folder / slide, problem)
        examples += [Example(folder / slide, folder / name, patient="") for name in found]
        if not found:
            logger.warning("%s has no label file, and is left out.", folder / slide)
    for name, reason in pairing.unpaired.items():
        logger.warning("%s is left out: it %s.", folder / name, reason)
    return examples


def _read_manifest(path: Path) -> list[Example]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise LabelError(path, "is not a manifest in UTF-8. Save it as 'CSV UTF-8'.") from error
    for start, line in enumerate(lines):
        for delimiter in ",;\t":
            header = [name_key(cell) for cell in next(csv.reader([line], delimiter=delimiter), [])]
            if {"image", "labels"} <= set(header):
                body = io.StringIO("\n".join(lines[start + 1 :]))
                rows = enumerate(csv.reader(body, delimiter=delimiter), start + 2)
                return [_read_row(path, n, header, row) for n, row in rows if "".join(row).strip()]
    raise LabelError(path, "is not a manifest: it needs the columns 'image' and 'labels'.")


def _read_row(path: Path, line: int, header: list[str], row: list[str]) -> Example:
    place = f"{path}, line {line},"
    if "".join(row[len(header) :]).strip():
        raise LabelError(place, "has more cells than the header. Quote cells that hold commas.")
    cells = {name: cell.strip() for name, cell in zip(header, row, strict=False) if cell.strip()}
    if not cells.keys() >= {"image", "labels"}:
        raise LabelError(place, "needs both an image and its labels.")
    try:
        scale = float(cells["um per px"].replace(",", ".")) if "um per px" in cells else None
        SlideOptions(um_per_px=scale)
    except (ValueError, InputError) as error:
        problem = f"has the um_per_px {cells['um per px']!r}. Give a number, such as 0.25."
        raise LabelError(place, problem) from error
    image, labels = (path.parent / cells[key].replace("\\", "/") for key in ("image", "labels"))
    classes = tuple(class_name(c) for c in cells.get("classes", "").split(";") if c.strip())
    split = name_key(cells.get("split", ""))
    return Example(
        image=image,
        labels=labels,
        patient=cells.get("patient", ""),
        split=_SPLIT_ALIASES.get(split, split),
        um_per_px=scale,
        complete_for=classes or None,
        label_source=cells.get("label source", ""),
        credit=cells.get("credit", ""),
    )
