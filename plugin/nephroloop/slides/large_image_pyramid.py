"""Pixels from any file that large-image opens."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from cachetools import LRUCache
from PIL import Image

from nephroloop.errors import DamagedSlideError
from nephroloop.slides.box import Box


class LargeImagePyramid:
    def __init__(self, name: str, source: Any) -> None:
        self._name = name
        self._source = source
        # large-image's shared tile cache would grow with the slide, up to a share of all memory.
        source.cache = LRUCache(16)
        self.width, self.height = source.sizeX, source.sizeY
        # large-image 1.35 offers every power of two, and only this says which are really stored.
        stored = source._nonemptyLevelsList() or [True] * source.levels
        self.downsamples = sorted({1} | {2**i for i, s in enumerate(reversed(stored)) if s})
        with self._explained():
            self._frames = _colour_frames(source)

    def read(self, downsample: int, box: Box) -> np.ndarray:
        with self._explained():
            planes = [self._read_frame(downsample, box, frame) for frame in self._frames]
        return to_rgb(planes[0] if len(planes) == 1 else np.dstack([p[..., 0] for p in planes]))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each reader beneath large-image has errors of its own.
            raise DamagedSlideError(self._name) from error

    def _read_frame(self, downsample: int, box: Box, frame: int) -> np.ndarray:
        source = self._source
        level = source.levels - downsample.bit_length()
        width, height = source.tileWidth, source.tileHeight
        pixels = None
        grid = box.reduced(width, height)
        for row in range(grid.top, grid.bottom):
            for column in range(grid.left, grid.right):
                tile = source.getTile(column, row, level, numpyAllowed="always", frame=frame)
                if pixels is None:
                    pixels = np.zeros((box.height, box.width, tile.shape[2]), tile.dtype)
                held = Box(0, 0, tile.shape[1], tile.shape[0]).moved(column * width, row * height)
                shared = held.clipped(box)
                pixels[shared.within(box)] = tile[shared.within(held)]
        assert pixels is not None
        return pixels


def _colour_frames(source: Any) -> list[int]:
    """OME-TIFF may keep red, green and blue as three frames."""
    metadata = source.getMetadata()
    if metadata.get("IndexRange", {}).get("IndexC") == 3 and metadata.get("bandCount") == 1:
        return [channel * metadata["IndexStride"]["IndexC"] for channel in range(3)]
    return [0]


def to_rgb(pixels: np.ndarray) -> np.ndarray:
    """RGB uint8 from gray or RGB of 8 or 16 bits, with transparency laid over white."""
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    bands = pixels.shape[2]
    if bands == 3:
        return pixels
    image = Image.fromarray(pixels[..., 0] if bands == 1 else pixels).convert("RGBA")
    glass = Image.new("RGB", image.size, "white")
    glass.paste(image, mask=image)
    return np.asarray(glass)
