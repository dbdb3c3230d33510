"""Decide whether a new network may replace its parent, and say why in a pathologist's words.

The evidence is biased both ways. On corrections alone the parent is wrong by definition, so that
is never called validated. On outlines that were accepted as drawn the parent is right to the pixel,
so a band along them is not judged. Nor is a place where the parent was unsure and nobody objected,
since either answer might have been let stand.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Polygon

from nephroloop.annotations.layer import union_of
from nephroloop.evaluation.metrics import ANY
from nephroloop.tables.ids import id_key
from nephroloop.training.example import TrainingExample
from nephroloop.training.validation import Measurement

DICE_TOLERANCE = 0.02
AREA_TOLERANCE_UM2 = 10_000  # One small glomerulus: on little tissue, 0.02 is less than that.
TRUSTED_DICE, TRUSTED_PATIENTS = 0.8, 3
_FEWEST_REVIEWED_OBJECTS = 2
_UNSEEN = "on reviewed tissue that it never learned from"
_BAND_UM = 8
_SURE = 0.9
_LEAST_MENDED = 0.02
_MOST_SURE_LOST = 0.3
_MOST_TISSUE_CHANGED = 0.06


@dataclass(frozen=True)
class Verdict:
    passed: bool
    validated: bool
    """It was judged on reviewed regions."""
    reason: str


def is_enough_to_validate(held_out: Sequence[TrainingExample]) -> bool:
    return sum(len(example.reviewed_objects) for example in held_out) >= _FEWEST_REVIEWED_OBJECTS


def trusted_classes(held_out: Sequence[TrainingExample], measured: Measurement) -> tuple[str, ...]:
    """Those whose figures need no review. `held_out` are whole slides, and `measured` on them."""
    patients = Counter(
        group
        for group, _ in {
            (shape.group, id_key(example.patient))
            for example in held_out
            if example.patient  # Slides with none may all be one person's.
            for shape in example.reviewed_shapes
        }
    )
    return tuple(
        name
        for name, dice in measured.dice.items()
        if dice >= TRUSTED_DICE and patients[name] >= TRUSTED_PATIENTS
    )


def evidence(held_out: Sequence[TrainingExample]) -> tuple[list[TrainingExample], bool]:
    """What to judge by, and whether that is reviewed regions."""
    validated = is_enough_to_validate(held_out)
    judged = []
    for example in held_out:
        accepted = [s for truth in example.truths for s in truth.objects if s.by_model]
        unsure = [shape for shape in accepted if (shape.confidence or 0) < _SURE]
        unsure += [shape for truth in example.truths for shape in truth.suspected]
        area = shapely.union_all([t.reviewed if validated else t.known for t in example.truths])
        outlines = shapely.union_all([Polygon(), *(s.geometry.boundary for s in accepted)])
        width = _BAND_UM / example.slide.um_per_px
        let_stand = union_of(unsure).buffer(width) - shapely.union_all(
            [Polygon(), *example.corrections]
        )
        judged.append(example.within(area - outlines.buffer(width) - let_stand))
    return judged, validated


def judge(before: Measurement, after: Measurement, validated: bool, is_new_layer: bool) -> Verdict:
    if is_new_layer:
        return _with_no_rival(before, after, validated)
    if validated:
        return _on_reviewed_regions(before, after)
    return _on_corrections(before, after)


def _with_no_rival(nothing: Measurement, after: Measurement, validated: bool) -> Verdict:
    """A new layer must be better than outlining nothing."""
    if not validated:
        return Verdict(False, False, "No reviewed region could be held out to check it on.")
    figures = "; ".join(f"{name} {dice:.2f}" for name, dice in after.dice.items())
    passed = bool(after.wrong_um2[-1] < nothing.wrong_um2[-1])
    poor = "" if passed else " That is no better than outlining nothing."
    return Verdict(passed, True, f"Its Dice {_UNSEEN} is: {figures}.{poor}")


def _on_reviewed_regions(before: Measurement, after: Measurement) -> Verdict:
    allowed = np.maximum(2 * DICE_TOLERANCE * before.truth_um2, AREA_TOLERANCE_UM2)
    excess = after.wrong_um2 - before.wrong_um2
    worse = [name for name, over in zip(after.names, excess > allowed, strict=True) if over]
    figures = "; ".join(
        f"{name} {before.dice[name]:.2f} to {dice:.2f}" for name, dice in after.dice.items()
    )
    if worse:
        kinds = " and ".join([name for name in worse if name != ANY] or ["objects of any class"])
        return Verdict(False, True, f"It outlines {kinds} worse {_UNSEEN} (Dice: {figures}).")
    if not any(after.dice.values()):
        return Verdict(False, True, f"It finds nothing {_UNSEEN}.")
    gain = (before.wrong_um2 - after.wrong_um2).sum() / (2 * before.truth_um2.sum())
    change = "better" if gain > 0.005 else "about as good"
    return Verdict(True, True, f"It is {change} {_UNSEEN} (Dice: {figures}).")


def _on_corrections(before: Measurement, after: Measurement) -> Verdict:
    if not before.wrong_um2.any():
        return Verdict(
            False,
            False,
            "No mistake could be held out to check it on. Correct or review more.",
        )
    mended = 1 - after.wrong_um2.sum() / before.wrong_um2.sum()
    if mended < _LEAST_MENDED:
        return Verdict(False, False, "It does not mend the corrections that were kept from it.")
    changed = before.elsewhere != after.elsewhere
    lost = changed[before.sure_elsewhere].sum() / max(1000, before.sure_elsewhere.sum())
    share = changed.sum() / max(1, changed.size)
    mends = f"It mends {mended:.0%} of the corrections that were kept from it, by area"
    if lost > _MOST_SURE_LOST:
        return Verdict(False, False, f"{mends}, but undoes {lost:.0%} of what was found elsewhere.")
    if share > max(_MOST_TISSUE_CHANGED, (before.elsewhere > 0).sum() / max(1, changed.size) / 4):
        return Verdict(False, False, f"{mends}, but changes {share:.0%} of the other tissue.")
    return Verdict(True, False, f"{mends}, and changes {share:.1%} of the other tissue.")
