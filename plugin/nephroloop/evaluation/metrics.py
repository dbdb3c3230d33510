"""How well shapes match the truth. Areas are exact, from the polygons, and add up across slides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.corrections.truth import Truth
from nephroloop.annotations.geometry import solid
from nephroloop.annotations.layer import Shape, union_of

ANY = "any"
BACKGROUND = "background"
UNLABELLED = "unlabelled"
MEAN = "mean of the classes"
MATCH_IOU = 0.5
_OBJECT_KEYS = "objects_matched", "objects_false", "objects_missed"


@dataclass(frozen=True, eq=False)
class Comparison:
    classes: tuple[str, ...]
    confusion_um2: np.ndarray
    """Truth by prediction. Both run over background and the classes. The truth has a last row,
    for what is unlabelled in a file that is not complete for every class."""
    areas_um2: np.ndarray
    """(classes + 1, 4): true positive, false positive, false negative and true negative area of
    each class, and then of any class."""
    objects: np.ndarray
    """(classes + 1, 3): matched, false and missed objects."""
    mistaken: dict[tuple[str, str], Geometry] = field(default_factory=dict)
    """On one slide, where each labelled class was taken for each other one."""

    def __add__(self, other: "Comparison") -> "Comparison":
        return Comparison(
            self.classes,
            self.confusion_um2 + other.confusion_um2,
            self.areas_um2 + other.areas_um2,
            self.objects + other.objects,
        )

    @property
    def counts(self) -> np.ndarray:
        """(classes + 1, 7): `areas_um2` beside `objects`, for `figures_of`."""
        return np.hstack([self.areas_um2, self.objects])

    def to_json(self) -> dict[str, Any]:
        figures = figures_of(self.counts)
        classes = {
            name: {metric: rounded(values[row]) for metric, values in figures.items()}
            | dict(zip(_OBJECT_KEYS, self.objects[row].tolist(), strict=True))
            for row, name in enumerate((*self.classes, ANY))
        }
        return {
            "classes": classes,
            "mean_iou": rounded(figures["iou"][-1]),
            "confusion_um2": {
                "truth": [BACKGROUND, *self.classes, UNLABELLED],
                "predicted": [BACKGROUND, *self.classes],
                "matrix": self.confusion_um2.round(1).tolist(),
            },
        }


def compare(
    found: Sequence[Shape], truth: Truth, classes: Sequence[str], tissue: Geometry, um_per_px: float
) -> Comparison:
    """Compare within what is known. Glass is left out, since it would flatter specificity.

    A class that the truth is not complete for is not scored, and then neither is "any". A labelled
    class that is not among `classes` counts in "any" alone.
    """
    foreign = [shape for shape in truth.objects if shape.group not in classes]
    known = truth.known - union_of(foreign)
    judged = solid(known & (tissue | union_of((*found, *truth.objects))))
    labelled, predicted = (_partition(s, classes, judged) for s in (truth.objects, found))
    cells = shapely.intersection(np.array(labelled, object)[:, None], predicted)
    confusion, names = shapely.area(cells) * um_per_px**2, (BACKGROUND, *classes)
    mistaken = {
        (names[row], names[column]): cell
        for (row, column), cell in np.ndenumerate(cells)
        if row != column and truth.is_complete_for(names[row or column])
    }

    areas, objects = np.zeros((len(classes) + 1, 4)), np.zeros((len(classes) + 1, 3), int)
    for row, groups in enumerate([*([name] for name in classes), classes]):
        if all(map(truth.is_complete_for, groups)):
            inside = np.array([False, *(name in groups for name in classes)])
            pairs = (inside, inside), (~inside, inside), (inside, ~inside), (~inside, ~inside)
            areas[row] = [confusion[np.ix_(*pair)].sum() for pair in pairs]
            objects[row] = _match(
                [s.geometry for s in found if s.group in groups],
                [s.geometry for s in truth.objects if s.group in groups],
                known,
            )
    if foreign and all(map(truth.is_complete_for, classes)):
        as_one = [[replace(s, group=ANY) for s in shapes] for shapes in (found, truth.objects)]
        merged = replace(truth, objects=tuple(as_one[1]), complete_for=None)
        whole = compare(as_one[0], merged, [ANY], tissue, um_per_px)
        areas[-1], objects[-1] = whole.areas_um2[-1], whole.objects[-1]
    confusion = np.vstack([confusion, np.zeros(len(classes) + 1)])
    if not all(map(truth.is_complete_for, classes)):
        confusion[[0, -1]] = confusion[[-1, 0]]
    return Comparison(tuple(classes), confusion, areas, objects, mistaken)


def _partition(shapes: Sequence[Shape], classes: Sequence[str], whole: Geometry) -> list[Geometry]:
    """`whole`, divided into background and each class."""
    parts = []
    for name in classes:
        covered = union_of([shape for shape in shapes if shape.group == name])
        parts.append(solid(whole & covered))
        whole = solid(whole - covered)
    return [whole, *parts]


def _match(
    found: list[Geometry], labelled: list[Geometry], known: Geometry
) -> tuple[int, int, int]:
    """Pair objects one to one, best overlap first. One that is mostly unknown is not an error."""
    ours, theirs = np.array(found, object), np.array(labelled, object)
    pairs = shapely.STRtree(theirs).query(ours, "intersects")
    shared = shapely.area(shapely.intersection(ours[pairs[0]], theirs[pairs[1]]))
    ious = shared / (shapely.area(ours)[pairs[0]] + shapely.area(theirs)[pairs[1]] - shared)
    extra, missed = dict(enumerate(found)), dict(enumerate(labelled))
    for iou, i, j in sorted(zip(ious.tolist(), *pairs.tolist(), strict=True), reverse=True):
        if iou >= MATCH_IOU and i in extra and j in missed:
            del extra[i], missed[j]
    shapely.prepare(known)

    def count_known(shapes: dict[int, Geometry]) -> int:
        return sum(known.covers(s) or (s & known).area > s.area / 2 for s in shapes.values())

    return len(found) - len(extra), count_known(extra), count_known(missed)


def rows_of(classes: Sequence[str]) -> tuple[str, ...]:
    """What each value of `figures_of` is about."""
    return (*classes, ANY, BACKGROUND, MEAN)


def figures_of(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Each metric (..., classes + 3), from `Comparison.counts` (..., classes + 1, 7).

    NaN is a figure that does not exist. Background and the mean have an IoU alone.
    """
    tp, fp, fn, tn, matched, false, missed = np.moveaxis(counts, -1, 0)
    with np.errstate(invalid="ignore"):
        mcc = (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
        figures = {
            "dice": 2 * tp / (2 * tp + fp + fn),
            "iou": tp / (tp + fp + fn),
            # A class that was missed altogether must count against a mean, as in scikit-learn.
            "mcc": np.where(np.isnan(mcc) & (fp + fn > 0), 0, mcc),
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "object_f1": 2 * matched / (2 * matched + false + missed),
        }
        # As in Kawazoe et al. 2022, background is one of the classes of the mean.
        background = (tn / (tn + fp + fn))[..., -1:]
        ious = np.concatenate([figures["iou"][..., :-1], background], -1)
        mean = np.nansum(ious, -1, keepdims=True) / np.isfinite(ious).sum(-1, keepdims=True)
    more = np.concatenate([background, mean], -1)
    return {
        name: np.concatenate([values, more if name == "iou" else more * np.nan], -1)
        for name, values in figures.items()
    }


def dice(overlap: float, wrong: float) -> float | None:
    """From what is shared, and what is false or missed. Of counts, it is the F1 score."""
    return rounded(2 * overlap / (2 * overlap + wrong)) if overlap or wrong else None


def rounded(figure: float) -> float | None:
    return round(float(figure), 4) if math.isfinite(figure) else None
