"""Slides of serial sections, built from needle cores that are cut out of real tissue."""

import cv2
import numpy as np
from shapely import Point

from nephroloop.slides.box import Box
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import ArrayPyramid, Slide

UM_PER_PX = 8
_LENGTH_PX, _WIDTH_PX = 700, 110
_GLASS = (240, 238, 241)


def cores_of(section: Slide) -> list[np.ndarray]:
    """Strips of solid tissue, all of one shape, that do not overlap."""
    pixels = section.read(section.extent(UM_PER_PX), UM_PER_PX)
    free = cv2.resize(section.tissue.mask.view(np.uint8), pixels.shape[1::-1]) > 0
    cores = []
    for top in range(0, len(free), _WIDTH_PX):
        for left in range(0, free.shape[1], 50):
            box = Box(0, 0, _LENGTH_PX, _WIDTH_PX).moved(left, top).slices
            if free[box].sum() > 0.98 * _LENGTH_PX * _WIDTH_PX:
                cores.append(pixels[box])
                free[box] = False
    return cores


def serial_slide(
    cores: list[np.ndarray], random: np.random.Generator, levels: int = 0, count: int = 0
) -> tuple[Slide, list[tuple[Point, int]]]:
    """A slide, and the centre and level of each of its pieces. Levels lie side by side."""
    levels, count = levels or random.integers(1, 4), count or random.integers(1, 4)
    chosen = random.choice(len(cores), count, replace=False)
    canvas = np.full((count * 300 + 700, levels * 1200 + 100, 3), _GLASS, np.uint8)
    places = []
    for level in range(levels):
        angle = random.uniform(-35, 35) + 180 * (random.random() < 0.3)
        middle = np.array([650 + 1200 * level, len(canvas) / 2]) + random.uniform(-50, 50, 2)
        for row, index in enumerate(chosen):
            across = np.array([np.sin(np.radians(angle)), np.cos(np.radians(angle))])
            centre = middle + across * 260 * (row - (count - 1) / 2)
            _lay(canvas, _recut(cores[index], random), centre, angle + random.uniform(-4, 4))
            places.append((Point(centre), level))
    return Slide("serial", ArrayPyramid(canvas), Scale(UM_PER_PX, "given")), places


def _recut(core: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Another section of it: warped, a little shorter, stained anew, and with other fine detail."""
    grain = cv2.GaussianBlur(random.normal(0, 45, core.shape[:2]), (0, 0), 1.3)[..., None]
    stained = 255 - (255.0 - core) * random.uniform(0.75, 1.1) + grain
    stained[:, : random.integers(60)] = stained[:, _LENGTH_PX - random.integers(1, 60) :] = _GLASS
    padded = cv2.copyMakeBorder(stained.clip(0, 255).astype(np.uint8), *[24] * 4, 0, value=_GLASS)
    size = padded.shape[1::-1]
    field = cv2.resize(random.normal(0, 4, (2, 6, 2)), size, interpolation=cv2.INTER_CUBIC)
    field += np.dstack(np.meshgrid(*map(np.arange, size)))
    return cv2.remap(padded, field.astype(np.float32), None, cv2.INTER_LINEAR, borderValue=_GLASS)


def _lay(canvas: np.ndarray, core: np.ndarray, centre: np.ndarray, angle: float) -> None:
    middle = np.array(core.shape[1::-1]) / 2
    placing = cv2.getRotationMatrix2D(tuple(middle), angle, 1)
    placing[:, 2] += centre - middle
    cv2.warpAffine(core, placing, canvas.shape[1::-1], canvas, borderMode=cv2.BORDER_TRANSPARENT)
