"""The optimiser loop. It runs for a time, not for a number of steps."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel

from nephroloop.models.network import Network
from nephroloop.progress import Progress
from nephroloop.training.augmentation import augment
from nephroloop.training.device import autocast, to_device
from nephroloop.training.loss import partial_loss
from nephroloop.training.patches import PatchSampler


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    batch_size: int
    keep_statistics: bool
    """Leave BatchNorm's statistics alone, so that a few slides do not displace all the others."""


NEW_NETWORK = Recipe(learning_rate=1e-3, batch_size=16, keep_statistics=False)
FINE_TUNING = Recipe(learning_rate=2e-4, batch_size=8, keep_statistics=True)


def optimise(
    network: Network,
    sampler: PatchSampler,
    recipe: Recipe,
    seconds: float,
    checks: int,
    progress: Progress,
) -> Iterator[tuple[int, Network]]:
    """Train, and at each of `checks` even intervals yield the step and the averaged network."""
    device = network.mean.device.type
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [p for p in network.parameters() if p.ndim > 1]
    others = [p for p in network.parameters() if p.ndim <= 1]
    groups = [{"params": kernels, "weight_decay": 0.05}, {"params": others, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    average = AveragedModel(network, avg_fn=_running_mean, use_buffers=True)
    network.train()
    for module in network.modules():
        if recipe.keep_statistics and isinstance(module, nn.BatchNorm2d):
            module.eval()

    start, step, share, checked = time.monotonic(), 0, 0.0, 0
    while checked < checks:
        warm_up = min(1, max(share / 0.04, (step + 1) / 200))
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * warm_up * (1.01 - share)
        batch = sampler.draw(recipe.batch_size)
        rgb, ruled_out = to_device(batch.pixels, batch.ruled_out, device)
        rgb = augment(rgb, ruled_out).contiguous(memory_format=torch.channels_last)
        with autocast(device):
            logits = network(rgb)
        loss, patch_losses = partial_loss(logits, ruled_out)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        optimiser.step()
        sampler.remember(batch.places, patch_losses.cpu().numpy())
        if step % 4 == 0:
            average.update_parameters(network)
        step += 1
        share = min(1, (time.monotonic() - start) / seconds)
        progress(share, "Training")
        if math.floor(share * checks) > checked:
            checked = math.floor(share * checks)
            yield step, average.module  # type: ignore[misc]


def _running_mean(mean: torch.Tensor, new: torch.Tensor, count: torch.Tensor | int) -> torch.Tensor:
    """An average over about the last tenth of the run so far."""
    return mean + (new - mean) * (10 / (count + 10)) if mean.is_floating_point() else new
