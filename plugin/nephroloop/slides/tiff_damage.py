"""Whether a TIFF is whole. Readers skip a cut-off file's missing levels and tiles in silence."""

import struct

import numpy as np
import tifffile


def checked_pages(tiff: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    """The pages, then the levels that OME-TIFF keeps beneath the first. ValueError if cut off."""
    beneath = []
    for offset in tiff.pages.first.subifds or ():
        tiff.filehandle.seek(offset)
        beneath.append(tifffile.TiffPage(tiff, index=0))
    by_offset: dict[int, tifffile.TiffPage] = {}
    for page in tiff.pages:
        if page.offset in by_offset:  # tifffile 2025 would go round for ever.
            raise ValueError("its pages form a ring")
        by_offset[page.offset] = page.aspage()
    pages = [*by_offset.values(), *beneath]
    if max(_reach(tiff, page) for page in pages) > tiff.filehandle.size:
        raise ValueError("it ends before its pixels do")
    return pages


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
