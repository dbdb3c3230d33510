"""The fast way into SVS and other JPEG-tiled TIFF."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from nephroloop.errors import DamagedSlideError
from nephroloop.slides.tiff import JPEG_START, JpegLevel, Opener, Tiff
from nephroloop.slides.tiles import Place, TiledPyramid

# Tiles this near each other are fetched in one read, which matters when each read is a request.
_GAP_BYTES = 256 * 1024
# A JPEG decoder can give a half, a quarter or an eighth of the size, for less than the full work.
# These flags hold only the size: the colour is another flag.
_REDUCTIONS = {
    1: cv2.IMREAD_GRAYSCALE,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}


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

    def tile_size(self, downsample: int) -> tuple[int, int]:
        level, reduction = self._plans[downsample]
        return level.tile_width // reduction, level.tile_height // reduction

    def decode(
        self, downsample: int, places: Sequence[Place]
    ) -> Iterator[tuple[Place, np.ndarray]]:
        level, reduction = self._plans[downsample]
        flags = _REDUCTIONS[reduction] | cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        for place, data in self._fetch(level, places):
            jpeg = np.frombuffer(level.header + data[len(JPEG_START) :], np.uint8)
            tile = cv2.imdecode(jpeg, flags) if data.startswith(JPEG_START) else None
            if tile is None:
                raise DamagedSlideError(self._name)
            yield place, tile

    def _fetch(self, level: JpegLevel, places: Sequence[Place]) -> Iterator[tuple[Place, bytes]]:
        runs: list[list[tuple[int, int, Place]]] = []
        for start, size, place in sorted((level.offsets[p], level.sizes[p], p) for p in places):
            if size and runs and start - runs[-1][-1][1] <= _GAP_BYTES:
                runs[-1].append((start, start + size, place))
            elif size:
                runs.append([(start, start + size, place)])
        with self._opener() as file:
            for run in runs:
                first = file.seek(run[0][0])
                data = file.read(max(end for _, end, _ in run) - first)
                for start, end, place in run:
                    yield place, data[start - first : end - first]
