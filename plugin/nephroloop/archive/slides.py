"""Open a slide that is in the archive. Only the pixels that are read cross the network."""

import io
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from nephroloop.archive.client import Archive, Document
from nephroloop.errors import ArchiveError, EmptySlideError, SlideError
from nephroloop.slides.box import Box
from nephroloop.slides.jpeg_pyramid import JpegPyramid
from nephroloop.slides.large_image_pyramid import to_rgb
from nephroloop.slides.scale import find_scale, scan_corner
from nephroloop.slides.slide import Slide
from nephroloop.slides.tiff import inspect_tiff


def open_item(archive: Archive, item: Document, um_per_px: float | None = None) -> Slide:
    """The slide as the viewer shows it, with the same size and coordinates."""
    name = item["name"]
    if item["size"] == 0:
        raise EmptySlideError(name)
    if "largeImage" not in item or item["largeImage"].get("expected"):
        raise SlideError(
            name,
            "is not one that the archive can show: it is damaged or cut off, or is not a slide. "
            "Upload it again.",
        )
    file = archive.getFile(item["largeImage"]["fileId"])

    def opener() -> BinaryIO:
        return io.BufferedReader(_RemoteFile(archive, file), 64 * 1024)

    tiff = inspect_tiff(name, opener)
    tiles = archive.get(f"item/{item['_id']}/tiles")
    scale = find_scale(name, tiles, um_per_px)
    pyramid = JpegPyramid.fitted(name, opener, tiff, tiles["sizeX"], tiles["sizeY"])
    if pyramid:  # The file's own tiles are the whole image, so it has no bounds.
        return Slide(name, pyramid, scale)
    corner = scan_corner(archive.get(f"item/{item['_id']}/tiles/internal_metadata"))
    return Slide(name, _ServerPyramid(archive, item, tiles), scale, corner)


class _RemoteFile(io.RawIOBase):
    """A file in the archive, read by ranges."""

    def __init__(self, archive: Archive, file: Document) -> None:
        self._archive, self._file, self._position = archive, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file["size"])[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        start, end = self._position, min(self._position + len(buffer), self._file["size"])
        if end <= start:
            return 0
        path = f"file/{self._file['_id']}/download"
        data = self._archive.get_bytes(path, offset=start, endByte=end)
        if len(data) != end - start:
            raise ArchiveError(
                self._file["name"], "did not arrive whole from the archive. Try again."
            )
        buffer[: len(data)] = data
        self._position = end
        return len(data)


class _ServerPyramid:
    """Pixels that the server decodes: any format that it reads, in however many files."""

    def __init__(self, archive: Archive, item: Document, tiles: Document) -> None:
        self._archive, self._path = archive, f"item/{item['_id']}/tiles/region"
        self.width, self.height = tiles["sizeX"], tiles["sizeY"]
        self.downsamples = [2**level for level in range(tiles["levels"])]

    def read(self, downsample: int, box: Box) -> np.ndarray:
        reply = self._archive.get_bytes(
            self._path,
            **box.scaled(downsample)._asdict(),
            width=box.width,
            height=box.height,
            encoding="TIFF",
            style='{"icc": false}',
        )
        return to_rgb(np.atleast_3d(np.asarray(Image.open(io.BytesIO(reply)))))
