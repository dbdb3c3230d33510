"""A 40x needle-biopsy slide of 2.2 gigapixels, whose three cores are cut from a real section."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

from nephroloop import open_slide
from nephroloop.slides.box import Box

UM_PER_PX = 0.2527
TILE = 240
GLASS = (238, 236, 239)
_CANVAS_UM_PER_PX = 8 * UM_PER_PX
_CORE_UM = 11_700, 1000
_TILTS = 7, -3, 4


def build_biopsy(section: Path, path: Path, width: int = 64_000, height: int = 34_400) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        canvas = _lay_cores(section, (height // 8, width // 8))
        description = f"Aperio Image Library\n{width}x{height}|AppMag = 40|MPP = {UM_PER_PX}"
        with tifffile.TiffWriter(draft := path.with_suffix(".part")) as tiff:
            for downsample in (1, 4, 16):
                tiff.write(
                    _tiles(canvas, downsample),
                    shape=(height // downsample, width // downsample, 3),
                    dtype=np.uint8,
                    tile=(TILE, TILE),
                    compression="jpeg",
                    description=description,
                    metadata=None,
                )
        draft.replace(path)
    return path


def _lay_cores(section: Path, shape: tuple[int, int]) -> np.ndarray:
    """The slide at an eighth of its size. The cores are the strips that hold the most tissue."""
    slide = open_slide(section)
    mask, step = slide.tissue.mask, slide.tissue.um_per_px
    length, width = (round(um / _CANVAS_UM_PER_PX) for um in _CORE_UM)
    size = tuple(round(um / step) for um in _CORE_UM)
    cover = cv2.blur(mask.astype(np.float32), size, borderType=cv2.BORDER_CONSTANT)
    canvas = np.full((*shape, 3), GLASS, np.uint8)
    for index, tilt in enumerate(_TILTS):
        row, column = np.unravel_index(cover.argmax(), cover.shape)
        cover[max(0, row - size[1]) : row + size[1]] = 0
        x, y = (round(n * step / _CANVAS_UM_PER_PX) for n in (column, row))
        strip = Box(0, 0, length, width).moved(x - length // 2, y - width // 2)
        placing = cv2.getRotationMatrix2D((length / 2, width / 2), tilt, 1)
        placing[:, 2] += 700 + 400 * index, 550 + 1350 * index
        core = slide.read(strip, _CANVAS_UM_PER_PX)
        cv2.warpAffine(
            core, placing, canvas.shape[1::-1], canvas, borderMode=cv2.BORDER_TRANSPARENT
        )
    return canvas


def _tiles(canvas: np.ndarray, downsample: int) -> Iterator[bytes]:
    """Enlarged tissue is smooth, so noise makes it as costly to decode as a real scan."""
    span = TILE * downsample // 8
    noise = np.random.default_rng(0).normal(0, 9 if downsample < 8 else 0, (TILE, TILE, 1))
    noise = noise.repeat(3, axis=2).astype(np.int16)
    glass = _jpeg(np.full((TILE, TILE, 3), GLASS, np.uint8))
    padded = cv2.copyMakeBorder(canvas, 0, span, 0, span, cv2.BORDER_CONSTANT, value=GLASS)
    for top in range(0, len(canvas), span):
        for left in range(0, canvas.shape[1], span):
            part = padded[top : top + span, left : left + span]
            if (part[..., 1] == GLASS[1]).all():
                yield glass
            else:
                tile = cv2.resize(part, (TILE, TILE), interpolation=cv2.INTER_LINEAR)
                yield _jpeg(cv2.add(tile, noise, dtype=cv2.CV_8U))


def _jpeg(tile: np.ndarray) -> bytes:
    return bytes(imagecodecs.jpeg8_encode(tile, level=75))
