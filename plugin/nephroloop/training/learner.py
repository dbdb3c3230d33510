"""Train one layer's network until a deadline, and put it through the gate."""

import copy
import hashlib
import logging
import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import torch

from nephroloop.errors import InputError
from nephroloop.models.card import LayerCard
from nephroloop.models.compiler import compile_layer
from nephroloop.models.model import LayerModel, Model
from nephroloop.models.runtime import choose_device
from nephroloop.options import TrainOptions
from nephroloop.progress import Progress, part_of
from nephroloop.training.augmentation import augment
from nephroloop.training.checkpoint import Shelf, resume, to_checkpoint
from nephroloop.training.device import to_device
from nephroloop.training.gate import Verdict, evidence, judge
from nephroloop.training.lesson import Lesson
from nephroloop.training.loop import optimise
from nephroloop.training.patches import PatchSampler
from nephroloop.training.recipes import FINE_TUNING, NEW_NETWORK, Recipe
from nephroloop.training.rehearsal import rehearsal_sampler
from nephroloop.training.sheets import Sheet, make_sheet
from nephroloop.training.split import Split, split_lessons
from nephroloop.training.start import starting_card, starting_network
from nephroloop.training.validation import Measurement, Validation

logger = logging.getLogger(__name__)

_COMPILE_SECONDS = 6
_FEWEST_CHECKS = 4
_SECONDS_PER_CHECK = 120
_RESUMABLE_SECONDS = 150
# Held-out tissue is little, so an earlier network is kept only if it is clearly the better one.
_CLEARLY_BETTER = 0.8
_FULL_PACE_ERROR = 0.2
_SLOWEST_PACE = 0.3


@dataclass(frozen=True)
class Learned:
    layer: LayerModel
    verdict: Verdict
    split: Split
    curve: list[list[float]]
    """Steps, training loss and wrong held-out area in mm². The first point is the parent's."""
    has_checkpoint: bool

    def summary(self, has_parent: bool) -> str:
        verdict = self.verdict
        result = "accepted" if verdict.passed else "refused" if has_parent else "trained"
        text = f"{self.layer.card.name}: {result}{', not validated' * (not verdict.validated)}."
        weaker = " Only strips of the training slides were held out, which is weaker evidence."
        return f"{text} {verdict.reason}" + weaker * bool(
            self.split.validation and not self.split.by_patient
        )


def learn(
    name: str,
    parent: Model | None,
    lessons: Sequence[Lesson],
    settings: TrainOptions,
    seconds: float,
    shelf: Shelf,
    progress: Progress,
) -> Learned:
    deadline = time.monotonic() + seconds - _COMPILE_SECONDS
    device = "cuda" if choose_device(settings.device) == "cuda" else "cpu"
    torch.set_num_threads(settings.thread_count)
    torch.manual_seed(settings.seed)
    inherited = parent.layer(name) if parent else None
    is_inherited = inherited is not None
    recipe = FINE_TUNING if is_inherited else NEW_NETWORK
    card = starting_card(settings, name, parent, lessons)
    split = split_lessons(lessons, card.training)
    _announce(card, split, device)

    progress(0, "Reading the slides")
    judged, validated = evidence(split.validation)
    sheets = _sheets(split.training, card, settings)
    sampler = _sampler(split, sheets, card, recipe, settings.seed)
    rehearsal = rehearsal_sampler(card, settings.seed) if recipe.is_gentle else None
    validation = Validation(_sheets(judged, card, settings), card, 32 + int(seconds / 4))
    network = starting_network(card, parent).to(device)
    before = validation.measure(network if is_inherited else None)
    if inherited and inherited.card.classes == card.classes:
        recipe = _paced(recipe, Validation(sheets, card, 32).measure(network))

    best_network = copy.deepcopy(network)
    run = _name_run(card, parent, split, settings)
    position = resume(shelf.load(name), run, network, best_network)
    best = validation.measure(best_network) if position.steps else None
    if position.steps:
        logger.info("Carrying on from step %d of the interrupted run.", position.steps)
    else:
        position.curve.append([0, math.nan, float(before.wrong_um2[-1]) / 1e6])

    def passes(measurement: Measurement) -> bool:
        return judge(before, measurement, validated, not is_inherited).passed

    budget = max(deadline - time.monotonic(), seconds / 4)
    checks = max(_FEWEST_CHECKS, round(budget / _SECONDS_PER_CHECK))
    steps = optimise(
        network, sampler, rehearsal, recipe, position, budget, checks, part_of(progress, 0.05, 0.95)
    )
    for loss, averaged in steps:
        now = validation.measure(averaged)
        position.curve.append([position.steps, loss, float(now.wrong_um2[-1]) / 1e6])
        logger.info(
            "Step %d: loss %.3f, held-out Dice %s.", position.steps, loss, now.dice or "none"
        )
        keep_earlier = (
            best is not None
            and passes(best)
            and (not passes(now) or best.wrong_um2.sum() < _CLEARLY_BETTER * now.wrong_um2.sum())
        )
        if not keep_earlier:
            best, best_network, position.best_steps = now, copy.deepcopy(averaged), position.steps
        if seconds >= _RESUMABLE_SECONDS:
            shelf.save(name, to_checkpoint(position, averaged, best_network))
    assert best is not None

    progress(0.95, "Compiling for the CPU")
    verdict = judge(before, best, validated, not is_inherited)
    record = replace(
        split.record,
        validated=validated,
        validation_dice=best.dice,
        parent_validation_dice=before.dice if is_inherited else {},
        steps=position.best_steps,
        minutes=round(seconds / 60, 2),
        device=device,
    )
    layer = compile_layer(replace(card, training=record), best_network, _calibration(sampler))
    return Learned(layer, verdict, split, position.curve, seconds >= _RESUMABLE_SECONDS)


def _announce(card: LayerCard, split: Split, device: str) -> None:
    held_out = ", ".join(lesson.slide.name for lesson in split.validation) or "nothing"
    logger.info(
        "Training %s (%s) on the %s, from %d slides. Held out%s: %s.",
        card.name, ", ".join(card.classes), "GPU" if device == "cuda" else "CPU",
        len(split.training), "" if split.by_patient else ", in strips", held_out,
    )  # fmt: skip


def _sheets(lessons: Sequence[Lesson], card: LayerCard, settings: TrainOptions) -> list[Sheet]:
    pool = ThreadPoolExecutor(settings.thread_count)
    try:
        return list(pool.map(lambda lesson: make_sheet(lesson.slide, lesson.truths, card), lessons))
    finally:
        pool.shutdown(cancel_futures=True)


def _sampler(
    split: Split, sheets: list[Sheet], card: LayerCard, recipe: Recipe, seed: int
) -> PatchSampler:
    if not any(len(sheet.anchors) for sheet in sheets):
        raise InputError(
            "Nothing can be learned:",
            "all that is corrected or reviewed is on glass, or on slides that are held out for "
            "validation. Correct another slide.",
        )
    patients = [lesson.patient or lesson.slide.fingerprint for lesson in split.training]
    graft_share = recipe.graft_share if card.split_touching else 0
    return PatchSampler(sheets, patients, seed, recipe.background_share, graft_share)


def _paced(recipe: Recipe, on_training: Measurement) -> Recipe:
    """A parent that is nearly right takes smaller steps, which disturb less of what it knows."""
    error = on_training.wrong_um2.sum() / max(1, 2 * on_training.truth_um2.sum())
    pace = np.clip(error / _FULL_PACE_ERROR, _SLOWEST_PACE, 1)
    return replace(recipe, learning_rate=recipe.learning_rate * float(pace))


def _name_run(card: LayerCard, parent: Model | None, split: Split, settings: TrainOptions) -> str:
    truths = sorted(truth.known.wkb for lesson in split.training for truth in lesson.truths)
    facts = card, parent and parent.card.id, split.record, settings.minutes, settings.seed, truths
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _calibration(sampler: PatchSampler) -> list[np.ndarray]:
    """Patches as they are and restained, so that int8 has the range for other labs' slides."""
    batch = sampler.draw(48)
    rgb = augment(*to_device(batch.pixels[24:], batch.ruled_out[24:], "cpu"))
    restained = (rgb * 255).byte().permute(0, 2, 3, 1).contiguous().numpy()
    return [*batch.pixels[:24], *restained]
