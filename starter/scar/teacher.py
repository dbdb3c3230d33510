"""The teacher of IFTA: it spreads the grades of a few squares over every pixel of the slides.

A small head reads frozen DINOv2 tokens and the share of tissue in tubules. It learns that its mean
over a graded square is that square's share of IFTA.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_SHARE_OF_GRADE = (0.02, 0.22, 0.5, 0.76, 0.97)
_MEMBERS, _HIDDEN, _STEPS = 4, 32, 500


@dataclass(frozen=True)
class Square:
    """A graded square, in tokens."""

    row: int
    column: int
    side: int
    grade: int
    """From 0 to 4: how many quarters of it are IFTA."""

    def cut(self, planes: np.ndarray) -> np.ndarray:
        return planes[self.row : self.row + self.side, self.column : self.column + self.side]


def describe(tokens: np.ndarray, tubules: np.ndarray) -> np.ndarray:
    """float16 (rows, columns, features): the tokens, and the share of tubules at three scales."""
    share = cv2.resize(tubules, tokens.shape[1::-1], interpolation=cv2.INTER_AREA) / 255
    shares = np.dstack([share, *(cv2.GaussianBlur(share, (0, 0), sigma) for sigma in (0.8, 2))])
    return np.dstack([tokens, (16 * (shares - 0.4)).astype(np.float16)])


def fit_teacher(squares: Sequence[tuple[np.ndarray, int]]) -> nn.Module:
    """From each square's features (side, side, features) and grade. It gives a logit per member."""
    torch.manual_seed(0)
    # The squares differ in size, so 36 tokens are drawn from each.
    tokens = [torch.from_numpy(square).flatten(0, 1) for square, _ in squares]
    features = torch.stack([own[torch.randperm(len(own))[:36]] for own in tokens]).float()
    shares = torch.tensor([_SHARE_OF_GRADE[grade] for _, grade in squares])
    head = _Head(features.flatten(0, 1))
    optimiser = torch.optim.AdamW(head.parameters(), 3e-3, weight_decay=0.5)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
    for _ in range(_STEPS):
        batch = torch.randint(len(shares), (64,))
        found = head(features[batch]).sigmoid().mean(1)
        loss = functional.binary_cross_entropy(found, shares[batch, None].expand_as(found))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return head.eval().requires_grad_(False)


def token_probabilities(teacher: nn.Module, features: np.ndarray) -> np.ndarray:
    """float32 (rows, columns)."""
    return teacher(torch.from_numpy(features).float()).sigmoid().mean(-1).numpy()


class _Head(nn.Module):
    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.mean, self.deviation = features.mean(0), features.std(0).mean()
        self.hidden = nn.Sequential(
            nn.Dropout(0.15), nn.Linear(features.shape[1], _MEMBERS * _HIDDEN), nn.GELU()
        )
        self.weights = nn.Parameter(torch.randn(_MEMBERS, _HIDDEN) / _HIDDEN)
        self.biases = nn.Parameter(torch.zeros(_MEMBERS))

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.hidden((features - self.mean) / self.deviation)
        return (hidden.unflatten(-1, self.weights.shape) * self.weights).sum(-1) + self.biases
