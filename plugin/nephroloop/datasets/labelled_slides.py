"""Slides paired with their labels: by name in a folder, or by a manifest."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from nephroloop.annotations.class_map import ClassMap
from nephroloop.annotations.classes import class_name, classes_of, layer_of, name_key
from nephroloop.annotations.corrections.truth import Truth, pick_layer, truth_of
from nephroloop.annotations.formats.files import read_layers
from nephroloop.annotations.layer import Layer
from nephroloop.datasets.pairing import is_label_file, is_slide_file, pair_by_name
from nephroloop.errors import InputError, LabelError, TableError
from nephroloop.options.segmenting import SlideOptions
from nephroloop.saving import as_path
from nephroloop.slides.fallback_scale import open_with_fallback
from nephroloop.slides.files import open_slide
from nephroloop.slides.slide import Slide
from nephroloop.tables.cells import numbers
from nephroloop.tables.id_columns import patients_in
from nephroloop.tables.reading import Table, read_table

logger = logging.getLogger(__name__)

TRAIN, VALIDATION, TEST = "train", "validation", "test"
_SPLIT_ALIASES = {"training": TRAIN, "val": VALIDATION, "valid": VALIDATION, "testing": TEST}


@dataclass(frozen=True)
class LabelledSlide:
    """One slide and one label file."""

    image: Path
    labels: Path | None
    patient: str
    split: str = ""
    um_per_px: float | None = None
    complete_for: tuple[str, ...] | None = None
    label_source: str = ""
    credit: str = ""
    fallback_um_per_px: float | None = None
    """For a slide that states no pixel size."""

    def open(self) -> Slide:
        if self.um_per_px:
            return open_slide(self.image, self.um_per_px)
        slide = open_with_fallback(partial(open_slide, self.image), self.fallback_um_per_px)
        if not math.isclose(
            slide.um_per_px, self.fallback_um_per_px or slide.um_per_px, rel_tol=0.05
        ):
            logger.warning(
                "%s keeps its %.4g µm/px. To overrule that, use a manifest's um_per_px.",
                self.image, slide.um_per_px,
            )  # fmt: skip
        return slide

    def layers(self, slide: Slide, mask_classes: Sequence[str]) -> list[Layer]:
        assert self.labels
        return read_layers(self.labels, self.complete_for or (), slide, mask_classes)

    def truth(self, slide: Slide, layer: str, labelled: Sequence[Layer]) -> Truth | None:
        """The truth about one layer, from what `layers` read."""
        complete = [name for name in self.complete_for or () if layer_of(name) == layer]
        own = [name for name in self.complete_for or () if layer_of(name) is None]
        if complete or not classes_of(layer) or own == list(self.complete_for or ()):
            complete += own
        found = pick_layer(str(self.labels), labelled, layer, complete)
        truth = truth_of(found, slide) if found else None
        if not (truth and complete):
            return truth
        shown = None if truth.shown is None else truth.shown.union(complete)
        return replace(truth, complete_for=frozenset(complete), shown=shown)


def find_labelled_slides(source: str | Path, um_per_px: float | None = None) -> list[LabelledSlide]:
    """All examples of a folder or a manifest. `um_per_px` is for those that state none."""
    source = as_path(source, "The folder or manifest")
    if not source.exists():
        raise InputError(source, "does not exist. Give a folder of labelled slides or a manifest.")
    examples = _pair_folder(source) if source.is_dir() else _read_manifest(source)
    if not examples:
        raise InputError(
            source,
            "has no labelled slides. Put x.geojson, x.json, x.xml or x.mask.png beside each slide "
            "x.tif, or list them in a manifest.",
        )
    return [replace(example, fallback_um_per_px=um_per_px) for example in examples]


def of_split(
    source: str | Path, examples: Sequence[LabelledSlide], split: str
) -> list[LabelledSlide]:
    chosen = [example for example in examples if example.split == name_key(split)]
    if not chosen:
        splits = ", ".join(sorted({example.split for example in examples} - {""})) or "none"
        raise InputError(source, f"has no split named {split!r}. Its splits are: {splits}.")
    return chosen


def _pair_folder(folder: Path) -> list[LabelledSlide]:
    names = sorted(f.name for f in folder.iterdir() if f.is_file())
    pairing = pair_by_name(filter(is_slide_file, names), filter(is_label_file, names))
    examples = []
    for slide, found in pairing.labels_of.items():
        if len(found) > 1 and not all(name.casefold().endswith(".png") for name in found):
            problem = f"has several label files, {' and '.join(found)}. Keep one in the folder."
            raise LabelError(folder / slide, problem)
        examples += [LabelledSlide(folder / slide, folder / name, patient="") for name in found]
        if not found:
            logger.warning("%s has no label file, and is left out.", folder / slide)
    for name, reason in pairing.unpaired.items():
        logger.warning("%s is left out: it %s.", folder / name, reason)
    return examples


def _read_manifest(path: Path) -> list[LabelledSlide]:
    table = read_table(path)
    examples, column = labelled_slides_in(table, path.parent), table.column("labels")
    for row in (row for row, example in examples.items() if example.labels is None):
        raise TableError(table.cell(row, column), "is empty. A row needs an image and its labels.")
    return list(examples.values())


def labelled_slides_in(
    table: Table, folder: Path, um_per_px: float | None = None
) -> dict[int, LabelledSlide]:
    """A manifest's rows, by their number. Its paths start from `folder`."""
    names = "labels", "split", "classes", "label source", "credit"
    columns = {name: table.texts(table.find(name)) for name in names}
    columns["patient"] = patients_in(table)
    image, scale = table.column("image", "slide"), table.find("um per px")
    scales = {} if scale is None else numbers(table, scale)
    examples, class_map = {}, ClassMap.near(folder)
    for row, path in table.texts(image).items():
        cells = {name: column[row] for name, column in columns.items()}
        if not path:
            raise TableError(table.cell(row, image), "is empty. Give the slide's path.")
        try:
            SlideOptions(um_per_px=scales.get(row))
        except InputError as error:
            place = table.cell(row, table.column("um per px"))
            raise TableError(place, "is no pixel size. Give one such as 0.25.") from error
        classes = tuple(
            class_map.class_of(class_name(n)) for n in cells["classes"].split(";") if n.strip()
        )
        examples[row] = LabelledSlide(
            image=folder / path.replace("\\", "/"),
            labels=folder / cells["labels"].replace("\\", "/") if cells["labels"] else None,
            patient=cells["patient"],
            split=_SPLIT_ALIASES.get(split := name_key(cells["split"]), split),
            um_per_px=scales.get(row),
            fallback_um_per_px=um_per_px,
            complete_for=classes or None,
            label_source=cells["label source"],
            credit=cells["credit"],
        )
    return examples
