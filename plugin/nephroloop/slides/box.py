"""Rectangles of whole pixels."""

from collections.abc import Iterator
from typing import NamedTuple


class Box(NamedTuple):
    """`right` and `bottom` are one past the last pixel."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def is_empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, to index an array whose corner is at 0, 0."""
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """Rows and columns, to index an array that holds `outer`."""
        return self.moved(-outer.left, -outer.top).slices

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def scaled(self, factor: int) -> "Box":
        return Box(*(edge * factor for edge in self))

    def reduced(self, width: int, height: int) -> "Box":
        """The cells that the box touches, in a grid of cells `width` by `height`."""
        right, bottom = -(-self.right // width), -(-self.bottom // height)
        return Box(self.left // width, self.top // height, right, bottom)

    def clipped(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def blocks(self, side: int) -> Iterator["Box"]:
        """Squares that cover the box, row by row, cut at its edge."""
        for top in range(self.top, self.bottom, side):
            for left in range(self.left, self.right, side):
                yield Box(left, top, left + side, top + side).clipped(self)
