"""The fast way into SVS and other JPEG-tiled TIFF."""

from collections.abc import Iterator

import cv2
import numpy as np

from nephroloop.errors import DamagedSlideError
from nephroloop.slides.box import Box
from nephroloop.slides.tiff import JPEG_START, JpegLevel, Opener, Tiff

# Tiles this near each other are fetched in one read, which matters when each read is a request.
_GAP_BYTES = 256 * 1024
# A JPEG decoder can give a half, a quarter or an eighth of the size, for less than the full work.
_REDUCTIONS = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


class JpegPyramid:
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

    @classmethod
    def fitted(
        cls, name: str, opener: Opener, tiff: Tiff, width: int, height: int
    ) -> "JpegPyramid | None":
        """None unless the file's JPEG tiles are the image that large-image says it has."""
        levels: dict[int, JpegLevel] = {}
        for level in tiff.jpeg_levels:
            downsample = max(1, round(width / level.width))
            misfits = width / downsample - level.width, height / downsample - level.height
            if max(map(abs, misfits)) < 1:
                levels.setdefault(downsample, level)
        return cls(name, opener, levels) if 1 in levels else None

    def read(self, downsample: int, box: Box) -> np.ndarray:
        level, reduction = self._plans[downsample]
        width, height = level.tile_width // reduction, level.tile_height // reduction
        pixels = np.full((box.height, box.width, 3), 255, np.uint8)
        for row, column, data in self._fetch(level, box.reduced(width, height)):
            tile = self._decode(level, data, reduction)
            held = Box(0, 0, tile.shape[1], tile.shape[0]).moved(column * width, row * height)
            shared = held.clipped(box)
            pixels[shared.within(box)] = tile[shared.within(held)]
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels)

    def _fetch(self, level: JpegLevel, grid: Box) -> Iterator[tuple[int, int, bytes]]:
        """The row, column and bytes of each stored tile. One that was never scanned has none."""
        rows, columns = np.nonzero(level.sizes[grid.slices])
        rows, columns = rows + grid.top, columns + grid.left
        starts = level.offsets[rows, columns]
        tiles = np.column_stack([starts, starts + level.sizes[rows, columns], rows, columns])
        tiles = tiles[np.argsort(starts)]
        breaks = np.flatnonzero(tiles[1:, 0] - tiles[:-1, 1] > _GAP_BYTES) + 1
        with self._opener() as file:
            for run in filter(len, np.split(tiles, breaks)):
                first = file.seek(int(run[0, 0]))
                data = file.read(int(run[:, 1].max()) - first)
                for start, end, row, column in run.tolist():
                    yield row, column, data[start - first : end - first]

    def _decode(self, level: JpegLevel, data: bytes, reduction: int) -> np.ndarray:
        jpeg = np.frombuffer(level.header + data[len(JPEG_START) :], np.uint8)
        flags = _REDUCTIONS[reduction] | cv2.IMREAD_IGNORE_ORIENTATION
        tile = cv2.imdecode(jpeg, flags) if data.startswith(JPEG_START) else None
        if tile is None:
            raise DamagedSlideError(self._name)
        return tile
