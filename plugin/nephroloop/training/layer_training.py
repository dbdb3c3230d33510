"""Train one layer's network until a deadline, and put it through the gate."""

import hashlib
import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import torch

from nephroloop.errors import InputError
from nephroloop.models.card import LayerCard, LayerKind
from nephroloop.models.compiler import compile_layer
from nephroloop.models.model import LayerModel, Model, new_model
from nephroloop.models.network import Network
from nephroloop.options.training import TrainOptions
from nephroloop.progress import Progress, part_of
from nephroloop.tables.ids import id_key
from nephroloop.training.augmentation import augment
from nephroloop.training.checkpoint import CheckpointStore
from nephroloop.training.device import to_device, torch_device
from nephroloop.training.evidence import Evidence, gather, without_accepted_edges
from nephroloop.training.example import TrainingExample
from nephroloop.training.gate import Verdict, judge, judge_new_layer, too_few_steps
from nephroloop.training.gate_tissue import GateTissue
from nephroloop.training.loop import optimise
from nephroloop.training.patches import PatchSampler
from nephroloop.training.rasters import TrainingRaster, make_raster
from nephroloop.training.recipes import FINE_TUNING, NEW_NETWORK, PRESETS, Recipe
from nephroloop.training.replay import replay_sampler
from nephroloop.training.selection import Selection
from nephroloop.training.split import Split, split_examples
from nephroloop.training.start import starting_card, starting_network
from nephroloop.training.thresholds import with_fitted_threshold
from nephroloop.training.trust import trusted_classes
from nephroloop.training.validation import Measurement, Validation

logger = logging.getLogger(__name__)

_COMPILE_SECONDS = 6
_GATE_SHARE = 0.08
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
    evidence: Evidence
    split: Split
    curve: list[list[float]]
    """Steps, training loss and wrong held-out area in mm². The first point is the parent's."""
    has_checkpoint: bool

    def summary(self, has_parent: bool) -> str:
        verdict = self.verdict
        result = "accepted" if verdict.passed else "refused" if has_parent else "trained"
        text = f"{self.layer.card.name}: {result}{', not validated' * (not verdict.validated)}."
        weaker = "Only strips of the training slides were held out, which is weaker evidence."
        is_weak = bool(self.split.validation and not self.split.by_patient)
        return " ".join(filter(None, (text, verdict.reason, weaker * is_weak, verdict.advice)))


def train_layer(
    name: str,
    parent: Model | None,
    examples: Sequence[TrainingExample],
    settings: TrainOptions,
    seconds: float,
    checkpoints: CheckpointStore,
    progress: Progress,
) -> TrainedLayer:
    """`parent` is None for a new network. Examples with no truth are only looked at by the gate."""
    deadline = time.monotonic() + seconds * (1 - _GATE_SHARE) - _COMPILE_SECONDS
    device = torch_device(settings.device)
    torch.set_num_threads(settings.thread_count)
    torch.manual_seed(settings.seed)
    inherited = parent.layer(name) if parent else None
    recipe = FINE_TUNING if inherited else NEW_NETWORK
    recipe = PRESETS[settings.preset].recipe if settings.preset else recipe
    card = starting_card(settings, name, parent, examples)
    split = split_examples([example for example in examples if example.truths], card.training)
    _announce(card, split, device)

    progress(0, "Reading the slides")
    old_classes = inherited.card.classes if inherited else ()
    others = [*(example for example in examples if not example.truths), *split.training]
    tissue = GateTissue.choose(split.validation, others, card, old_classes, seconds)
    rasters = _rasters(split.training, card, settings)
    sampler = _sampler(split, rasters, card, recipe, settings.seed)
    replay = replay_sampler(card, recipe, settings.seed) if recipe.replayed else None
    judged = _rasters(list(map(without_accepted_edges, tissue.held_out)), card, settings)
    validation = Validation(judged, card, 32 + int(seconds / 4))
    network = starting_network(card, parent).to(device)
    before = validation.measure(network if inherited else None)
    trained_on = Validation(rasters, card, 32)
    on_training = trained_on.measure(network if inherited else None)
    parent_error = on_training.wrong_um2.sum() / max(1, 2 * on_training.truth_um2.sum())
    if old_classes == card.classes:
        recipe = _with_scaled_rate(recipe, parent_error)

    run, is_resumable = _name_run(card, parent, split, settings), seconds >= _RESUMABLE_SECONDS
    checkpoint = checkpoints.load(name) if is_resumable else None
    best = Selection(network, validation, before, run, checkpoint)
    budget = max(deadline - time.monotonic(), seconds / 4)
    checks = max(_FEWEST_CHECKS, round(budget / _SECONDS_PER_CHECK))
    training = part_of(progress, 0.05, 0.85)
    for loss, averaged in optimise(
        network, sampler, replay, recipe, best.position, budget, checks, training
    ):
        best.consider(averaged, loss)
        if is_resumable:
            checkpoints.save(name, best.checkpoint(averaged))
    # Far from the labels, the mean would give back what was learned, or hide that they are wrong.
    is_near = old_classes == card.classes and parent_error < _FULL_RATE_ERROR
    if inherited and is_near and tissue.validated:
        best.average_with(Network.load(inherited))
    if inherited and card.kind == LayerKind.INSTANCES:
        card = with_fitted_threshold(card, best.network, [validation, trained_on])

    progress(0.85, "Compiling for the CPU")
    record = replace(
        split.record, steps=best.position.best_steps, minutes=round(seconds / 60, 2), device=device
    )
    patches = _calibration(sampler, recipe.patch_px)
    layer = compile_layer(replace(card, training=record), best.network, patches)
    progress(0.92, "Checking the new model")
    layer, verdict, evidence = _gated(layer, parent, tissue, split, on_training, settings)
    if best.position.steps < recipe.fewest_steps and not verdict.is_better:
        verdict = too_few_steps(best.position.steps, recipe.fewest_steps, verdict)
    return TrainedLayer(layer, verdict, evidence, split, best.position.curve, is_resumable)


def _gated(
    layer: LayerModel,
    parent: Model | None,
    tissue: GateTissue,
    split: Split,
    on_training: Measurement,
    settings: TrainOptions,
) -> tuple[LayerModel, Verdict, Evidence]:
    """The layer with the gate's findings on its card."""
    card, inherited = layer.card, parent.layer(layer.card.name) if parent else None
    before = tissue.proposals(parent, settings)
    after = tissue.proposals(new_model("being checked", [layer], parent), settings)
    evidence = gather(tissue, before, after, inherited.card.classes if inherited else ())
    if inherited:
        verdict = judge(evidence, card.training.behind_best, on_training.false_shares)
    else:
        verdict = judge_new_layer(evidence)
    whole = {example.slide for example in split.held_whole} if tissue.validated else set()
    pairs = [p for p in zip(tissue.held_out, after.held_out, strict=True) if p[0].slide in whole]
    trusted = trusted_classes([e for e, _ in pairs], [found for _, found in pairs], card)
    # Trust is earned on slides like these, and not on all that an ancestor saw.
    own_slides = (example.slide.appearance for example in (*split.training, *split.validation))
    record = replace(
        card.training,
        validated=tissue.validated,
        validation_dice=evidence.after.dice,
        parent_validation_dice=evidence.before.dice if inherited else {},
        behind_best=verdict.behind_best,
        trusted=trusted,
        appearances=tuple(filter(None, own_slides)) if trusted else card.training.appearances,
    )
    return replace(layer, card=replace(card, training=record)), verdict, evidence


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


def _with_scaled_rate(recipe: Recipe, parent_error: float) -> Recipe:
    """A parent that is nearly right takes smaller steps, which disturb less of what it knows."""
    rate_factor = np.clip(parent_error / _FULL_RATE_ERROR, _MIN_RATE_FACTOR, 1)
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
