"""Pixels from a TIFF of any compression, colour mode and depth, a tile or a strip at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from nephroloop.errors import DamagedSlideError, SlideError
from nephroloop.slides.colour import PixelFormat, channels_error, used_bits, usual_mode
from nephroloop.slides.tiles import Opener, Place, TiledPyramid, fetch

Pages = Sequence[Any]
"""tifffile's pages or frames: one, or one each for red, green and blue."""

_JPEG = COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY
_SAMPLED_PER_SIDE = 6


class _Level:
    def __init__(self, pages: Pages) -> None:
        self.page = page = pages[0].keyframe
        self.tile_size = (
            (page.tilewidth, page.tilelength)
            if page.is_tiled
            else (page.imagewidth, min(page.rowsperstrip, page.imagelength))
        )
        self.grid = (
            -(-page.imagelength // self.tile_size[1]),
            -(-page.imagewidth // self.tile_size[0]),
        )
        self.decode = page.decode
        # Each is (planes, rows, columns). A planar page has a plane for each band.
        self.offsets, self.sizes = (
            np.array([getattr(own, tag) for own in pages], np.int64).reshape(-1, *self.grid)
            for tag in ("dataoffsets", "databytecounts")
        )
        self.tables = [own.jpegtables for own in pages for _ in range(page.shaped[0])]


class TiffPyramid(TiledPyramid):
    def __init__(self, name: str, opener: Opener, levels: Mapping[int, Pages]) -> None:
        self._name, self._opener = name, opener
        self._levels = {downsample: _Level(pages) for downsample, pages in levels.items()}
        self.downsamples = sorted(levels)
        page = self._levels[1].page
        self.width, self.height = page.imagewidth, page.imagelength
        self._format = self._pixel_format(page, len(levels[1]) * page.samplesperpixel)

    def tile_size(self, downsample: int) -> tuple[int, int]:
        return self._levels[downsample].tile_size

    def decode(
        self, downsample: int, places: Sequence[Place]
    ) -> Iterator[tuple[Place, np.ndarray]]:
        for place, samples in self._samples(self._levels[downsample], places):
            yield place, self._format.to_rgb(samples)

    def _samples(
        self, level: _Level, places: Sequence[Place]
    ) -> Iterator[tuple[Place, np.ndarray]]:
        """(height, width, bands) of each tile, as it is stored."""
        stored = [place for place in places if level.sizes[:, *place].all()]
        planes = [
            dict(fetch(self._opener, offsets, sizes, stored))
            for offsets, sizes in zip(level.offsets, level.sizes, strict=True)
        ]
        for place in stored:
            index = place[0] * level.grid[1] + place[1]
            try:
                bands = [
                    level.decode(plane.pop(place), index, jpegtables=tables)[0][0]
                    for plane, tables in zip(planes, level.tables, strict=True)
                ]
            except Exception as error:  # Each codec has errors of its own.
                raise DamagedSlideError(self._name) from error
            yield place, bands[0] if len(bands) == 1 else np.dstack(bands)

    def _pixel_format(self, page: tifffile.TiffPage, bands: int) -> PixelFormat:
        mode = _mode(self._name, page, bands)
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            colours = page.colormap.T[None, :256]
            palette = PixelFormat("RGB", used_bits(self._name, colours)).to_rgb(colours)[0]
            return PixelFormat(mode, palette=np.resize(palette, (256, 3)))
        is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE
        inverse = (
            np.arange(255, -1, -1, dtype=np.uint8).repeat(3).reshape(256, 3)
            if is_inverted
            else None
        )
        bits = page.bitspersample
        # Where zero is white, the largest value says nothing of the depth.
        if bits > 8 and not (is_inverted or mode == "CMYK"):
            bits = self._used_bits(len(mode.rstrip("AaX")))
        return PixelFormat(mode, bits, inverse)

    def _used_bits(self, colour_bands: int) -> int:
        level = self._levels[self.downsamples[-1]]
        rows, columns = (
            range(0, count, math.ceil(count / _SAMPLED_PER_SIDE)) for count in level.grid
        )
        tiles = self._samples(level, list(product(rows, columns)))
        return max(
            (used_bits(self._name, tile[..., :colour_bands]) for _, tile in tiles), default=8
        )


def _mode(name: str, page: tifffile.TiffPage, bands: int) -> str:
    extra: Any = page.extrasamples[-1] if page.extrasamples else None
    match page.photometric:
        case PHOTOMETRIC.SEPARATED if bands == 4:
            return "CMYK"
        case PHOTOMETRIC.YCBCR if bands == 3:
            return "RGB" if page.compression in _JPEG else "YCbCr"
        case PHOTOMETRIC.RGB if bands == 4 and extra is not None:
            return {EXTRASAMPLE.ASSOCALPHA: "RGBa", EXTRASAMPLE.UNASSALPHA: "RGBA"}.get(
                extra, "RGBX"
            )
        case PHOTOMETRIC.MINISBLACK if bands in (2, 4) and not extra:
            raise channels_error(name, bands)
        case PHOTOMETRIC.RGB | PHOTOMETRIC.MINISBLACK | PHOTOMETRIC.MINISWHITE:
            return usual_mode(name, bands)
        case PHOTOMETRIC.PALETTE if page.bitspersample <= 8:
            return "P"
    mode = getattr(page.photometric, "name", page.photometric)
    raise SlideError(name, f"has the colour mode {mode}, which cannot be read. Export it as RGB.")
