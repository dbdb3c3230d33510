"""A script that stands in for a pathologist: it corrects proposals from the real labels."""

import sys
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import shapely
from shapely import Point, Polygon

from nephroloop import Segmenter
from nephroloop.annotations.classes import REVIEWED
from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.corrections.rerun import carry_forward
from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.formats.dsa import from_dsa, to_dsa
from nephroloop.annotations.formats.dsa_elements import from_element, to_element
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.evaluation.corrections import GOOD_ENOUGH_IOU
from nephroloop.evaluation.review_queue import across_slides, region_queue, square_at
from nephroloop.slides.slide import Slide
from nephroloop.training.example import TrainingExample


@dataclass(eq=False)
class Case:
    """One slide, its real labels, and its annotations as they would be in the archive."""

    slide: Slide
    patient: str
    labels: tuple[Shape, ...]
    annotations: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, labelled: TrainingExample) -> "Case":
        labels = tuple(shape for truth in labelled.truths for shape in truth.objects)
        return cls(labelled.slide, labelled.patient, labels)

    def current(self) -> list[Layer]:
        return current_layers(self.slide.name, from_dsa(self.slide.name, self.annotations))

    def segment(self, segmenter: Segmenter) -> None:
        self.annotations += to_dsa(carry_forward(self.current(), segmenter.segment(self.slide)))

    def examples(self) -> list[TrainingExample]:
        """None until it is segmented, and one with no truth until it is corrected."""
        truths = (truth_of(layer, self.slide) for layer in self.current())
        return [TrainingExample(self.slide, (t,) if t else (), self.patient) for t in truths]

    def sign_off(self) -> int:
        """Mend the whole slide and mark it reviewed. Returns the corrections made."""
        return self.review(shapely.box(0, 0, *self.slide.size), sys.maxsize)

    def review(self, square: Polygon, allowed: int, mark: bool = True) -> int:
        """Mend all that touches a square and mark it reviewed. Returns the corrections made.

        A square that needs more than are `allowed` is left as it is.
        """
        elements = self.annotations[-1]["elements"]
        shown = [(element, from_element(element, "", True)[0]) for element in elements]
        objects = [(element, shape) for element, shape in shown if shape.is_object]
        labels = [label for label in self.labels if square.intersects(label.geometry)]
        to_draw = [label for label in labels if not any(_agree(label, s) for _, s in objects)]
        to_delete = [
            (element, shape)
            for element, shape in objects
            if not any(_agree(label, shape) for label in self.labels)
            and (square.intersects(shape.geometry) or any(_same(m, shape) for m in to_draw))
        ]
        # Reshaping or reclassifying is one correction, not a deletion and an addition.
        made = len(to_draw) + sum(not any(_same(m, s) for m in to_draw) for _, s in to_delete)
        if made > allowed:
            return 0
        for element, _ in to_delete:
            elements.remove(element)
        elements += map(to_element, to_draw + [Shape(square, REVIEWED)] * mark)
        return made


def by_queue(cases: list[Case], random: np.random.Generator) -> list[tuple[Case, Polygon]]:
    """The queue's regions, and then the squares in which the model suspects nothing."""
    ranked = across_slides({case: region_queue(case.current()) for case in cases})
    listed = [(case, region.shape.geometry) for case, region in ranked]
    return listed + [place for place in at_random(cases, random) if place not in listed]


def at_random(cases: list[Case], random: np.random.Generator) -> list[tuple[Case, Polygon]]:
    """Every square that is not yet reviewed."""
    places = []
    for case in cases:
        (layer,) = case.current()
        step = 400 / case.slide.um_per_px
        points = product(*(np.arange(1, size, step) for size in layer.origin.slide_size))
        squares = dict.fromkeys(square_at(Point(point), layer.origin) for point in points)
        done = shapely.union_all([Polygon(), *(mark.geometry for mark in layer.of(REVIEWED))])
        places += [(case, square) for square in squares if not done.contains(square.centroid)]
    return [places[index] for index in random.permutation(len(places))]


def correct(places: list[tuple[Case, Polygon]], wanted: int, mark: bool = True) -> tuple[int, int]:
    """Go down a list until `wanted` corrections are made. Returns those, and the squares seen."""
    made = seen = 0
    for case, square in places:
        if made == wanted:
            break
        made += case.review(square, wanted - made, mark)
        seen += 1
    return made, seen


def _same(first: Shape, second: Shape) -> bool:
    shared = (first.geometry & second.geometry).area
    return shared > 0.3 * min(first.geometry.area, second.geometry.area)


def _agree(label: Shape, shape: Shape) -> bool:
    if label.group != shape.group or not label.geometry.intersects(shape.geometry):
        return False
    shared, whole = label.geometry & shape.geometry, label.geometry | shape.geometry
    return shared.area >= GOOD_ENOUGH_IOU * whole.area
