"""What every tiled pyramid shares: a box is put together from tiles, each decoded once."""

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import BinaryIO

import numpy as np
from cachetools import LRUCache

from nephroloop.slides.box import Box

Place = tuple[int, int]
"""A tile's row and column."""

Opener = Callable[[], BinaryIO]
"""Opens the file anew, on disk or in an archive."""

GLASS = 255
WIDEST_TILE_PX = 4096
# For all open slides. It holds a needle biopsy's tissue, which its report then need not decode.
_CACHE: LRUCache = LRUCache(64 * 1024**2, getsizeof=lambda tile: tile.nbytes + 500)
_CACHE_LOCK = threading.Lock()
# The pyramids that are gone. A finalizer only notes them, since it may run while the lock is held.
_CLOSED: list[object] = []
LARGEST_CACHED_BYTES = _CACHE.maxsize / 8
# Tiles this near each other are fetched in one read, which matters when each read is a request.
_GAP_BYTES = 256 * 1024


def fetch(
    opener: Opener, offsets: np.ndarray, sizes: np.ndarray, places: Sequence[Place]
) -> Iterator[tuple[Place, bytes]]:
    """The stored bytes of those tiles. `offsets` and `sizes` are (rows, columns)."""
    runs: list[list[tuple[int, int, Place]]] = []
    for start, size, place in sorted((offsets[p], sizes[p], p) for p in places):
        if not runs or start - runs[-1][-1][1] > _GAP_BYTES:
            runs.append([])
        runs[-1].append((start, start + size, place))
    with opener() as file:
        for run in runs:
            first = file.seek(run[0][0])
            data = file.read(max(end for _, end, _ in run) - first)
            for start, end, place in run:
                yield place, data[start - first : end - first]


def _forget_closed() -> None:
    """Or a cohort would fill the cache with the tiles of slides that are done."""
    with _CACHE_LOCK:
        closed = {_CLOSED.pop() for _ in range(len(_CLOSED))}
        for key in [key for key in _CACHE if key[0][0] in closed]:
            del _CACHE[key]


class TiledPyramid(ABC):
    @abstractmethod
    def tile_size(self, downsample: int) -> tuple[int, int]:
        """Width and height."""

    @abstractmethod
    def decode(
        self, downsample: int, places: Sequence[Place]
    ) -> Iterator[tuple[Place, np.ndarray]]:
        """RGB uint8 (height, width, 3) of each tile. One that was never scanned is left out."""

    @cached_property
    def _identity(self) -> object:
        """Stands for it in the cache, which must not keep its file open."""
        _forget_closed()
        weakref.finalize(self, _CLOSED.append, identity := object())
        return identity

    def read(self, downsample: int, box: Box) -> np.ndarray:
        width, height = self.tile_size(downsample)
        pixels = np.full((box.height, box.width, 3), GLASS, np.uint8)
        for (row, column), tile in self._tiles(downsample, box.reduced(width, height)):
            # In plain numbers, since boxes would take longer than the copying.
            x, y = column * width - box.left, row * height - box.top
            part = tile[max(-y, 0) : box.height - y, max(-x, 0) : box.width - x]
            pixels[max(y, 0) :, max(x, 0) :][: part.shape[0], : part.shape[1]] = part
        return pixels

    def _tiles(self, downsample: int, grid: Box) -> Iterator[tuple[Place, np.ndarray]]:
        level = self._identity, downsample
        places = product(range(grid.top, grid.bottom), range(grid.left, grid.right))
        with _CACHE_LOCK:
            tiles = {place: _CACHE.get((level, place)) for place in places}
        yield from ((place, tile) for place, tile in tiles.items() if tile is not None)
        if missing := [place for place, tile in tiles.items() if tile is None]:
            for place, tile in self.decode(downsample, missing):
                if tile.nbytes < LARGEST_CACHED_BYTES:
                    with _CACHE_LOCK:
                        _CACHE[level, place] = tile
                yield place, tile
