"""Read and score 20,400 tubules in each label format, and convert masks of 16,384² pixels.

`--against DIR` also runs the `nephroloop` package in that folder, such as a release's `plugin`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import shapely
from PIL import Image

import nephroloop
from nephroloop.annotations.geometry import ellipse
from nephroloop.annotations.layer import Layer, Shape

PITCH, COLUMNS, ROWS, MASK_PX = 30, 170, 120, 16_384
_READ = """
import sys, time, nephroloop as n
slide = n.open_slide(sys.argv[1], 1)
n.score(slide, []), n.read_layers
start = time.process_time()
assert n.score(slide, n.read_layers(sys.argv[2], slide=slide)).tubules == int(sys.argv[3])
print(time.process_time() - start)
"""
_CONVERT = """
import sys
from nephroloop.cli.main import main
code = main(["convert", *sys.argv[1:]])
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
sys.exit(code)
"""


def tubule_files(folder: Path) -> list[Path]:
    centres = [(PITCH * (x + 1), PITCH * (y + 1)) for y in range(ROWS) for x in range(COLUMNS)]
    outline = ellipse(0, 0, 28, 26).simplify(0.08)
    outlines = (shapely.transform(outline, lambda p, c=c: (p + c).round(1)) for c in centres)
    layer = Layer("Tubules", tuple(Shape(own, "tubule") for own in outlines))
    mask = np.zeros((PITCH * (ROWS + 1), PITCH * (COLUMNS + 1)), np.uint8)
    Image.new("RGB", mask.shape[::-1], (200, 120, 190)).save(folder / "slide.png")
    for centre in centres:
        cv2.ellipse(mask, centre, (13, 12), 0, 0, 360, (1,), -1)
    Image.fromarray(mask).save(masked := folder / "a.Tubules.mask.png")
    files = (nephroloop.write_layers(folder / name, [layer]) for name in ("a.geojson", "a.xml"))
    return [*(own[0] for own in files), masked]


def large_masks(folder: Path) -> list[Path]:
    masks = {"small-grey": ("L", 1, 100), "large-grey": ("L", 1, 8000), "red": ("RGB", "red", 100)}
    for name, (mode, colour, radius) in masks.items():
        image = Image.new(mode, (MASK_PX, MASK_PX))
        image.paste(colour, (MASK_PX // 2 - radius,) * 2 + (MASK_PX // 2 + radius,) * 2)
        image.save(folder / f"{name}.mask.png", compress_level=1)
    return [folder / f"{name}.mask.png" for name in masks]


def last_number(package: Path, script: str, *arguments: object) -> float | None:
    command = [sys.executable, "-c", script, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(package)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, cwd=package)
    return None if done.returncode else float(done.stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    other, ours = parser.parse_args().against, Path(nephroloop.__file__).parents[1]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for file in tubule_files(folder):
            arguments = _READ, folder / "slide.png", file, COLUMNS * ROWS
            now, before = last_number(ours, *arguments), other and last_number(other, *arguments)
            ratio = f", {before / now:.1f} times as fast" if now and before else ""
            print(f"{file.name}: {now:.2f} s of CPU{ratio}", flush=True)
        for file in large_masks(folder):
            peak_kb = last_number(ours, _CONVERT, file, file.with_suffix(".geojson"))
            assert peak_kb
            print(f"{file.name}: at most {peak_kb / 1e6:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
