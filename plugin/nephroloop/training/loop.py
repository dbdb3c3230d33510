"""The optimiser loop. It runs for a time, not for a number of steps."""

import logging
import math
import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel

from nephroloop.errors import DeviceMemoryError
from nephroloop.models.memory import unless_out_of_memory
from nephroloop.models.network import Network
from nephroloop.progress import Progress
from nephroloop.training.augmentation import augment
from nephroloop.training.checkpoint import Position
from nephroloop.training.device import autocast, to_device
from nephroloop.training.loss import partial_loss
from nephroloop.training.patches import Batch, PatchSampler
from nephroloop.training.recipes import Recipe

logger = logging.getLogger(__name__)

_SMALLEST_BATCH = 2  # BatchNorm after a global pooling needs two.


def optimise(
    network: Network,
    sampler: PatchSampler,
    replay: PatchSampler | None,
    recipe: Recipe,
    position: Position,
    seconds: float,
    checks: int,
    progress: Progress,
) -> Iterator[tuple[float, Network]]:
    """Train from `position` to the end of a run `seconds` long, and move `position` along.

    At each of `checks` even intervals it yields the mean loss and the averaged network.
    """
    stepper = _Stepper(network, sampler, replay, recipe)
    average = AveragedModel(network, avg_fn=_running_mean, use_buffers=True)
    start = time.monotonic() - position.share * seconds
    checked = min(math.floor(position.share * checks), checks - 1)
    step, losses = 0, []
    while checked < checks:
        warm_up = min(1, (step + 1) / recipe.warm_up_steps)
        decay = (1.01 - position.share) ** recipe.decay_power
        losses.append(stepper.step(recipe.learning_rate * warm_up * decay))
        if step % 4 == 0:
            average.update_parameters(network)
        step += 1
        position.steps += 1
        elapsed = time.monotonic() - start
        least = max(position.steps / recipe.fewest_steps, elapsed / recipe.longest_seconds)
        share = max(min(elapsed / seconds, least), position.steps / recipe.most_steps)
        position.share = min(1, share)
        progress(position.share, "Training")
        if math.floor(position.share * checks) > checked:
            checked = math.floor(position.share * checks)
            yield statistics.fmean(losses), cast(Network, average.module)
            losses.clear()


class _Stepper:
    def __init__(
        self,
        network: Network,
        sampler: PatchSampler,
        replay: PatchSampler | None,
        recipe: Recipe,
    ) -> None:
        self._network, self._recipe = network, recipe
        self._sampler, self._replay = sampler, replay
        network.to(memory_format=torch.channels_last).train()
        if recipe.has_frozen_stem:
            network.freeze_stem()
            for module in network.modules():
                if isinstance(module, nn.BatchNorm2d):
                    module.eval()
        self._optimiser = _optimiser(network, recipe)
        self._batch = self._draw()

    def step(self, rate: float) -> float:
        """The loss of one batch. A batch that the device's memory cannot hold is halved."""
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["rate_factor"]
        while (losses := unless_out_of_memory(self._learn)) is None:
            if (size := self._recipe.batch_size) <= _SMALLEST_BATCH:
                raise DeviceMemoryError
            size, replayed = max(_SMALLEST_BATCH, size // 2), (self._recipe.replayed + 1) // 2
            self._recipe = replace(self._recipe, batch_size=size, replayed=replayed)
            logger.info("The device's memory is short, so a batch is now %d patches.", size)
            self._batch = self._draw()
        own, (loss, patch_losses) = slice(self._recipe.batch_size), losses
        places, self._batch = self._batch.places, self._draw()  # While a GPU is still at work.
        self._sampler.remember(places[own], patch_losses[own].cpu().numpy())
        return loss.item()

    def _draw(self) -> Batch:
        batch, replay = self._sampler.draw(self._recipe.batch_size), self._replay
        return batch.joined(replay.draw(self._recipe.replayed)) if replay else batch

    def _learn(self) -> tuple[torch.Tensor, torch.Tensor]:
        network, recipe, device = self._network, self._recipe, self._network.mean.device.type
        self._optimiser.zero_grad()
        rgb, ruled_out = to_device(self._batch.pixels, self._batch.ruled_out, device)
        rgb = augment(rgb, ruled_out, recipe.restained_share)
        with autocast(device):
            logits = network(rgb.contiguous(memory_format=torch.channels_last))
        loss, patch_losses = partial_loss(logits, ruled_out, recipe.dice_weight)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        self._optimiser.step()
        return loss.detach(), patch_losses


def _optimiser(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    head = list(network.body.get_submodule("segmentation_head").parameters())
    rest = [p for p in network.parameters() if not any(p is own for own in head)]
    groups = [
        {
            "params": [p for p in rest if p.ndim > 1],
            "weight_decay": recipe.weight_decay,
            "rate_factor": 1,
        },
        {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0, "rate_factor": 1},
        {"params": head, "weight_decay": 0, "rate_factor": recipe.head_rate_factor},
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.9)
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _running_mean(mean: torch.Tensor, new: torch.Tensor, count: torch.Tensor | int) -> torch.Tensor:
    """An average over about the last tenth of the run so far."""
    return mean + (new - mean) * (10 / (count + 10)) if mean.is_floating_point() else new
