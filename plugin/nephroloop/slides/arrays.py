"""Between slides and NumPy arrays, for Python's users."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from nephroloop.errors import OptionError, SlideError
from nephroloop.options.segmenting import RegionOptions
from nephroloop.slides.box import Box
from nephroloop.slides.colour import PixelFormat, on_white, used_bits, usual_mode

MAX_ARRAY_PIXELS = 300_000_000
ARRAY = "array"
"""The name of a slide that has no file."""


def as_rgb(picture: np.ndarray | Image.Image) -> np.ndarray:
    """RGB uint8 (height, width, 3), from grey, RGB or RGBA of any depth. It is a copy."""
    if isinstance(picture, Image.Image) and picture.mode[0] not in "IF":
        return on_white(picture)
    samples, name = np.asarray(picture), "The array"
    if samples.ndim not in (2, 3) or not samples.size or samples.dtype.kind not in "uif":
        problem = f"is {samples.dtype} of the shape {samples.shape}"
        raise SlideError(name, f"{problem}. Give numbers, as (height, width, 3) in RGB.")
    samples = np.atleast_3d(samples)
    if samples.shape[0] <= 4 < samples.shape[2]:
        raise SlideError(name, "has its channels first. Give array.transpose(1, 2, 0).")
    mode = usual_mode(name, samples.shape[2])
    bits = used_bits(name, samples[..., : len(mode.rstrip("A"))])
    return np.array(PixelFormat(mode, bits).to_rgb(samples), order="C")


def step_of(um_per_px: float | None, full_um_per_px: float) -> float:
    """How many full-resolution pixels wide an array's pixel is."""
    if um_per_px is None:
        return 1
    if not (isinstance(um_per_px, int | float | np.number) and 0 < um_per_px < math.inf):
        raise OptionError("um_per_px", f"is {um_per_px!r}. Give a pixel size, such as 2.")
    return um_per_px / full_um_per_px


def bounds_of(region: Sequence[float]) -> tuple[float, float, float, float]:
    """Left, top, right and bottom, from left, top, width and height."""
    numbers = RegionOptions(region=region).region or ()
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)) or min(numbers[2:]) <= 0:
        raise OptionError("region", f"is {region}. Give left, top, width and height.")
    left, top, width, height = numbers
    return left, top, left + width, top + height


def boxes_around(bounds: Sequence[Sequence[float]], step: float) -> list[Box]:
    """Each of those full-resolution bounds, in pixels that are `step` wide."""
    boxes = [
        Box(*(math.floor(n / step) for n in own[:2]), *(math.ceil(n / step) for n in own[2:]))
        for own in bounds
    ]
    if (pixels := sum(box.width * box.height for box in boxes)) > MAX_ARRAY_PIXELS:
        raise OptionError(
            "That",
            f"would be {pixels:,} pixels, and the limit is {MAX_ARRAY_PIXELS:,}. Give a larger "
            "um_per_px, or ask for a part.",
        )
    return boxes


def box_of(region: Sequence[float] | None, size: tuple[int, int], step: float) -> Box:
    """A region or, given none, a whole slide of that size, in pixels that are `step` wide."""
    return boxes_around([(0, 0, *size) if region is None else bounds_of(region)], step)[0]
