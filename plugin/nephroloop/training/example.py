"""One slide, with its truth for one layer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.corrections.truth import Truth
from nephroloop.annotations.geometry import solid, tissue_outline
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.slides.slide import Slide

_SQUARE_UM = 500  # Larger than any glomerulus.
_FEWEST_REVIEWED_OBJECTS = 2


@dataclass(frozen=True, eq=False)
class TrainingExample:
    slide: Slide
    truths: tuple[Truth, ...]
    """One for each label file of the slide. An unreviewed slide has none."""
    patient: str = ""
    for_validation: bool = False
    label_source: str = ""
    credit: str = ""
    layers: Sequence[Layer] = ()
    """All of the slide's layers, such as the corrected cortex that IFTA is sought in."""

    @cached_property
    def known(self) -> Geometry:
        return solid(shapely.union_all([Polygon(), *(truth.known for truth in self.truths)]))

    @property
    def corrections(self) -> list[Geometry]:
        return [correction for truth in self.truths for correction in truth.corrections]

    @cached_property
    def reviewed_shapes(self) -> list[Shape]:
        """A semantic region counts for the part of it that lies in a reviewed region."""
        return [
            shape
            if is_instance
            else replace(shape, geometry=solid(shape.geometry & truth.reviewed))
            for truth in self.truths
            for shape in truth.objects
            for is_instance in [shape.geometry.area <= self._square_px2]
            if truth.reviewed.intersects(
                shape.geometry.representative_point() if is_instance else shape.geometry
            )
        ]

    @cached_property
    def reviewed_objects(self) -> list[Geometry]:
        """The units of evidence: instances, and squares of a wide semantic region."""
        side, units = self._square_px2**0.5, []
        for outline in (shape.geometry for shape in self.reviewed_shapes):
            if outline.area <= self._square_px2:
                units.append(outline)
                continue
            left, top, right, bottom = outline.bounds
            x, y = np.meshgrid(np.arange(left, right, side), np.arange(top, bottom, side))
            squares = shapely.box(x, y, x + side, y + side).ravel()
            units += [*squares[shapely.intersects(outline, shapely.centroid(squares))]] or [outline]
        return units

    @property
    def _square_px2(self) -> float:
        return (_SQUARE_UM / self.slide.um_per_px) ** 2

    @property
    def size(self) -> int:
        """About how many objects a person checked."""
        objects = sum(len(truth.objects) for truth in self.truths)
        return max(len(self.corrections), len(self.reviewed_objects), objects)

    def summary(self) -> str:
        tissue = tissue_outline(self.slide)
        reviewed = sum((solid(t.reviewed & t.known) & tissue).area for t in self.truths)
        accepted = sum(shape.by_model for truth in self.truths for shape in truth.objects)
        return (
            f"{len(self.corrections)} corrected, {accepted} accepted, "
            f"{reviewed * self.slide.um_per_px**2 / 1e6:.1f} mm² reviewed"
        )

    def within(self, area: Geometry) -> "TrainingExample":
        return replace(self, truths=tuple(truth.within(area) for truth in self.truths))


def is_enough_to_validate(held_out: Sequence[TrainingExample]) -> bool:
    return sum(len(example.reviewed_objects) for example in held_out) >= _FEWEST_REVIEWED_OBJECTS
