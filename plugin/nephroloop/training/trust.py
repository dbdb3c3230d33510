"""Which of a model's classes give figures that need no review, judged on a lab's own patients."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from nephroloop.annotations.classes import GLOMERULI, GLOMERULUS, IFTA, SCLEROTIC, is_a
from nephroloop.annotations.geometry import solid, tissue_outline
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.models.card import LayerCard
from nephroloop.tables.ids import id_key
from nephroloop.training.evidence import measure
from nephroloop.training.example import TrainingExample

TRUSTED_PATIENTS = 3
TRUSTED_DICE = 0.8
# The class behind percent sclerosis or percent IFTA is judged by that figure, in points. Its Dice
# only has to show that the figure is not right by chance.
_GRADED = {GLOMERULI: SCLEROTIC, IFTA: "ifta"}
_MEAN_ERROR, _WORST_ERROR, _GRADED_DICE = 5, 10, 0.6


def trusted_classes(
    held_out: Sequence[TrainingExample], proposals: Sequence[Layer], card: LayerCard
) -> tuple[str, ...]:
    """`held_out` are reviewed slides of which no part was trained on, each with its proposal."""
    # Slides with no patient may all be one person's.
    pairs = {(s.group, id_key(e.patient)) for e in held_out if e.patient for s in e.reviewed_shapes}
    patients = Counter(group for group, _ in pairs)
    trusted = []
    for name, dice in measure(held_out, proposals, card).dice.items():
        if patients[name] < TRUSTED_PATIENTS:
            continue
        if name == _GRADED.get(card.name):
            errors = percent_errors(held_out, proposals, name)
            is_close = statistics.fmean(errors) <= _MEAN_ERROR and max(errors) <= _WORST_ERROR
            trusted += [name] * (is_close and dice >= _GRADED_DICE)
        elif dice >= TRUSTED_DICE:
            trusted.append(name)
    return tuple(trusted)


def percent_errors(
    held_out: Sequence[TrainingExample], proposals: Sequence[Layer], graded: str
) -> list[float]:
    """For each patient, how many points the model's percent sclerosis or IFTA is from the truth."""
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, 2)))
    for example, found in zip(held_out, proposals, strict=True):
        labelled = [shape for truth in example.truths for shape in truth.objects]
        sums[id_key(example.patient) or example.slide.fingerprint] += [
            _fraction(shapes, example, found, graded) for shapes in (labelled, found.objects)
        ]
    return [float(100 * np.ptp(own[:, 0] / own[:, 1].clip(min=1))) for own in sums.values()]


def _fraction(
    shapes: Sequence[Shape], example: TrainingExample, found: Layer, graded: str
) -> tuple[float, float]:
    """Sclerotic and all glomeruli, or the µm² of IFTA and of the cortex that it was sought in."""
    known, px_um2 = example.known, example.slide.um_per_px**2
    if graded == SCLEROTIC:
        groups = [s.group for s in shapes if known.intersects(s.geometry.representative_point())]
        return sum(is_a(g, SCLEROTIC) for g in groups), sum(is_a(g, GLOMERULUS) for g in groups)
    scope = found.origin.scope if found.origin else None
    cortex = solid(known & (tissue_outline(example.slide) if scope is None else scope))
    scarred = union_of(shape for shape in shapes if is_a(shape.group, graded))
    return (scarred & cortex).area * px_um2, cortex.area * px_um2
