"""Train a network of the starter for a number of steps, with no work left to the host."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from nephroloop.models.card import LayerCard
from nephroloop.models.network import Network
from nephroloop.training.device import autocast

N = TypeVar("N", bound=nn.Module)

_AVERAGE_EVERY = 4
_REPORTS = 10


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float = 1.5e-3
    weight_decay: float = 0.05
    seconds: float = math.inf
    """If the steps would take longer than this, the whole schedule is shortened to fit."""


@torch.backends.cudnn.flags(enabled=True, benchmark=True)
def fit(
    network: N, next_loss: Callable[[Callable[[Tensor], Tensor]], Tensor], schedule: Schedule
) -> tuple[N, int]:
    """The moving average of a network's weights as it trains, and the steps that were taken.

    The network must be on its device already. `next_loss(forward)` draws a batch and returns its
    loss, where `forward` takes RGB from 0 to 1 and gives float32 logits.
    """
    device = next(network.parameters()).device.type
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    average = copy.deepcopy(network).eval()
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1]},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(
        groups, betas=(0.9, 0.99), weight_decay=schedule.weight_decay, fused=True
    )

    def forward(rgb: Tensor) -> Tensor:
        with autocast(device):
            return network(rgb.contiguous(memory_format=torch.channels_last)).float()

    start, step, share, losses = time.monotonic(), 0, 0.0, []
    while share < 1:
        warm_up = min(1, (step + 1) / min(200, schedule.steps / 10))
        for group in optimiser.param_groups:
            group["lr"] = schedule.learning_rate * warm_up * (1.02 - share)
        optimiser.zero_grad()
        (loss := next_loss(forward)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        optimiser.step()
        if step % _AVERAGE_EVERY == 0:  # Over about the last tenth of the run so far.
            decay = step / (step + 10 * _AVERAGE_EVERY)
            get_ema_multi_avg_fn(decay)(_floats(average), _floats(network), step)
        step, elapsed, reported = step + 1, time.monotonic() - start, int(share * _REPORTS)
        share = max(step / schedule.steps, elapsed / schedule.seconds)
        losses.append(loss.detach())
        if int(share * _REPORTS) > reported:
            print(
                f"Step {step}, {elapsed:.0f} s: loss {torch.stack(losses).mean():.4f}", flush=True
            )
            losses.clear()
    return average, step


def with_features(card: LayerCard, donor: Network) -> Network:
    """A network for the card, with all of the donor's weights but its last layer's."""
    network = Network(card)
    features = {name: own for name, own in donor.state_dict().items() if "_head" not in name}
    network.load_state_dict(features, strict=False)
    return network


def average_with(network: nn.Module, other: nn.Module) -> None:
    """The mean of a network and its parent holds better in new stains (Wortsman et al. 2022)."""
    get_ema_multi_avg_fn(0.5)(_floats(network), _floats(other), 0)


def round_kernels(network: nn.Module) -> None:
    """Give the kernels values that int8 holds exactly, so that both forms of a layer agree."""
    kernels = [module.weight.data for module in network.modules() if isinstance(module, nn.Conv2d)]
    for index, kernel in enumerate(kernels):
        levels = 127 if index else 63  # NNCF gives the first layer seven bits.
        step = kernel.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-8) / levels
        kernel.copy_((kernel / step).round() * step)


def _floats(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
