"""Train one layer's network until a deadline, and put it through the gate."""

import hashlib
import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch

from nephroloop.errors import InputError
from nephroloop.models.card import LayerCard, LayerKind
from nephroloop.models.compiler import compile_layer
from nephroloop.models.memory import needing_memory
from nephroloop.models.model import Model
from nephroloop.models.network import Network
from nephroloop.options.training import TrainOptions
from nephroloop.progress import Progress, part_of
from nephroloop.tables.ids import id_key
from nephroloop.training.augmentation import augment
from nephroloop.training.calibration import calibrated
from nephroloop.training.checkpoint import CheckpointStore
from nephroloop.training.device import to_device, torch_device
from nephroloop.training.evidence import gather, without_accepted_edges
from nephroloop.training.example import TrainingExample
from nephroloop.training.gate import judge, judge_new_layer, too_few_steps
from nephroloop.training.gate_tissue import GateTissue
from nephroloop.training.layer_calibration import find_candidates
from nephroloop.training.loop import optimise
from nephroloop.training.patches import PatchSampler
from nephroloop.training.rasters import TrainingRaster, make_raster
from nephroloop.training.recipes import FINE_TUNING, NEW_NETWORK, PRESETS, Recipe
from nephroloop.training.replay import replay_sampler
from nephroloop.training.selection import Selection
from nephroloop.training.split import Split, split_examples
from nephroloop.training.start import starting_card, starting_network
from nephroloop.training.trained_layer import TrainedLayer
from nephroloop.training.validation import Validation

logger = logging.getLogger(__name__)

_COMPILE_SECONDS = 6
_GATE_SHARE = 0.12
_CALIBRATION_PX = 24 * 128**2
_FEWEST_CHECKS = 4
_LONGEST_OVERRUN = 4  # Times the run's own length.
_SECONDS_PER_CHECK = 120
_RESUMABLE_SECONDS = 150
_FULL_RATE_ERROR = 0.2
_MIN_RATE_FACTOR = 0.3


@needing_memory()
def train_layer(
    name: str,
    parent: Model | None,
    calibration: LayerCard | None,
    examples: Sequence[TrainingExample],
    settings: TrainOptions,
    seconds: float,
    checkpoints: CheckpointStore,
    progress: Progress,
) -> TrainedLayer:
    """`calibration` is a better card for the parent's layer, to start from."""
    deadline = time.monotonic() + seconds * (1 - _GATE_SHARE) - _COMPILE_SECONDS
    device = torch_device(settings.device)
    torch.set_num_threads(settings.thread_count)
    torch.manual_seed(settings.seed)
    inherited = parent.layer(name) if parent else None
    recipe = FINE_TUNING if inherited else NEW_NETWORK
    recipe = PRESETS[settings.preset].recipe if settings.preset else recipe
    recipe = replace(recipe, longest_seconds=_LONGEST_OVERRUN * 60 * settings.minutes)
    card = calibration or starting_card(settings, name, parent, examples)
    ancestors = inherited.card.training if inherited else card.training
    split = split_examples([example for example in examples if example.truths], ancestors)
    _announce(card, split, device)

    progress(0, "Reading the slides")
    old_classes = inherited.card.classes if inherited else ()
    others = [*(example for example in examples if not example.truths), *split.training]
    tissue = GateTissue.choose(split.validation, others, card, old_classes, seconds)
    # An accepted outline says where an instance is. Its edge would only teach the parent's own.
    is_instances = card.kind == LayerKind.INSTANCES
    to_fit = list(map(without_accepted_edges, split.training)) if is_instances else split.training
    rasters = _rasters(to_fit, card, settings)
    sampler = _sampler(split, rasters, card, recipe, settings.seed)
    replay = replay_sampler(card, recipe, settings.seed) if recipe.replayed else None
    judged = _rasters(list(map(without_accepted_edges, tissue.held_out)), card, settings)
    validation = Validation(judged, card, 32 + int(seconds / 4))
    network = starting_network(card, parent).to(device)
    before = validation.measure(network if inherited else None)
    on_training = Validation(rasters, card, 32).measure(network if inherited else None)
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

    progress(0.85, "Compiling for the CPU")
    run_facts: dict = {"steps": best.position.best_steps, "minutes": round(seconds / 60, 2)}
    record = replace(split.record, calibration_fingerprints=(), device=device, **run_facts)
    split, card = replace(split, record=record), replace(card, training=record)
    layer = compile_layer(card, best.network, _int8_patches(sampler, recipe.patch_px))
    progress(0.92, "Checking the new model")
    if inherited:
        labelled = [*split.training, *split.validation]
        found = find_candidates(layer, parent, labelled, settings, seconds)
        layer = replace(layer, card=calibrated(card, found, len(old_classes)))
    after = tissue.proposals_by(layer, parent, settings)
    moved_um = layer.card.outline_offset_um - inherited.card.outline_offset_um if inherited else 0
    evidence = gather(tissue, tissue.proposals(parent, settings), after, old_classes, moved_um)
    if inherited:
        verdict = judge(evidence, ancestors.behind_best, on_training.false_shares)
    else:
        verdict = judge_new_layer(evidence)
    # Calibration alone would make it better than its parent.
    if best.position.steps < recipe.fewest_steps and (calibration or not verdict.is_better):
        verdict = too_few_steps(best.position.steps, recipe.fewest_steps, verdict)
    result = TrainedLayer(
        layer, verdict, evidence, tissue, split, best.position.curve, is_resumable
    )
    return result.with_findings(after.held_out, split.held_whole, bool(inherited))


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
    def raster(example: TrainingExample) -> TrainingRaster:
        """Segment adds an instance's offset, so the network must not learn it too."""
        offset_px = card.outline_offset_um * card.is_countable / example.slide.um_per_px
        truths = [truth.shrunk(offset_px) if offset_px else truth for truth in example.truths]
        return make_raster(example.slide, truths, card)

    pool = ThreadPoolExecutor(settings.thread_count)
    try:
        return list(pool.map(raster, examples))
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


def _int8_patches(sampler: PatchSampler, side: int) -> list[np.ndarray]:
    """Patches as they are and restained, so that int8 has the range for other labs' slides."""
    half = max(2, _CALIBRATION_PX // side**2)
    batch = sampler.draw(2 * half)
    rgb = augment(*to_device(batch.pixels[half:], batch.ruled_out[half:], "cpu"))
    restained = (rgb * 255).byte().permute(0, 2, 3, 1).contiguous().numpy()
    return [*batch.pixels[:half], *restained]
