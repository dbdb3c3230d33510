"""The optimiser loop. It runs for a time, not for a number of steps."""

import math
import statistics
import time
from collections.abc import Iterator
from typing import cast

import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel

from nephroloop.models.network import Network
from nephroloop.progress import Progress
from nephroloop.training.augmentation import augment
from nephroloop.training.checkpoint import Position
from nephroloop.training.device import autocast, to_device
from nephroloop.training.loss import partial_loss
from nephroloop.training.patches import PatchSampler
from nephroloop.training.recipes import Recipe


def optimise(
    network: Network,
    sampler: PatchSampler,
    rehearsal: PatchSampler | None,
    recipe: Recipe,
    position: Position,
    seconds: float,
    checks: int,
    progress: Progress,
) -> Iterator[tuple[float, Network]]:
    """Train from `position` to the end of a run `seconds` long, and move `position` along.

    At each of `checks` even intervals it yields the mean loss and the averaged network.
    """
    device = network.mean.device.type
    network.to(memory_format=torch.channels_last)
    if recipe.is_gentle:
        network.hold_first_stage()
    optimiser = _optimiser(network, recipe)
    average = AveragedModel(network, avg_fn=_running_mean, use_buffers=True)
    network.train()
    for module in network.modules():
        if recipe.is_gentle and isinstance(module, nn.BatchNorm2d):
            module.eval()

    start = time.monotonic() - position.share * seconds
    checked = min(math.floor(position.share * checks), checks - 1)
    step, losses = 0, []
    while checked < checks:
        warm_up = min(1, (step + 1) / recipe.warm_up_steps)
        decay = (1.01 - position.share) ** recipe.decay_power
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * group["pace"] * warm_up * decay
        batch = sampler.draw(recipe.batch_size)
        drawn = batch.joined(rehearsal.draw(recipe.rehearsed)) if rehearsal else batch
        rgb, ruled_out = to_device(drawn.pixels, drawn.ruled_out, device)
        rgb = augment(rgb, ruled_out, recipe.restained_share).contiguous(
            memory_format=torch.channels_last
        )
        with autocast(device):
            logits = network(rgb)
        loss, patch_losses = partial_loss(logits, ruled_out, recipe.dice_weight)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        optimiser.step()
        sampler.remember(batch.places, patch_losses[: len(batch.places)].cpu().numpy())
        if step % 4 == 0:
            average.update_parameters(network)
        step += 1
        losses.append(loss.item())
        position.steps += 1
        elapsed = (time.monotonic() - start) / seconds
        position.share = min(1, max(elapsed, position.steps / recipe.most_steps))
        progress(position.share, "Training")
        if math.floor(position.share * checks) > checked:
            checked = math.floor(position.share * checks)
            yield statistics.fmean(losses), cast(Network, average.module)
            losses.clear()


def _optimiser(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    head = list(network.body.get_submodule("segmentation_head").parameters())
    rest = [p for p in network.parameters() if not any(p is own for own in head)]
    groups = [
        {"params": [p for p in rest if p.ndim > 1], "weight_decay": recipe.weight_decay, "pace": 1},
        {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0, "pace": 1},
        {"params": head, "weight_decay": 0, "pace": recipe.head_pace},
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.9)
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _running_mean(mean: torch.Tensor, new: torch.Tensor, count: torch.Tensor | int) -> torch.Tensor:
    """An average over about the last tenth of the run so far."""
    return mean + (new - mean) * (10 / (count + 10)) if mean.is_floating_point() else new
