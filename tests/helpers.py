import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import ArrayPyramid, Slide

PINK = (200, 120, 190)
DEFAULT_LAYERS = ["Glomeruli", "Cortex", "IFTA", "Arteries", "Arterial components"]
STORED = Path(__file__).with_name("stored")


def require(present, reason):
    """Skip where a real part is absent, except in CI."""
    if not present:
        (pytest.fail if os.environ.get("NEPHROLOOP_NO_SKIPS") else pytest.skip)(reason)


def slide_of(pixels, um_per_px, name="slide.tif"):
    return Slide(name, ArrayPyramid(pixels), Scale(um_per_px, "given"))


def filled(width, height, colour=PINK):
    return np.full((height, width, 3), colour, np.uint8)


def save_picture(path, pixels, **options):
    Image.fromarray(pixels).save(path, **options)
    return path


def dice(first, second):
    """Of two collections of shapes."""
    a, b = (shapely.union_all([shape.geometry for shape in shapes]) for shapes in (first, second))
    return 2 * (a & b).area / (a.area + b.area)


def run_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def named(layers, name="Glomeruli"):
    (layer,) = (layer for layer in layers if layer.name == name)
    return layer


def found_mm2(tissue):
    return np.count_nonzero(tissue.mask) * tissue.um_per_px**2 / 1e6
