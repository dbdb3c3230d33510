"""Tissue area, stain recognition and the scale check, on real slides outside the training set."""

import csv
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import shapely

from benchmarks.data import real_data
from nephroloop import open_slide
from nephroloop.annotations.geometry import tissue_outline
from nephroloop.options.choices import STAINS
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import Slide

_FACTORS = (0.25, 0.5, 1, 2, 4)


class Case(NamedTuple):
    source: str
    path: Path
    um_per_px: float
    stain: str


def cases() -> Iterator[Case]:
    data = real_data()
    for listing in ("manifest.csv", "biopsy-photos/manifest.csv", "biopsy-stains/cases.csv"):
        with (data / listing).open() as file:
            rows = [r for r in csv.DictReader(file) if r["um_per_px"] and r.get("split") != "train"]
        for row in rows:
            path = (data / listing).parent / row["image"]
            source = path.relative_to(data).parts[0] + ", virtual" * ("virtual" in row["stain"])
            yield Case(source, path, float(row["um_per_px"]), _stain(row["stain"]))
    for path in sorted(data.glob("structures/*/*.jpg")):
        um_per_px = 2 if path.parent.name in ("capsule", "tuft") else 1
        yield Case("structures", path, um_per_px, _stain(path.name))


def _stain(text: str) -> str:
    names = {"pas": "PAS", "sil": "silver", "tri": "trichrome"}
    return next((name for start, name in names.items() if start in text.lower()), "H&E")


def tissue_error(slide: Slide) -> float:
    """The share by which the tissue's area exceeds that in glass.json."""
    glass = json.loads(Path(__file__).with_name("glass.json").read_text())
    name = Path(slide.name).stem
    rings = glass[f"{name[:6]}-he" if "virtual" in name else name]
    percent = sum(shapely.Polygon(p.split(",") for p in ring.split()).area for ring in rings) / 100
    return tissue_outline(slide).area / (slide.width * slide.height * (1 - percent / 100)) - 1


def main() -> None:
    errors, counts = [], Counter[tuple[str, object]]()
    for case in cases():
        slide = open_slide(case.path, case.um_per_px)
        if case.source.startswith("biopsy-stains"):
            errors.append(abs(tissue_error(slide)))
        counts.update([(case.source, "all"), (case.source, case.stain)])
        counts[case.source, f"right {case.stain}"] += slide.stain == case.stain
        counts[case.source, "unsure"] += slide.stain == STAINS[-1]
        for factor in _FACTORS:
            misstated = replace(slide, scale=Scale(case.um_per_px * factor, "given"))
            counts[case.source, factor] += bool(misstated.scale_mismatch)
    within = sum(error <= 0.1 for error in errors)
    print(f"Tissue area within 10%: {within} of {len(errors)} fields; at worst {max(errors):.1%}.")
    print(
        "| Set | Slides |",
        *(f"{s} |" for s in STAINS[:4]),
        "Other |",
        *(f"Flagged at x{f} |" for f in _FACTORS),
    )
    for source in dict.fromkeys(source for source, _ in counts):
        right = (f"{counts[source, f'right {s}']}/{counts[source, s]} |" for s in STAINS[:4])
        print(
            f"| {source} | {counts[source, 'all']} |",
            *right,
            *(f"{counts[source, f]} |" for f in ("unsure", *_FACTORS)),
        )


if __name__ == "__main__":
    main()
