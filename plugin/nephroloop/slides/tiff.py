"""What a TIFF's directories say: whether the file is whole, and where its JPEG tiles are."""

import logging
import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import tifffile

from nephroloop.errors import DamagedSlideError

# tifffile logs what it finds wrong with a file; our one message says it.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)

Opener = Callable[[], BinaryIO]
"""Opens the file anew, on disk or in an archive."""

_ASSOCIATED = re.compile(r"\b(label|macro)\b(?! *=)", re.IGNORECASE)
_WIDEST_TILE_PX = 4096
_DAMAGED = (
    tifffile.TiffFileError, struct.error, ArithmeticError, AttributeError, LookupError, TypeError,
    ValueError,
)  # fmt: skip
JPEG_START = b"\xff\xd8"
# The Adobe marker that says "these channels are RGB", which Aperio's tiles leave to the TIFF tags.
_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"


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


@dataclass(frozen=True)
class Tiff:
    is_ome: bool = False
    jpeg_levels: tuple[JpegLevel, ...] = ()
    aperio_um_per_px: float | None = None
    """If it is an SVS whose first page is JPEG-tiled and gives its scale."""


def inspect_tiff(name: object, opener: Opener) -> Tiff:
    """Read the directories, or nothing if this is no TIFF. A cut-off file is an error.

    Readers would skip its missing levels, or fill in its missing tiles, and say nothing.
    """
    with opener() as file:
        if file.read(3) not in (b"II*", b"II+", b"MM\0"):
            return Tiff()
        file.seek(0)
        try:
            tiff = tifffile.TiffFile(file)
            pages = _pages(tiff)
            if max(_reach(tiff, page) for page in pages) > tiff.filehandle.size:
                raise DamagedSlideError(name)
            # These makers' tiles overlap, or lie elsewhere than their grid says.
            irregular = tiff.is_philips or tiff.is_bif or tiff.is_scn or tiff.is_ndpi
            plain = [] if irregular or "MedScan" in pages[0].software else _levels(tiff, pages)
            levels = tuple(map(_jpeg_level, filter(_is_tiled_jpeg, plain)))
            return Tiff(tiff.is_ome, levels, _aperio_um_per_px(pages[0]) if levels else None)
        except _DAMAGED as error:
            raise DamagedSlideError(name) from error


def _pages(tiff: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    """The pages, and the levels that OME-TIFF keeps beneath the first."""
    beneath = []
    for offset in tiff.pages.first.subifds or ():
        tiff.filehandle.seek(offset)
        beneath.append(tifffile.TiffPage(tiff, index=0))
    pages: dict[int, tifffile.TiffPage] = {}
    for page in tiff.pages:
        if page.offset in pages:  # tifffile 2025 would go round for ever.
            raise ValueError("its pages form a ring")
        pages[page.offset] = page.aspage()
    return [*pages.values(), *beneath]


def _levels(tiff: tifffile.TiffFile, pages: list[tifffile.TiffPage]) -> list[tifffile.TiffPage]:
    """Never the label or macro image, which may name the patient, nor an OME file's others."""
    first, *others = pages[: len(tiff.pages)]
    others = [page for page in others if not (tiff.is_ome or _ASSOCIATED.search(page.description))]
    return [first, *pages[len(tiff.pages) :], *others]


def _reach(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> int:
    """How long the file must be, for this page's pixels, its tags and the page after it."""
    file, layout = tiff.filehandle, tiff.tiff
    file.seek(page.offset)
    (count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    entries = range(file.tell(), file.tell() + count * layout.tagsize, layout.tagsize)
    file.seek(entries.stop)
    (following,) = struct.unpack(layout.offsetformat, file.read(layout.offsetsize))
    ends = [following + 1, np.add(page.dataoffsets, page.databytecounts).max(initial=0)]
    for entry in entries if count > len(page.tags) else ():  # tifffile dropped a tag.
        tag = tifffile.TiffTag.fromfile(tiff, offset=entry, validate=False)
        if tag.dtype in tifffile.TIFF.DATA_FORMATS:
            ends.append(tag.valueoffset + tag.valuebytecount)
    return int(max(ends))


def _aperio_um_per_px(page: tifffile.TiffPage) -> float | None:
    stated = re.search(r"\|\s*MPP = (\d*\.?\d+)\s*(\||$)", page.description)
    return float(stated[1]) if stated and page.is_svs and _is_tiled_jpeg(page) else None


def _is_tiled_jpeg(page: tifffile.TiffPage) -> bool:
    return (
        page.is_tiled
        and page.compression == tifffile.COMPRESSION.JPEG
        and page.planarconfig == tifffile.PLANARCONFIG.CONTIG
        and (page.samplesperpixel, page.bitspersample, page.imagedepth) == (3, 8, 1)
        and page.tilewidth % 8 == page.tilelength % 8 == 0
        and max(page.tilewidth, page.tilelength) <= _WIDEST_TILE_PX
        and page.tags.valueof("Orientation", 1) == 1
        and len(page.dataoffsets) == math.prod(page.chunked)
    )


def _jpeg_level(page: tifffile.TiffPage) -> JpegLevel:
    marker = _RGB_MARKER if page.photometric == tifffile.PHOTOMETRIC.RGB else b""
    header = JPEG_START + marker + (page.jpegtables or b"")[2:-2]
    places = np.array([page.dataoffsets, page.databytecounts]).astype(np.int64, casting="same_kind")
    if places.min() < 0:
        raise ValueError("a tile lies before the file's start")
    grids = places.reshape(2, *page.chunked[:2])
    return JpegLevel(
        page.imagewidth, page.imagelength, page.tilewidth, page.tilelength, header, *grids
    )
