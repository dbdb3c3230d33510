"""Hold tissue out for validation: whole patients where possible, and regions where not."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from nephroloop.annotations.truth import Truth
from nephroloop.models.card import TrainingRecord
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Lesson:
    """One slide, and all the truth that there is of one of its layers."""

    slide: Slide
    truths: tuple[Truth, ...]
    patient: str
    for_validation: bool = False

    @property
    def object_count(self) -> int:
        return sum(len(truth.objects) for truth in self.truths)


def split_lessons(
    lessons: Sequence[Lesson], ancestors: TrainingRecord
) -> tuple[list[Lesson], list[Lesson]]:
    """Training and validation. A patient is in one of them only, through the model's whole line."""
    held_out = {
        lesson.patient
        for lesson in lessons
        if lesson.for_validation or lesson.slide.name in ancestors.validation_slides
    } or _choose_patients(lessons, ancestors)
    training = [lesson for lesson in lessons if lesson.patient not in held_out]
    validation = [lesson for lesson in lessons if lesson.patient in held_out]
    if training and validation:
        return training, validation
    logger.warning(
        "No patient can be held out, so a strip of each slide is. That is weaker evidence."
    )
    halves = [_split_regions(lesson) for lesson in lessons]
    return [half[0] for half in halves], [half[1] for half in halves]


def _choose_patients(lessons: Sequence[Lesson], ancestors: TrainingRecord) -> set[str]:
    """About a fifth of the objects. The order is fixed by the names, not by luck or the seed."""
    counts: dict[str, int] = {}
    for lesson in lessons:
        counts[lesson.patient] = counts.get(lesson.patient, 0) + lesson.object_count
    seen = set(ancestors.training_patients)
    seen |= {m.patient for m in lessons if m.slide.name in ancestors.training_slides}
    total, held = sum(counts.values()), 0
    chosen = set()
    for patient in sorted(counts.keys() - seen, key=lambda name: zlib.crc32(name.encode())):
        if held < _HELD_OUT_SHARE * total and 0 < counts[patient] <= total / 2 - held:
            chosen.add(patient)
            held += counts[patient]
    return chosen


def _split_regions(lesson: Lesson) -> tuple[Lesson, Lesson]:
    """Cut the slide where a fifth of its objects lie to the right."""
    slide = lesson.slide
    centres = [shape.geometry.centroid.x for truth in lesson.truths for shape in truth.objects]
    cut = float(np.quantile(centres or [0, slide.width], 1 - _HELD_OUT_SHARE))

    def between(left: float, right: float) -> Lesson:
        side = shapely.box(left, 0, right, slide.height)
        return replace(
            lesson, truths=tuple(replace(t, known=t.known & side) for t in lesson.truths)
        )

    return between(0, cut), between(cut, slide.width)
