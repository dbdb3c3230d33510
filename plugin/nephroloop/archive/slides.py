"""Open a slide that is in the archive. Only the pixels that are read cross the network."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from nephroloop.archive.client import Archive, Document
from nephroloop.archive.remote_file import remote_opener
from nephroloop.errors import EmptySlideError, SlideError
from nephroloop.slides.box import Box
from nephroloop.slides.files import read_scan
from nephroloop.slides.focus import sharpest_plane
from nephroloop.slides.large_image_pyramid import focal_planes, frames_to_rgb
from nephroloop.slides.pyramid import level_box
from nephroloop.slides.scale import find_scale, scan_corner
from nephroloop.slides.slide import Slide
from nephroloop.slides.tiles import Place, TiledPyramid

_TILE_PX = 128


def open_item(archive: Archive, item: Document, um_per_px: float | None = None) -> Slide:
    """The slide as the viewer shows it, with the same size and coordinates."""
    name = item["name"]
    if "largeImage" not in item or item["largeImage"].get("expected"):
        if not item.get("size"):
            raise EmptySlideError(name)
        raise SlideError(
            name,
            "is not one that the archive can show: it is damaged or cut off, or is not a slide. "
            "Upload it again. If it is a PNG, make it a large image on its item's page.",
        )
    file = archive.getFile(item["largeImage"]["fileId"])
    opener = remote_opener(archive, file)
    # A DICOMweb item's file has no bytes here. The viewer ignores a picture's EXIF orientation.
    scan = read_scan(name, opener, upright=False) if file.get("size") else None
    tiles = archive.get(f"item/{item['_id']}/tiles")
    if scan and level_box(scan.pyramid, 1)[2:] == (tiles["sizeX"], tiles["sizeY"]):
        stated = scan.scale if any(scan.scale.values()) else tiles
        return Slide(name, scan.pyramid, find_scale(name, stated, um_per_px))
    scale = find_scale(name, tiles, um_per_px)
    planes = [_ServerPyramid(archive, item, tiles, frames) for frames in focal_planes(name, tiles)]
    corner = scan_corner(archive.get(f"item/{item['_id']}/tiles/internal_metadata"))
    return Slide(name, sharpest_plane(name, planes), scale, corner)


class _ServerPyramid(TiledPyramid):
    """Pixels that the server decodes: any format that it reads, in however many files."""

    def __init__(
        self, archive: Archive, item: Document, tiles: Document, frames: Sequence[int]
    ) -> None:
        self._archive, self._path = archive, f"item/{item['_id']}/tiles/region"
        self._name, self._frames = item["name"], frames
        self.width, self.height = tiles["sizeX"], tiles["sizeY"]
        self.downsamples = [2**level for level in range(tiles["levels"])]

    def tile_size(self, downsample: int) -> tuple[int, int]:
        return _TILE_PX, _TILE_PX

    def decode(
        self, downsample: int, places: Sequence[Place]
    ) -> Iterator[tuple[Place, np.ndarray]]:
        """In one request, which costs far more than its pixels do."""
        rows, columns = zip(*places, strict=True)
        box = Box(min(columns), min(rows), max(columns) + 1, max(rows) + 1).scaled(_TILE_PX)
        box = box.clipped(level_box(self, downsample))
        pixels = frames_to_rgb(
            self._name, [self._region(downsample, box, frame) for frame in self._frames]
        )
        for row, column in places:
            tile = Box(column, row, column + 1, row + 1).scaled(_TILE_PX)
            yield (row, column), pixels[tile.within(box)].copy()

    def _region(self, downsample: int, box: Box, frame: int) -> np.ndarray:
        reply = self._archive.get_bytes(
            self._path,
            **box.scaled(downsample)._asdict(),
            width=box.width,
            height=box.height,
            frame=frame,
            encoding="TIFF",
            style='{"icc": false}',
        )
        return np.atleast_3d(np.asarray(Image.open(io.BytesIO(reply))))
