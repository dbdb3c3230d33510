"""Train one layer's network until a deadline, and put it through the gate."""

import hashlib
import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from nephroloop.errors import InputError
from nephroloop.models.card import LayerCard, TrainingRecord
from nephroloop.models.compiler import compile_layer
from nephroloop.models.model import LayerModel, Model
from nephroloop.options.training import TrainOptions
from nephroloop.progress import Progress, part_of
from nephroloop.tables.ids import id_key
from nephroloop.training.augmentation import augment
from nephroloop.training.checkpoint import CheckpointStore
from nephroloop.training.device import to_device, torch_device
from nephroloop.training.example import TrainingExample
from nephroloop.training.gate import Verdict, evidence, judge, trusted_classes
from nephroloop.training.loop import optimise
from nephroloop.training.patches import PatchSampler
from nephroloop.training.rasters import TrainingRaster, make_raster
from nephroloop.training.recipes import FINE_TUNING, NEW_NETWORK, PRESETS, Recipe
from nephroloop.training.replay import replay_sampler
from nephroloop.training.selection import Selection
from nephroloop.training.split import Split, split_examples
from nephroloop.training.start import starting_card, starting_network
from nephroloop.training.validation import Measurement, Validation

logger = logging.getLogger(__name__)

_COMPILE_SECONDS = 6
_CALIBRATION_PX = 24 * 128**2
_FEWEST_CHECKS = 4
_SECONDS_PER_CHECK = 120
_RESUMABLE_SECONDS = 150
_FULL_RATE_ERROR = 0.2
_MIN_RATE_FACTOR = 0.3


@dataclass(frozen=True)
class TrainedLayer:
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


def train_layer(
    name: str,
    parent: Model | None,
    examples: Sequence[TrainingExample],
    settings: TrainOptions,
    seconds: float,
    checkpoints: CheckpointStore,
    progress: Progress,
) -> TrainedLayer:
    """`parent` is None for a new network."""
    deadline = time.monotonic() + seconds - _COMPILE_SECONDS
    device = torch_device(settings.device)
    torch.set_num_threads(settings.thread_count)
    torch.manual_seed(settings.seed)
    inherited = parent.layer(name) if parent else None
    recipe = FINE_TUNING if inherited else NEW_NETWORK
    recipe = PRESETS[settings.preset].recipe if settings.preset else recipe
    card = starting_card(settings, name, parent, examples)
    split = split_examples(examples, card.training)
    _announce(card, split, device)

    progress(0, "Reading the slides")
    judged, validated = evidence(split.validation)
    rasters = _rasters(split.training, card, settings)
    sampler = _sampler(split, rasters, card, recipe, settings.seed)
    replay = replay_sampler(card, recipe, settings.seed) if recipe.replayed else None
    validation = Validation(_rasters(judged, card, settings), card, 32 + int(seconds / 4))
    network = starting_network(card, parent).to(device)
    before = validation.measure(network if inherited else None)
    if inherited and inherited.card.classes == card.classes:
        recipe = _with_scaled_rate(recipe, Validation(rasters, card, 32).measure(network))

    verdict_on = partial(judge, before, validated=validated, is_new_layer=not inherited)
    run, is_resumable = _name_run(card, parent, split, settings), seconds >= _RESUMABLE_SECONDS
    checkpoint = checkpoints.load(name) if is_resumable else None
    best = Selection(network, validation, before, lambda m: verdict_on(m).passed, run, checkpoint)
    budget = max(deadline - time.monotonic(), seconds / 4)
    checks = max(_FEWEST_CHECKS, round(budget / _SECONDS_PER_CHECK))
    training = part_of(progress, 0.05, 0.95)
    for loss, averaged in optimise(
        network, sampler, replay, recipe, best.position, budget, checks, training
    ):
        best.consider(averaged, loss)
        if is_resumable:
            checkpoints.save(name, best.checkpoint(averaged))

    progress(0.95, "Compiling for the CPU")
    record = replace(
        _with_trust(split, examples, best.measurement, validated),
        parent_validation_dice=before.dice if inherited else {},
        steps=best.position.best_steps,
        minutes=round(seconds / 60, 2),
        device=device,
    )
    patches = _calibration(sampler, recipe.patch_px)
    layer = compile_layer(replace(card, training=record), best.network, patches)
    return TrainedLayer(
        layer, verdict_on(best.measurement), split, best.position.curve, is_resumable
    )


def _with_trust(
    split: Split, examples: Sequence[TrainingExample], measured: Measurement, validated: bool
) -> TrainingRecord:
    trusted = trusted_classes(split.held_whole if validated else [], measured)
    # Trust is earned on slides like these, and not on all that an ancestor saw.
    own_slides = tuple(filter(None, (example.slide.appearance for example in examples)))
    return replace(
        split.record,
        validated=validated,
        validation_dice=measured.dice,
        trusted=trusted,
        appearances=own_slides if trusted else split.record.appearances,
    )


def _announce(card: LayerCard, split: Split, device: str) -> None:
    held_out = ", ".join(example.slide.name for example in split.validation) or "nothing"
    logger.info(
        "Training %s (%s) on the %s, from %d slides. Held out%s: %s.",
        card.name, ", ".join(card.classes), "GPU" if device == "cuda" else "CPU",
        len(split.training), "" if split.by_patient else ", in strips", held_out,
    )  # fmt: skip


def _rasters(
    examples: Sequence[TrainingExample], card: LayerCard, settings: TrainOptions
) -> list[TrainingRaster]:
    pool = ThreadPoolExecutor(settings.thread_count)
    try:
        return list(
            pool.map(lambda example: make_raster(example.slide, example.truths, card), examples)
        )
    finally:
        pool.shutdown(cancel_futures=True)


def _sampler(
    split: Split, rasters: list[TrainingRaster], card: LayerCard, recipe: Recipe, seed: int
) -> PatchSampler:
    if not any(len(raster.anchors) for raster in rasters):
        raise InputError(
            "Nothing can be learned:",
            "all that is corrected or reviewed is on glass, or on slides that are held out for "
            "validation. Correct another slide.",
        )
    patients = [id_key(example.patient) or example.slide.fingerprint for example in split.training]
    return PatchSampler(rasters, patients, card, recipe, seed)


def _with_scaled_rate(recipe: Recipe, on_training: Measurement) -> Recipe:
    """A parent that is nearly right takes smaller steps, which disturb less of what it knows."""
    error = on_training.wrong_um2.sum() / max(1, 2 * on_training.truth_um2.sum())
    rate_factor = np.clip(error / _FULL_RATE_ERROR, _MIN_RATE_FACTOR, 1)
    return replace(recipe, learning_rate=recipe.learning_rate * float(rate_factor))


def _name_run(card: LayerCard, parent: Model | None, split: Split, settings: TrainOptions) -> str:
    truths = sorted(truth.known.wkb for example in split.training for truth in example.truths)
    record, network = split.record, (card.architecture, card.encoder, float(card.um_per_px))
    slides = record.training_fingerprints, record.validation_fingerprints, record.validation_strips
    run = float(settings.minutes), settings.seed, settings.preset
    facts = network, card.classes, parent and parent.card.id, slides, run, truths
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _calibration(sampler: PatchSampler, side: int) -> list[np.ndarray]:
    """Patches as they are and restained, so that int8 has the range for other labs' slides."""
    half = max(2, _CALIBRATION_PX // side**2)
    batch = sampler.draw(2 * half)
    rgb = augment(*to_device(batch.pixels[half:], batch.ruled_out[half:], "cpu"))
    restained = (rgb * 255).byte().permute(0, 2, 3, 1).contiguous().numpy()
    return [*batch.pixels[:half], *restained]
