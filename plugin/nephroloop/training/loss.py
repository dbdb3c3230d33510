"""The loss, for labels that may only rule some classes out. Unknown pixels add nothing."""

import torch
from torch import Tensor


def possible_classes(ruled_out: Tensor, outputs: int) -> Tensor:
    """Bits (batch, height, width) to bool (batch, outputs, height, width)."""
    bits = 1 << torch.arange(outputs, device=ruled_out.device, dtype=ruled_out.dtype)
    return (ruled_out[:, None] & bits[:, None, None]) == 0


def class_truth(possible: Tensor) -> tuple[Tensor, Tensor]:
    """Where each class is certain, and where it is either certain or ruled out.

    Both are bool (batch, classes + 1, height, width). The last entry is any class at all.
    """
    single = possible.sum(1, keepdim=True, dtype=torch.uint8) == 1
    certain = torch.cat([possible[:, 1:] & single, ~possible[:, :1]], 1)
    absent = torch.cat([~possible[:, 1:], possible[:, :1] & single], 1)
    return certain, certain | absent


def partial_loss(
    logits: Tensor, ruled_out: Tensor, dice_weight: float = 1
) -> tuple[Tensor, Tensor]:
    """Cross-entropy plus Dice, and each patch's own cross-entropy."""
    probability = logits.float().contiguous().softmax(1)
    possible = possible_classes(ruled_out, logits.shape[1])
    pixel_entropy = -((probability * possible).sum(1) + 1e-6).log() * (ruled_out != 0)
    entropy = pixel_entropy.sum() / (ruled_out != 0).sum().clamp(min=1)

    certain, judged = class_truth(possible)
    predicted = torch.cat([probability[:, 1:], 1 - probability[:, :1]], 1) * judged
    truth = certain.sum((0, 2, 3))
    overlap = (predicted * certain).sum((0, 2, 3))
    smoothing = 1000  # About one object's pixels, so that a batch with few does not swing the loss.
    dice = (2 * overlap + smoothing) / (predicted.sum((0, 2, 3)) + truth + smoothing)
    # The guard against log(0) takes a patch that is right to the pixel just below zero.
    patch_entropy = pixel_entropy.detach().mean((1, 2)).clamp(min=0)
    return entropy + dice_weight * (1 - dice).mean(), patch_entropy
