"""Where the benchmarks find the real data, and where they write."""

import argparse
import csv
import json
import logging
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from nephroloop.datasets.labelled_slides import LabelledSlide, find_labelled_slides

ROOT = Path(__file__).resolve().parents[1]
OUT = ROOT / "out" / "benchmarks"


def real_data() -> Path:
    if "NEPHROLOOP_DATA" not in os.environ:
        sys.exit("Set NEPHROLOOP_DATA to the data's folder. See docs/explanation/starter-model.md.")
    return Path(os.environ["NEPHROLOOP_DATA"]).resolve()


def labelled_slides(split: str, folder: str, prefix: str = "") -> list[LabelledSlide]:
    return [
        example
        for example in find_labelled_slides(real_data() / "manifest.csv")
        if (example.split, example.image.parts[-3]) == (split, folder)
        and example.image.name.startswith(prefix)
    ]


def write_manifest(chosen: Sequence[LabelledSlide], folder: str) -> Path:
    with (path := Path(folder, "manifest.csv")).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "labels", "patient", "um_per_px", "classes", "split"])
        for e in chosen:
            classes, split = ";".join(e.complete_for), "validation" * (e.split == "validation")
            writer.writerow([e.image, e.labels, e.patient, e.um_per_px, classes, split])
    return path


def run_experiments(description: str | None, experiments: Mapping[str, Callable[[], dict]]) -> None:
    """Run those that the command line names, or all, and print their figures."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("experiments", nargs="*", default=experiments, help=", ".join(experiments))
    logging.getLogger("nephroloop").setLevel(logging.ERROR)
    for name in parser.parse_args().experiments:
        figures = {key: round(float(value), 3) for key, value in experiments[name]().items()}
        print(name, json.dumps(figures), flush=True)
