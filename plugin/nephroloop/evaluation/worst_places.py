"""The places where a model's outlines are most wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.geometry import polygons_in, solid
from nephroloop.annotations.layer import Shape

_PER_SLIDE, _CANDIDATES = 3, 20
_THINNEST_UM, _SMALLEST_VIEW_UM = 4, 250


@dataclass(frozen=True)
class WrongPlace:
    labelled_as: str
    predicted_as: str
    width_um: float
    """Of the widest circle that fits in it. By area, a long sliver along an edge would be worst."""
    area_um2: float
    view: Polygon
    """A square around that circle, in full-resolution pixels."""
    labelled: tuple[Shape, ...]
    predicted: tuple[Shape, ...]
    """Both are cut off a little outside `view`."""


def worst_places(
    mistaken: Mapping[tuple[str, str], Geometry],
    labelled: Sequence[Shape],
    predicted: Sequence[Shape],
    um_per_px: float,
) -> list[WrongPlace]:
    """One slide's worst few, from `Comparison.mistaken`, each in a view of its own."""
    pieces = [(pair, piece) for pair, area in mistaken.items() for piece in polygons_in(area)]
    pieces = sorted(pieces, key=lambda own: -own[1].area)[:_CANDIDATES]
    radii = [shapely.maximum_inscribed_circle(piece, 1 / um_per_px) for _, piece in pieces]
    places: list[WrongPlace] = []
    for radius, (pair, piece) in sorted(
        zip(radii, pieces, strict=True), key=lambda r: -r[0].length
    ):
        centre, width_um = shapely.get_point(radius, 0), 2 * radius.length * um_per_px
        if width_um < _THINNEST_UM or len(places) == _PER_SLIDE:
            break
        if not any(place.view.contains(centre) for place in places):
            reach = max(_SMALLEST_VIEW_UM, 2.5 * width_um) / 2 / um_per_px
            view, frame = (centre.buffer(reach * n, cap_style="square") for n in (1, 1.3))
            near = (_within(shapes, frame) for shapes in (labelled, predicted))
            places.append(WrongPlace(*pair, width_um, piece.area * um_per_px**2, view, *near))
    return places


def _within(shapes: Sequence[Shape], frame: Polygon) -> tuple[Shape, ...]:
    is_near = shapely.intersects(frame, [shape.geometry for shape in shapes])
    near = (shape for shape, own in zip(shapes, is_near, strict=True) if own)
    return tuple(replace(shape, geometry=solid(shape.geometry & frame)) for shape in near)
