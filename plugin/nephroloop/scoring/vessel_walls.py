"""The wall and lumen of one vessel.

Each width is that of the widest circle that fits, which a slanted cut does not enlarge.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import shapely
from shapely import Geometry

from nephroloop.annotations.classes import INTIMA, LUMEN, is_a
from nephroloop.annotations.geometry import diameters_px, filled
from nephroloop.annotations.layer import Shape, union_of

_THINNEST_UM = 1  # A ratio stays finite where two outlines touch.


@dataclass(frozen=True)
class Vessel:
    shape: Shape
    parts: tuple[Shape, ...]
    """Its lumen and intima, as they were outlined."""
    outer_um: float
    lumen_um: float | None
    """None with no lumen: the vessel is closed, or the cut only grazes its wall."""
    inner_um: float | None
    """The width at the inner edge of the media. None unless the intima is outlined."""

    @property
    def wall_um(self) -> float | None:
        return None if self.lumen_um is None else _thickness(self.outer_um, self.lumen_um)

    @property
    def lumen_to_wall(self) -> float | None:
        if self.lumen_um is None:
            return None
        return self.lumen_um / _thickness(self.outer_um, self.lumen_um)

    @property
    def intima_to_media(self) -> float | None:
        if self.inner_um is None or self.lumen_um is None:
            return None
        return _thickness(self.inner_um, self.lumen_um) / _thickness(self.outer_um, self.inner_um)


def measure_walls(
    vessels: Sequence[Shape], parts: Sequence[Shape], um_per_px: float
) -> list[Vessel]:
    """A hole in a vessel's outline, or in its intima's, is lumen too."""
    tree = shapely.STRtree([part.geometry.representative_point() for part in parts])

    def width_um(area: Geometry) -> float | None:
        return float(diameters_px(area)) * um_per_px if area.area else None

    def measured(shape: Shape) -> Vessel:
        outer = filled(shape.geometry)
        own = tuple(parts[index] for index in sorted(tree.query(outer, "contains")))
        intima = union_of(part for part in own if is_a(part.group, INTIMA))
        lumen = filled(union_of(part for part in own if is_a(part.group, LUMEN)))
        lumen = lumen or (outer - shape.geometry) or (filled(intima) - intima)
        inner = filled(intima | lumen) & outer if intima else intima
        return Vessel(shape, own, width_um(outer) or 0, width_um(lumen & outer), width_um(inner))

    return list(map(measured, vessels))


def _thickness(outer_um: float, inner_um: float) -> float:
    return max(_THINNEST_UM, (outer_um - inner_um) / 2)
