"""Pixels from the scanners' own formats, through large-image."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache

from nephroloop.errors import DamagedSlideError
from nephroloop.slides.colour import PixelFormat, channels_error, usual_mode
from nephroloop.slides.focus import sharpest_plane
from nephroloop.slides.pyramid import Pyramid
from nephroloop.slides.resampling import reduced
from nephroloop.slides.slide import ArrayPyramid
from nephroloop.slides.tiles import Place, TiledPyramid


class LargeImagePyramid(TiledPyramid):
    def __init__(self, name: str, source: Any, frames: Sequence[int]) -> None:
        self._name, self._source, self._frames = name, source, frames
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

    def tile_size(self, downsample: int) -> tuple[int, int]:
        reduction = self._reductions[downsample]
        return self._source.tileWidth // reduction, self._source.tileHeight // reduction

    def decode(
        self, downsample: int, places: Sequence[Place]
    ) -> Iterator[tuple[Place, np.ndarray]]:
        source, reduction = self._source, self._reductions[downsample]
        level = source.levels - (downsample // reduction).bit_length()
        for row, column in places:
            try:
                frames = [
                    source.getTile(column, row, level, numpyAllowed="always", frame=frame)
                    for frame in self._frames
                ]
            except Exception as error:  # Each reader beneath large-image has errors of its own.
                raise DamagedSlideError(self._name) from error
            yield (row, column), reduced(frames_to_rgb(self._name, frames), reduction)


def pyramid_of(name: str, source: Any) -> Pyramid:
    planes = focal_planes(name, source.getMetadata())
    return sharpest_plane(name, [_plane(name, source, frames) for frames in planes])


def _plane(name: str, source: Any, frames: Sequence[int]) -> Pyramid:
    """A plain picture is one tile, too large for the tile cache, so it is decoded here."""
    pyramid = LargeImagePyramid(name, source, frames)
    if source.tileWidth < pyramid.width or source.tileHeight < pyramid.height:
        return pyramid
    ((_, pixels),) = pyramid.decode(1, [(0, 0)])
    return ArrayPyramid(pixels[: pyramid.height, : pyramid.width])


def focal_planes(name: str, metadata: Mapping[str, Any]) -> list[list[int]]:
    """The frames of each plane: one, or one each for red, green and blue."""
    channels = metadata.get("IndexRange", {}).get("IndexC", 1)
    if channels not in (1, 3):
        raise channels_error(name, channels)
    frames = metadata.get("frames") or [{}]
    firsts = [index for index, frame in enumerate(frames) if not frame.get("IndexC")]
    stride = metadata["IndexStride"]["IndexC"] if channels > 1 else 0
    return [[first + channel * stride for channel in range(channels)] for first in firsts]


def frames_to_rgb(name: str, frames: Sequence[np.ndarray]) -> np.ndarray:
    samples = frames[0] if len(frames) == 1 else np.dstack([frame[..., 0] for frame in frames])
    bits = 0 if samples.dtype.kind == "f" else 8 * samples.itemsize
    return PixelFormat(usual_mode(name, samples.shape[2]), bits).to_rgb(samples)
