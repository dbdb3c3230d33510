"""The fast way into SVS and other JPEG-tiled TIFF."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import tifffile

from nephroloop.errors import DamagedSlideError
from nephroloop.slides.box import Box
from nephroloop.slides.pyramid import level_box
from nephroloop.slides.resampling import reduced
from nephroloop.slides.tiles import WIDEST_TILE_PX, Opener, Place, TiledPyramid, fetch

_JPEG_START = b"\xff\xd8"
# The Adobe marker that says "these channels are RGB", which Aperio's tiles leave to the TIFF tags.
_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
# A JPEG decoder can give a half, a quarter or an eighth of the size, for less than the full work.
# These flags hold only the size: the colour is another flag.
_REDUCTIONS = {
    1: cv2.IMREAD_GRAYSCALE,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}


@dataclass(frozen=True, eq=False)
class JpegLevel:
    width: int
    height: int
    tile_width: int
    tile_height: int
    header: bytes
    """What stands in for a stored tile's first two bytes, to make a whole JPEG file of it."""
    offsets: np.ndarray
    """(rows, columns), as is `sizes`."""
    sizes: np.ndarray


class JpegPyramid(TiledPyramid):
    """Decodes only the tiles asked for, at reduced size, with no lock between threads."""

    def __init__(self, name: str, opener: Opener, levels: dict[int, JpegLevel]) -> None:
        self._name, self._opener = name, opener
        self.width, self.height = levels[1].width, levels[1].height
        self._plans = {
            downsample * reduction: (level, reduction)
            for downsample, level in sorted(levels.items())
            for reduction in _REDUCTIONS
        }
        self.downsamples = sorted(self._plans)
        self._levels = levels

    @classmethod
    def of(cls, name: str, opener: Opener, pages: Mapping[int, tifffile.TiffPage]) -> "JpegPyramid":
        """From each downsample's page."""
        return cls(name, opener, {key: _jpeg_level(page) for key, page in pages.items()})

    def tile_size(self, downsample: int) -> tuple[int, int]:
        level, reduction = self._plans[downsample]
        return level.tile_width // reduction, level.tile_height // reduction

    def decode(
        self, downsample: int, places: Sequence[Place]
    ) -> Iterator[tuple[Place, np.ndarray]]:
        level, reduction = self._plans[downsample]
        flags = _REDUCTIONS[reduction] | cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        stored = [place for place in places if level.sizes[place]]
        if len(stored) < len(places):
            yield from self._from_finer_level(downsample, set(places) - set(stored))
        for place, data in fetch(self._opener, level.offsets, level.sizes, stored):
            jpeg = np.frombuffer(level.header + data[len(_JPEG_START) :], np.uint8)
            tile = cv2.imdecode(jpeg, flags) if data.startswith(_JPEG_START) else None
            if tile is None:
                raise DamagedSlideError(self._name)
            yield place, tile

    def _from_finer_level(
        self, downsample: int, places: set[Place]
    ) -> Iterator[tuple[Place, np.ndarray]]:
        """Aperio leaves some tiles of a coarse level empty, though there is tissue beneath."""
        own = downsample // self._plans[downsample][1]
        if own == 1:
            return
        finer = JpegPyramid(
            self._name, self._opener, {d: level for d, level in self._levels.items() if d < own}
        )
        source = max(d for d in finer.downsamples if downsample % d == 0)
        width, height = self.tile_size(downsample)
        for row, column in places:
            box = Box(0, 0, width, height).moved(column * width, row * height)
            box = box.scaled(downsample // source).clipped(level_box(finer, source))
            if not box.is_empty and finer._has_tiles(box.scaled(source)):
                yield (row, column), reduced(finer.read(source, box), downsample // source)

    def _has_tiles(self, box: Box) -> bool:
        """Whether anything of `box`, in full-resolution pixels, was scanned."""
        level = self._levels[1]
        return bool(level.sizes[box.reduced(level.tile_width, level.tile_height).slices].any())


def is_tiled_jpeg(page: tifffile.TiffPage) -> bool:
    return (
        page.is_tiled
        and page.compression == tifffile.COMPRESSION.JPEG
        and page.planarconfig == tifffile.PLANARCONFIG.CONTIG
        and (page.samplesperpixel, page.bitspersample, page.imagedepth) == (3, 8, 1)
        and page.tilewidth % 8 == page.tilelength % 8 == 0
        and max(page.tilewidth, page.tilelength) <= WIDEST_TILE_PX
        and page.photometric in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
        and len(page.dataoffsets) == math.prod(page.chunked)
    )


def _jpeg_level(page: tifffile.TiffPage) -> JpegLevel:
    marker = _RGB_MARKER if page.photometric == tifffile.PHOTOMETRIC.RGB else b""
    header = _JPEG_START + marker + (page.jpegtables or b"")[2:-2]
    places = np.array([page.dataoffsets, page.databytecounts]).astype(np.int64, casting="same_kind")
    if places.min() < 0:
        raise ValueError("a tile lies before the file's start")
    grids = places.reshape(2, *page.chunked[:2])
    return JpegLevel(
        page.imagewidth, page.imagelength, page.tilewidth, page.tilelength, header, *grids
    )
