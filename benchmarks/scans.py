"""Needle-biopsy slides as scanners write them, with cores that are cut from a section."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

from benchmarks.data import OUT, real_data
from nephroloop import open_slide
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

GLASS = (238, 236, 239)
JPEG, JPEG_2000 = 7, 33005
_CORE_WIDTH_UM = 1000
_CANVAS_UM_PER_PX = 2


@dataclass(frozen=True)
class Scan:
    name: str
    size: tuple[int, int]
    cores: tuple[tuple[float, float, float], ...]
    """Each one's centre in µm, and its tilt in degrees."""
    core_um: float = 7000
    section: str = "0486052bb"
    um_per_px: float = 0.499
    downsamples: tuple[int, ...] = (1, 2, 4, 8, 16, 32)
    tile: int = 256
    compression: int = JPEG

    def build(self, section: Slide | None = None) -> Path:
        """It is kept for the next run."""
        if not (path := OUT / f"{self.name}.svs").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            section = section or open_slide(real_data() / f"sections/test/{self.section}.tif")
            canvas, (width, height) = self._lay_cores(section), self.size
            facts = f"{width}x{height}|AppMag = {10 / self.um_per_px:.0f}|MPP = {self.um_per_px}"
            with tifffile.TiffWriter(draft := path.with_suffix(".part")) as tiff:
                for downsample in self.downsamples:
                    tiff.write(
                        self._tiles(canvas, downsample),
                        shape=(height // downsample, width // downsample, 3),
                        dtype=np.uint8,
                        tile=(self.tile, self.tile),
                        compression=self.compression,
                        description=f"Aperio Image Library\n{facts}",
                        metadata=None,
                    )
            draft.replace(path)
        return path

    @property
    def _reduction(self) -> int:
        return 2 ** round(math.log2(_CANVAS_UM_PER_PX / self.um_per_px))

    def _lay_cores(self, section: Slide) -> np.ndarray:
        """The slide at about the section's scale. The cores are the strips with the most tissue."""
        mask, step = section.tissue.mask, section.tissue.um_per_px
        um_per_px = self._reduction * self.um_per_px
        length, width = (round(um / um_per_px) for um in (self.core_um, _CORE_WIDTH_UM))
        size = tuple(round(um / step) for um in (self.core_um, _CORE_WIDTH_UM))
        cover = cv2.blur(mask.astype(np.float32), size, borderType=cv2.BORDER_CONSTANT)
        canvas = np.full(
            (*(side // self._reduction for side in self.size[::-1]), 3), GLASS, np.uint8
        )
        for *centre, tilt in self.cores:
            row, column = np.unravel_index(cover.argmax(), cover.shape)
            cover[max(0, row - size[1]) : row + size[1]] *= 0.1
            x, y = (round(n * step / um_per_px) for n in (column, row))
            strip = Box(0, 0, length, width).moved(x - length // 2, y - width // 2)
            placing = cv2.getRotationMatrix2D((length / 2, width / 2), tilt, 1)
            placing[:, 2] += np.divide(centre, um_per_px) - (length / 2, width / 2)
            core = section.read(strip, um_per_px)
            cv2.warpAffine(
                core, placing, canvas.shape[1::-1], canvas, borderMode=cv2.BORDER_TRANSPARENT
            )
        return canvas

    def _tiles(self, canvas: np.ndarray, downsample: int) -> Iterator[bytes]:
        """Enlarged tissue is smooth, so noise makes it as costly to decode as a real scan."""
        side, span = self.tile, self.tile * downsample // self._reduction
        noise = np.random.default_rng(0).normal(0, 9 * (span < side), (side, side, 1))
        noise = noise.repeat(3, axis=2).astype(np.int16)
        glass = self._encode(np.full((side, side, 3), GLASS, np.uint8))
        padded = cv2.copyMakeBorder(canvas, 0, span, 0, span, cv2.BORDER_CONSTANT, value=GLASS)
        how = cv2.INTER_LINEAR if span < side else cv2.INTER_AREA
        for top in range(0, len(canvas), span):
            for left in range(0, canvas.shape[1], span):
                part = padded[top : top + span, left : left + span]
                if (part[..., 1] == GLASS[1]).all():
                    yield glass
                else:
                    tile = cv2.resize(part, (side, side), interpolation=how)
                    yield self._encode(cv2.add(tile, noise, dtype=cv2.CV_8U))

    def _encode(self, tile: np.ndarray) -> bytes:
        if self.compression == JPEG:
            return bytes(imagecodecs.jpeg8_encode(tile, level=75))
        return bytes(imagecodecs.jpeg2k_encode(tile, level=33, codecformat="j2k", reversible=False))


_AT_40X = {"um_per_px": 0.2527, "downsamples": (1, 4, 16), "tile": 240}
BIOPSY = Scan(
    "biopsy-40x",
    (64_000, 34_400),
    ((7265, 1612, 7), (8074, 4341, -3), (8882, 7070, 4)),
    core_um=11_700,
    section="1e2425f28",
    **_AT_40X,
)
MOSTLY_GLASS = replace(BIOPSY, name="huge-40x", size=(100_000, 100_000))
ONE_CORE = Scan("one-core", (16_384, 5120), ((4100, 1280, 8),))
TEN_CORES = Scan(
    "ten-cores",
    (32_768, 25_600),
    tuple((4100 + 8170 * (n // 5), 1280 + 2550 * (n % 5), 8 * (-1) ** n) for n in range(10)),
)
SLANTED = Scan("slanted", (16_384, 14_336), ((4100, 3570, 40),))
NO_PYRAMID = replace(ONE_CORE, name="no-pyramid", downsamples=(1,))
IN_JPEG_2000 = replace(
    ONE_CORE, name="jpeg-2000", size=(32_384, 10_112), compression=JPEG_2000, **_AT_40X
)
