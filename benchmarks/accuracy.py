"""The starter's glomeruli on real tissue that it never learned from, with default options."""

import csv
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.data import labelled_slides, real_data, write_manifest
from nephroloop import Segmenter, evaluate, load_model, open_slide
from nephroloop.annotations.classes import GLOMERULI, GLOMERULUS, SCLEROTIC
from nephroloop.datasets.labelled_slides import LabelledSlide, find_labelled_slides
from nephroloop.evaluation.metrics import ANY
from nephroloop.models.model import Model

COUNTS = "objects_matched", "objects_false", "objects_missed"


def test_sets() -> list[tuple[str, list[LabelledSlide], list[str]]]:
    """Each set's title, its images, and the classes that its labels can score."""
    photos = real_data() / "biopsy-photos" / "manifest.csv"
    stains = {row["image"]: row["stain"] for row in _rows(photos)}
    pictures = find_labelled_slides(photos)
    # The tiles' one label is a glomerulus of any kind, so nothing is left unlabelled.
    tiles = [
        replace(tile, complete_for=(GLOMERULUS, SCLEROTIC))
        for tile in labelled_slides("test", "biopsy-tiles")
    ]
    return [
        ("Biopsy photos", pictures, [ANY, GLOMERULUS, SCLEROTIC]),
        *(
            (f"  {stain}", [p for p in pictures if stains[p.image.name] == stain], [ANY, SCLEROTIC])
            for stain in sorted(set(stains.values()))
        ),
        ("Biopsy tiles, PAS", tiles, [ANY]),
        ("Fields, H&E and PAS", labelled_slides("test", "fields"), [ANY, GLOMERULUS, SCLEROTIC]),
        *((s.image.stem, [s], [GLOMERULUS]) for s in labelled_slides("test", "sections")),
    ]


def figures(images: Sequence[LabelledSlide], model: Model, device: str) -> dict[str, dict]:
    """For each class, the figures of `nephroloop evaluate`, pooled over the images."""
    with tempfile.TemporaryDirectory() as folder:
        manifest = write_manifest(images, folder)
        result = evaluate(manifest, model=model, device=device, layers=[GLOMERULI])
    return result["layers"][GLOMERULI]["pooled"]["classes"]


def count_in_biopsy_fields(model: Model, device: str) -> Counter[tuple[str, str]]:
    """Objects by stain and class. The fields have no labels: look at any sclerotic one."""
    segmenter = Segmenter(model=model, device=device, layers=[GLOMERULI])
    cases, counts = real_data() / "biopsy-stains" / "cases.csv", Counter[tuple[str, str]]()
    for row in _rows(cases):
        (layer,) = segmenter.segment(
            open_slide(cases.parent / row["image"], float(row["um_per_px"]))
        )
        counts.update((row["stain"], shape.group) for shape in layer.objects)
    return counts


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def main() -> None:
    model = load_model()
    print(f"{'':46}Dice   Object F1 (matched, false, missed)  Dice lost to int8")
    for title, images, groups in test_sets():
        int8, exact = (figures(images, model, device) for device in ("cpu", "cpu-float"))
        for group in groups:
            own, counts = int8[group], str(tuple(int8[group][count] for count in COUNTS))
            dice, f1 = own["dice"] or 0, own["object_f1"] or 0
            lost = (exact[group]["dice"] or 0) - dice
            print(f"{title:24}{group:22}{dice:.3f}  {f1:.3f} {counts:30}{lost:+.3f}")
    counts = count_in_biopsy_fields(model, "cpu")
    print(f"\n{'Biopsy fields':24}Glomeruli  Sclerotic")
    for stain in sorted({stain for stain, _ in counts}):
        print(f"  {stain:22}{counts[stain, GLOMERULUS]:9}  {counts[stain, SCLEROTIC]:9}")


if __name__ == "__main__":
    main()
