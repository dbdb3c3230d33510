"""The fast way into SVS and other JPEG-tiled TIFF, and the check that a TIFF is whole."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tifffile

from nephroloop.errors import DamagedSlideError
from nephroloop.slides.box import Box

# A JPEG decoder can give a half, a quarter or an eighth of the size, for less than the full work.
_REDUCTIONS = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}
_START = b"\xff\xd8"
# The Adobe marker that says "these channels are RGB", which Aperio's tiles leave to the TIFF tags.
_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"


def is_cut_off(path: Path) -> bool:
    """Readers skip a TIFF's missing levels, or fill in its missing tiles, with no error."""
    try:
        with tifffile.TiffFile(path) as tiff:
            size = tiff.filehandle.size
            for page in (*tiff.pages, *(level.keyframe for level in _sub_levels(tiff))):
                if np.add(page.dataoffsets, page.databytecounts).max(initial=0) > size:
                    return True
            tiff.filehandle.seek(tiff.pages.next_page_offset)
            (following,) = struct.unpack(
                tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize)
            )
            return following >= size
    except (tifffile.TiffFileError, ValueError, IndexError, TypeError, struct.error):
        with path.open("rb") as file:
            return file.read(3) in (b"II*", b"II+", b"MM\0")


def _sub_levels(tiff: tifffile.TiffFile) -> list:
    return tiff.series[0].levels[1:] if tiff.pages.first.subifds else []


@dataclass(frozen=True, eq=False)
class _Level:
    header: bytes
    """What turns a stored tile into a whole JPEG file."""
    offsets: np.ndarray
    """(rows, columns), as is `sizes`."""
    sizes: np.ndarray
    tile_width: int
    tile_height: int


class JpegTiffPyramid:
    """Decodes only the tiles asked for, at reduced size, with no lock between threads."""

    def __init__(self, path: Path, width: int, height: int, levels: dict[int, _Level]) -> None:
        self._path = path
        self.width, self.height = width, height
        self._plans = {
            downsample * reduction: (level, reduction)
            for downsample, level in sorted(levels.items())
            for reduction in _REDUCTIONS
        }
        self.downsamples = sorted(self._plans)

    @classmethod
    def open(cls, path: Path, width: int, height: int) -> "JpegTiffPyramid | None":
        """None unless the file is a plain grid of JPEG tiles, `width` by `height`."""
        try:
            tiff = tifffile.TiffFile(path)
        except tifffile.TiffFileError:
            return None
        with tiff:
            # These makers' tiles overlap, or lie elsewhere than their grid says.
            if tiff.is_philips or tiff.is_bif or tiff.is_scn or tiff.is_ndpi:
                return None
            if "MedScan" in tiff.pages.first.software:
                return None
            levels: dict[int, _Level] = {}
            for page in (*tiff.pages, *(level.keyframe for level in _sub_levels(tiff))):
                page = page.aspage()
                downsample = round(width / page.imagewidth)
                fits = (
                    downsample > 0
                    and abs(page.imagewidth - width / downsample) <= 1
                    and abs(page.imagelength - height / downsample) <= 1
                )
                if fits and _is_plain_jpeg(page):
                    levels.setdefault(downsample, _describe(page))
        return cls(path, width, height, levels) if 1 in levels else None

    def read(self, downsample: int, box: Box) -> np.ndarray:
        level, reduction = self._plans[downsample]
        width, height = level.tile_width // reduction, level.tile_height // reduction
        grid = box.reduced(width, height).clipped(Box(0, 0, *level.offsets.shape[::-1]))
        pixels = np.full((box.height, box.width, 3), 255, np.uint8)
        with self._path.open("rb", buffering=0) as file:
            for row, column in np.argwhere(level.sizes[grid.slices]).tolist():
                row, column = row + grid.top, column + grid.left
                data = os.pread(file.fileno(), level.sizes[row, column], level.offsets[row, column])
                tile = self._decode(level.header + data[len(_START) :], reduction)
                held = Box(0, 0, tile.shape[1], tile.shape[0]).moved(column * width, row * height)
                shared = held.clipped(box)
                pixels[shared.within(box)] = tile[shared.within(held)]
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels)

    def _decode(self, jpeg: bytes, reduction: int) -> np.ndarray:
        flags = _REDUCTIONS[reduction] | cv2.IMREAD_IGNORE_ORIENTATION
        tile = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags)
        if tile is None:
            raise DamagedSlideError(self._path.name)
        return tile


def _is_plain_jpeg(page: tifffile.TiffPage) -> bool:
    return (
        page.is_tiled
        and page.compression == tifffile.COMPRESSION.JPEG
        and page.planarconfig == tifffile.PLANARCONFIG.CONTIG
        and (page.samplesperpixel, page.bitspersample, page.imagedepth) == (3, 8, 1)
        and page.tilewidth % 8 == page.tilelength % 8 == 0
    )


def _describe(page: tifffile.TiffPage) -> _Level:
    marker = _RGB_MARKER if page.photometric == tifffile.PHOTOMETRIC.RGB else b""
    tables = (page.jpegtables or b"")[2:-2]
    grid = page.chunked[:2]
    offsets, sizes = (np.reshape(v, grid) for v in (page.dataoffsets, page.databytecounts))
    return _Level(_START + marker + tables, offsets, sizes, page.tilewidth, page.tilelength)
