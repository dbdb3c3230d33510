"""The peak memory of a cohort on disk, for ten slides and for a thousand."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.scanner import write_slide
from nephroloop.tables.writing import to_csv

STAINS = ("PAS", "silver", "trichrome", "H&E")
STEPS = {"segment": "segment", "segment, with all done": "segment", "measure": "measure"}
_FEW, _SIDE_PX = 10, 256


def write_cohort(folder: Path, count: int) -> None:
    """Fields of 0.5 mm, each around a glomerulus and none like another, four to a case."""
    biopsy, random = draw_biopsy(1, cores=2, length_um=3000, um_per_px=2), np.random.default_rng(0)
    pixels = np.pad(biopsy.pixels, ((_SIDE_PX,) * 2, (_SIDE_PX,) * 2, (0, 0)), "edge")
    glomeruli, rows = biopsy.layer("Glomeruli").objects, []
    for number in range(count):
        centre = glomeruli[number % len(glomeruli)].geometry.centroid.coords[0]
        left, top = np.add(centre, _SIDE_PX // 2 + random.integers(-60, 60, 2)).astype(int)
        field = pixels[top : top + _SIDE_PX, left : left + _SIDE_PX]
        write_slide(
            folder / f"{number}.tif", field - random.integers(0, 2, field.shape, np.uint8), 2
        )
        ids = {"patient": f"P{number // 4}", "biopsy": f"B{number // 4}"}
        rows.append({"image": f"{number}.tif", **ids, "stain": STAINS[number % 4], "site": "A"})
    for size in (_FEW, count):
        (folder / f"{size}.csv").write_bytes(to_csv(rows[:size]))


def peak_megabytes(command: str, manifest: Path) -> float:
    notes, sampled = manifest.with_suffix(".notes"), Path(__file__).with_name("sampled.py")
    words = command, manifest, "--out", manifest.with_suffix(".out"), "--threads", "1"
    run = sys.executable, sampled, notes, "-m", "nephroloop", *words
    subprocess.run(run, check=True, capture_output=True)
    return json.loads(notes.read_text().splitlines()[-1])["megabytes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slides", nargs="?", type=int, default=1000)
    count = parser.parse_args().slides
    with tempfile.TemporaryDirectory() as scratch:
        write_cohort(Path(scratch), count)
        for step, command in STEPS.items():
            few, many = (peak_megabytes(command, Path(scratch, f"{n}.csv")) for n in (_FEW, count))
            print(
                f"{step}: {few:.0f} MB for {_FEW} slides, {many:.0f} MB for {count}: "
                f"{many / few:.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
