"""What one slide has to teach about one layer."""

from dataclasses import dataclass, replace

from shapely import Geometry

from nephroloop.annotations.truth import Truth
from nephroloop.slides.slide import Slide


@dataclass(frozen=True, eq=False)
class Lesson:
    slide: Slide
    truths: tuple[Truth, ...]
    """One for each label file of the slide."""
    patient: str = ""
    for_validation: bool = False
    label_source: str = ""
    credit: str = ""

    @property
    def corrections(self) -> list[Geometry]:
        return [correction for truth in self.truths for correction in truth.corrections]

    @property
    def reviewed_objects(self) -> list[Geometry]:
        return [
            shape.geometry
            for truth in self.truths
            for shape in truth.objects
            if truth.reviewed.intersects(shape.geometry.representative_point())
        ]

    @property
    def size(self) -> int:
        """About how many things a person checked."""
        return max(len(self.corrections), sum(len(truth.objects) for truth in self.truths))

    def summary(self) -> str:
        reviewed = sum((truth.reviewed & truth.known).area for truth in self.truths)
        accepted = sum(shape.by_model for truth in self.truths for shape in truth.objects)
        return (
            f"{len(self.corrections)} corrected, {accepted} accepted, "
            f"{reviewed * self.slide.um_per_px**2 / 1e6:.1f} mm² reviewed"
        )

    def within(self, area: Geometry) -> "Lesson":
        return replace(self, truths=tuple(truth.within(area) for truth in self.truths))
