"""A region of interest, from the numbers that the viewer or a user gives."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import TypeAlias

import shapely
from shapely import MultiPolygon, Polygon

from nephroloop.annotations.geometry import polygon_from, polygons_in
from nephroloop.errors import OptionError
from nephroloop.slides.slide import Slide

Region: TypeAlias = Polygon | MultiPolygon

_BREAKS = ((-1, -1), (-2, -2))


def find_region(numbers: Sequence[float] | None, slide: Slide) -> Region | None:
    """The region within the slide, or None for all of it."""
    if numbers is None or all(number == -1 for number in numbers):
        return None
    drawn = shapely.union_all(_polygons(list(numbers)))
    inside = polygons_in(drawn & shapely.box(0, 0, slide.width, slide.height))
    if not inside:
        raise OptionError(
            "--region",
            f"covers nothing of {slide.name}, which is {slide.width} x {slide.height} pixels. "
            "Draw it again, or clear it to take the whole slide.",
        )
    return shapely.union_all(inside)


def _polygons(numbers: list[float]) -> list[Polygon]:
    if len(numbers) < 4 or len(numbers) % 2 or not all(map(math.isfinite, numbers)):
        raise OptionError(
            "--region", f"is {numbers}. Give left,top,width,height, or a polygon's x,y pairs."
        )
    if len(numbers) == 4:
        left, top, width, height = numbers
        return polygons_in(shapely.box(left, top, left + width, top + height))
    if len(numbers) == 6 and numbers[2] == 0 == numbers[5]:  # Slicer's centre and half sizes.
        x, y, _, across, down, _ = numbers
        return polygons_in(shapely.box(x - across, y - down, x + across, y + down))
    # The viewer's placeholder ring of -1s and -2s falls apart at the breaks, into no area.
    points = zip(numbers[::2], numbers[1::2], strict=True)
    rings = [list(ring) for is_break, ring in groupby(points, _BREAKS.__contains__) if not is_break]
    return [polygon for ring in rings for polygon in polygons_in(polygon_from(ring))]
