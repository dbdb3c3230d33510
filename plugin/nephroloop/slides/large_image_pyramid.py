"""Pixels from any file that large-image opens."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
from cachetools import LRUCache
from PIL import Image

from nephroloop.errors import DamagedSlideError
from nephroloop.slides.pyramid import Pyramid
from nephroloop.slides.resampling import reduced
from nephroloop.slides.slide import ArrayPyramid
from nephroloop.slides.tiles import Place, TiledPyramid


class LargeImagePyramid(TiledPyramid):
    def __init__(self, name: str, source: Any) -> None:
        self._name = name
        self._source = source
        # large-image's shared tile cache would grow with the slide, up to a share of all memory.
        source.cache = LRUCache(4)
        self.width, self.height = source.sizeX, source.sizeY
        # large-image 1.35 offers every power of two, and only this says which are really stored.
        stored = source._nonemptyLevelsList() or [True] * source.levels
        side = math.gcd(source.tileWidth, source.tileHeight)
        self._reductions = {
            downsample * reduction: reduction
            for downsample in sorted({1} | {2**i for i, s in enumerate(reversed(stored)) if s})
            for reduction in (1, 2, 4, 8)
            if reduction == 1 or (source.levels > 1 and not side % reduction)
        }
        self.downsamples = sorted(self._reductions)
        with self._explained():
            self._frames = colour_frames(source.getMetadata())

    def tile_size(self, downsample: int) -> tuple[int, int]:
        reduction = self._reductions[downsample]
        return self._source.tileWidth // reduction, self._source.tileHeight // reduction

    def decode(
        self, downsample: int, places: Sequence[Place]
    ) -> Iterator[tuple[Place, np.ndarray]]:
        source, reduction = self._source, self._reductions[downsample]
        level = source.levels - (downsample // reduction).bit_length()
        for row, column in places:
            with self._explained():
                planes = [
                    source.getTile(column, row, level, numpyAllowed="always", frame=frame)
                    for frame in self._frames
                ]
            yield (row, column), reduced(to_rgb(planes), reduction)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each reader beneath large-image has errors of its own.
            raise DamagedSlideError(self._name) from error


def pyramid_of(name: str, source: Any) -> Pyramid:
    """A plain picture is one tile, too large for the tile cache, so it is decoded here."""
    pyramid = LargeImagePyramid(name, source)
    if source.tileWidth < pyramid.width or source.tileHeight < pyramid.height:
        return pyramid
    ((_, pixels),) = pyramid.decode(1, [(0, 0)])
    return ArrayPyramid(pixels[: pyramid.height, : pyramid.width])


def colour_frames(metadata: Mapping[str, Any]) -> list[int]:
    """OME-TIFF may keep red, green and blue as three frames."""
    if metadata.get("IndexRange", {}).get("IndexC") == 3 and metadata.get("bandCount") == 1:
        return [channel * metadata["IndexStride"]["IndexC"] for channel in range(3)]
    return [0]


def to_rgb(frames: Sequence[np.ndarray]) -> np.ndarray:
    """RGB uint8 from gray or RGB of 8 or 16 bits, with transparency laid over white."""
    pixels = frames[0] if len(frames) == 1 else np.dstack([frame[..., 0] for frame in frames])
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    bands = pixels.shape[2]
    if bands == 3:
        return pixels
    if bands == 4 and pixels[..., 3].min() == 255:
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
    image = Image.fromarray(pixels[..., 0] if bands == 1 else pixels).convert("RGBA")
    glass = Image.new("RGB", image.size, "white")
    glass.paste(image, mask=image)
    return np.asarray(glass)
