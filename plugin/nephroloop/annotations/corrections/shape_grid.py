"""Shapes by their key and by their place, while they come and go."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from shapely import Geometry

from nephroloop.annotations.layer import Shape, keyed

_CELL_PX = 1024


class ShapeGrid:
    """An STRtree cannot be changed once it is built."""

    def __init__(self, shapes: Iterable[Shape]) -> None:
        self.by_key: dict[str, Shape] = {}
        self._cells: dict[tuple[int, ...], list[str]] = defaultdict(list)
        self._unplaced: list[Shape] = []
        self.add(shapes)

    def add(self, shapes: Iterable[Shape]) -> None:
        for shape in keyed(shapes):
            self.by_key[shape.key] = shape
            self._unplaced.append(shape)

    def remove(self, shapes: Iterable[Shape]) -> None:
        for shape in list(shapes):
            self.by_key.pop(shape.key, None)

    def objects_under(self, geometry: Geometry) -> list[Shape]:
        for shape in (shape for shape in self._unplaced if shape.is_object):
            for cell in _cells_of(shape.geometry):
                self._cells[cell].append(shape.key)
        self._unplaced.clear()
        keys = dict.fromkeys(key for cell in _cells_of(geometry) for key in self._cells[cell])
        near = (self.by_key[key] for key in keys if key in self.by_key)
        return [shape for shape in near if shape.geometry.intersects(geometry)]


def _cells_of(geometry: Geometry) -> Iterator[tuple[int, ...]]:
    """The grid ends, so that a stray vertex far off the slide costs little."""
    left, top, right, bottom = (int(min(max(edge / _CELL_PX, 0), 255)) for edge in geometry.bounds)
    return product(range(left, right + 1), range(top, bottom + 1))
