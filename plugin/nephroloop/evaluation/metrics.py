"""How well shapes match the truth. Areas are exact, from the polygons, and add up across slides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
MATCH_IOU = 0.5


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

    def __add__(self, other: "Comparison") -> "Comparison":
        return Comparison(
            self.classes,
            self.confusion_um2 + other.confusion_um2,
            self.areas_um2 + other.areas_um2,
            self.objects + other.objects,
        )

    def to_json(self) -> dict[str, Any]:
        rows = zip(
            (*self.classes, ANY), self.areas_um2.tolist(), self.objects.tolist(), strict=True
        )
        classes = {name: _figures(*areas, *objects) for name, areas, objects in rows}
        # As in Kawazoe et al. 2022, background is one of the classes of the mean.
        _, false, missed, background = self.areas_um2[-1].tolist()
        ious = [_ratio(background, background + false + missed)]
        ious += [classes[name]["iou"] for name in self.classes]
        known = [iou for iou in ious if iou is not None]
        return {
            "classes": classes,
            "mean_iou": _ratio(sum(known), len(known)),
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
    confusion = np.array([[(t & p).area for p in predicted] for t in labelled]) * um_per_px**2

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
    return Comparison(tuple(classes), confusion, areas, objects)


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
    tree = shapely.STRtree(labelled)
    overlaps = [
        ((shape & labelled[j]).area / (shape | labelled[j]).area, i, j)
        for i, shape in enumerate(found)
        for j in tree.query(shape, "intersects")
    ]
    extra, missed = dict(enumerate(found)), dict(enumerate(labelled))
    for iou, i, j in sorted(overlaps, reverse=True):
        if iou >= MATCH_IOU and i in extra and j in missed:
            del extra[i], missed[j]

    def count_known(shapes: dict[int, Geometry]) -> int:
        return sum((shape & known).area > shape.area / 2 for shape in shapes.values())

    return len(found) - len(extra), count_known(extra), count_known(missed)


def _figures(
    tp: float, fp: float, fn: float, tn: float, matched: int, false: int, missed: int
) -> dict[str, float | None]:
    spread = math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    return {
        "dice": dice(tp, fp + fn),
        "iou": _ratio(tp, tp + fp + fn),
        "mcc": _ratio(tp * tn - fp * fn, spread),
        "sensitivity": _ratio(tp, tp + fn),
        "specificity": _ratio(tn, tn + fp),
        "object_f1": dice(matched, false + missed),
        "objects_matched": matched,
        "objects_false": false,
        "objects_missed": missed,
    }


def dice(overlap: float, wrong: float) -> float | None:
    """From what is shared, and what is false or missed. Of counts, it is the F1 score."""
    return _ratio(2 * overlap, 2 * overlap + wrong)


def _ratio(numerator: float, denominator: float) -> float | None:
    return round(numerator / denominator, 4) if denominator else None
