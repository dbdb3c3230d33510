"""Decide whether a new network may replace its parent, and say why in a pathologist's words.

On corrections alone the parent is wrong by definition, so that is never called validated.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from nephroloop.evaluation.metrics import ANY
from nephroloop.models.card import LayerKind, TrainingRecord
from nephroloop.plurals import counted
from nephroloop.training.evidence import Evidence

# The most Dice that a model may be behind the best of its line: on a class, and on all together.
CLASS_TOLERANCE, TOLERANCE = 0.02, 0.01
_SMALLEST_TRUTH_UM2 = 400_000  # On less, the tolerances would be a small part of one glomerulus.
_AMPLE_OBJECTS, _CLEAR_GAIN, _SOME_GAIN = 20, 0.02, 0.005
_LEAST_MENDED = 0.02
_MOST_LOST, _NEGLIGIBLE_UM2 = 0.3, 40_000
_MOST_ADDED = 0.06
QUICK_MINUTES = 2
"""A longer run trains the network however few the corrections are."""
_SIGN_OFF = "Sign off two or three more biopsies, and retrain."


@dataclass(frozen=True)
class Verdict:
    passed: bool
    validated: bool
    """It was judged on reviewed regions."""
    reason: str
    advice: str = ""
    """What to do next, after a refusal."""
    behind_best: dict[str, float] = field(default_factory=dict)
    """See `TrainingRecord`."""
    is_better: bool = False
    """It passed, and not only for being no worse."""


def judge_new_layer(evidence: Evidence) -> Verdict:
    """It must be better than outlining nothing."""
    if not evidence.validated:
        reason = "No reviewed region could be held out to check it on."
        return Verdict(False, False, reason, "Review this layer on another biopsy, and retrain.")
    reason = f"Its Dice {_where(evidence)} is: {_dice(evidence)}."
    if evidence.after.wrong_um2[:-1].sum() < evidence.before.wrong_um2[:-1].sum():
        return Verdict(True, True, reason, is_better=True)
    return Verdict(False, True, f"{reason} That is no better than outlining nothing.", _SIGN_OFF)


def judge(
    evidence: Evidence, behind_best: Mapping[str, float], false_shares: Mapping[str, float]
) -> Verdict:
    """Whether a network may replace a parent that is `behind_best` of its line.

    `false_shares` is how much of each class the parent outlined wrongly on the training slides.
    """
    if not evidence.validated:
        verdict = _on_corrections(evidence, dict(behind_best))
    else:
        verdict = _on_reviewed_regions(evidence, behind_best)
    if verdict.passed and (objection := _unexplained_drift(evidence, false_shares)):
        advice = "Sign off a biopsy that you have not reviewed in this layer yet, and retrain."
        return Verdict(False, evidence.validated, f"{verdict.reason} But {objection}.", advice)
    return verdict


def judge_unchanged(
    evidence: Evidence, record: TrainingRecord, trusted: Sequence[str] | None = None
) -> Verdict:
    """For a layer that calibration left alone. It passes only to record what is now `trusted`."""
    needed = counted(evidence.corrections_before, "correction")
    reason = f"The current model needs {needed} {_where(evidence)}"
    if trusted is None or set(trusted) == set(record.trusted):
        reason += ", with no pattern in them to learn." if evidence.corrections_before else "."
        advice = f"{_SIGN_OFF} To train its network anyway, give it over {QUICK_MINUTES} minutes."
        return Verdict(False, True, reason, advice, record.behind_best)
    kinds = " and ".join(trusted) or "no class"
    reason += f". Its outlines stay as they are, and it is now trusted for {kinds}."
    return Verdict(True, True, reason, behind_best=record.behind_best)


def too_few_steps(steps: int, needed: int, verdict: Verdict) -> Verdict:
    """In place of a `verdict` that would say nothing about the labels."""
    reason = f"It had time for only {counted(steps, 'training step')}, and needs {needed}."
    advice = "Retrain when the machine is less busy, or give it longer."
    return Verdict(False, verdict.validated, reason, advice)


def _on_reviewed_regions(evidence: Evidence, behind_best: Mapping[str, float]) -> Verdict:
    before, after, where = evidence.before, evidence.after, _where(evidence)
    was, now = evidence.corrections_before, evidence.corrections_after
    losses = (after.wrong_um2 - before.wrong_um2) / (2 * before.truth_um2.clip(_SMALLEST_TRUTH_UM2))
    behind = (losses + [behind_best.get(name, 0) for name in after.names]).clip(min=0)
    allowed = [TOLERANCE if name == ANY else CLASS_TOLERANCE for name in after.names]
    gain = (before.wrong_um2 - after.wrong_um2).sum() / max(1, 2 * before.truth_um2.sum())
    work = f"you would have made {counted(now, 'correction')}, not {was}"

    def refused(reason: str, advice: str = _SIGN_OFF) -> Verdict:
        return Verdict(False, True, reason, advice)

    if worse := [name for name, over in zip(after.names, behind > allowed, strict=True) if over]:
        kinds = " and ".join([name for name in worse if name != ANY] or ["objects of any class"])
        rival = "the current model" if (losses > allowed).any() else "an earlier model did"
        return refused(
            f"It outlines {kinds} worse than {rival} {where} (Dice: {_dice(evidence)}).",
            f"Check that the reviewed slides are right and alike for {kinds}. {_SIGN_OFF}",
        )
    if evidence.kind == LayerKind.INSTANCES and now > was:
        return refused(f"It is worse: {where} {work}.")
    if not any(after.dice.values()):
        return refused(f"It finds nothing {where}.")
    is_closer = gain > (_SOME_GAIN if evidence.objects >= _AMPLE_OBJECTS else _CLEAR_GAIN)
    if saves_work := now < was and gain > 0:
        reason = f"It is better: {where} {work}."
    elif is_closer:
        reason = f"It is better: {where} its outlines are closer to yours."
    elif evidence.objects >= _AMPLE_OBJECTS:
        reason = f"It is about as good {where}, and has learned from your corrections."
    else:
        return refused(f"It is no better {where}, which is too little to show that it is as good.")
    debts = {name: round(float(d), 4) for name, d in zip(after.names, behind, strict=True) if d}
    return Verdict(True, True, reason, behind_best=debts, is_better=bool(saves_work or is_closer))


def _on_corrections(evidence: Evidence, behind_best: dict[str, float]) -> Verdict:
    wrong, wrong_now = evidence.before.wrong_um2.sum(), evidence.after.wrong_um2.sum()
    if not wrong:
        return Verdict(False, False, "No mistake could be held out to check it on.", _SIGN_OFF)
    if (mended := 1 - wrong_now / wrong) < _LEAST_MENDED:
        reason = "It does not mend the corrections that were kept from it."
        return Verdict(False, False, reason, _SIGN_OFF)
    reason = f"It mends {mended:.0%} of the corrections that were kept from it, by area."
    return Verdict(True, False, reason, behind_best=behind_best, is_better=True)


def _unexplained_drift(evidence: Evidence, false_shares: Mapping[str, float]) -> str:
    """Where the reviews show that the parent is often wrong, as much more may change elsewhere."""
    drift, before, validated = evidence.drift, evidence.before, evidence.validated
    for name, lost in drift.lost_um2.items():
        false = max(false_shares.get(name, 0), before.false_shares.get(name, 0)) * validated
        if lost > max(_NEGLIGIBLE_UM2, (_MOST_LOST + false) * drift.sure_um2[name]):
            share = lost / drift.sure_um2[name]
            return f"on unreviewed tissue it drops {share:.0%} of what is now outlined as {name}"
    missed = np.max(before.missed_um2) / max(1, before.tissue_um2) * validated
    if drift.added_share > max(_MOST_ADDED, drift.outlined_share / 4) + 2 * missed:
        return f"it outlines a further {drift.added_share:.0%} of the unreviewed tissue"
    return ""


def _where(evidence: Evidence) -> str:
    return f"on {counted(evidence.slides, 'held-out slide')}"


def _dice(evidence: Evidence) -> str:
    before = evidence.before.dice if any(evidence.before.dice.values()) else {}
    return "; ".join(
        f"{name} {f'{before[name]:.2f} to ' if name in before else ''}{dice:.2f}"
        for name, dice in evidence.after.dice.items()
    )
