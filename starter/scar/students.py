"""Train the networks of IFTA and Cortex to give one answer in any stain and at any turn.

It needs only torch and OpenCV, so it runs on any machine that has a GPU.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import cycle

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from starter.rasters import Raster
from starter.sampler import DeviceSampler, Patches
from starter.scar.batches import (
    Tissue,
    cut_needle,
    in_any_stain,
    loosen,
    lose_tubules,
    vary_contrast,
)
from starter.trainer import Schedule, fit

# Beside the three bits of the Cortex layer in a raster's `ruled_out`, one says that IFTA is known,
# and one that an artery is there.
ZONES = {"neither": 0b110, "cortex": 0b101, "medulla": 0b011}
IFTA_KNOWN, VESSEL = 0b1000, 0b10000
SYNTHETIC = "synthetic"

# The kinds of patch, and each one's share of the batches of IFTA and of Cortex.
_PRESERVED, _PATCHY, _SCAR, _MEDULLA, _NEITHER, _DRAWN, _VESSEL, _DRAWN_MEDULLA = range(8)
_IFTA_MIX = 0.26, 0.33, 0.13, 0.03, 0, 0.1, 0.15, 0
_CORTEX_MIX = 0.16, 0.2, 0.16, 0.14, 0.16, 0.08, 0.03, 0.07
_ANCHOR_UM = 100

Forward = Callable[[Tensor], Tensor]


@dataclass(frozen=True, eq=False)
class Example:
    raster: Raster
    """Without anchors, which differ between the layers."""
    patient: str
    ifta: np.ndarray
    """uint8 (height, width): the probability of IFTA."""
    tubules: np.ndarray
    """uint8 (height, width): the probability of a tubule."""
    agreement: np.ndarray
    """uint8 (height, width): 255 where those two agree, and 0 where tubules were missed."""


@dataclass(frozen=True)
class Recipe:
    um_per_px: float
    schedule: Schedule
    side_px: int = 128
    batch_size: int = 8
    """Each patch is shown twice."""
    consistency: float = 2
    spliced_share: float = 0.25
    """Of the patches: see `lose_tubules`."""
    loosened_share: float = 0
    contrast_range: float = 1
    scale_range: float = 1.6
    """Of each patch's magnification. A wide one hides that atrophic tubules are small."""
    stretch_range: float = 1.15
    """Of each axis. A wide one lays cortical tubules side by side, as in a medullary ray."""


def train_ifta(network: nn.Module, examples: Sequence[Example], recipe: Recipe) -> tuple:
    """As `fit` returns. The network has two classes, IFTA and tubule; the second only guides it."""
    sampler = _sampler(_device_of(network), examples, recipe, _IFTA_MIX, IFTA_KNOWN)
    # The medulla's wide, pale interstitium stands in for the loose fibrosis that the slides lack.
    turns, fillings = cycle((1, 2, 3)), cycle((_SCAR, _MEDULLA))
    spliced = max(1, round(recipe.spliced_share * recipe.batch_size))

    def next_loss(forward: Forward) -> Tensor:
        plain, hosts = sampler.draw(recipe.batch_size - spliced), sampler.draw(spliced, _PRESERVED)
        scar = _tissue(sampler.draw(spliced, next(fillings)), IFTA_KNOWN)
        scarred = lose_tubules(_tissue(hosts, IFTA_KNOWN), hosts.guides[:, 3:], scar)
        pairs = zip(_tissue(plain, IFTA_KNOWN), scarred, strict=True)
        tissue = cut_needle(Tissue(*map(torch.cat, pairs)), recipe.um_per_px, 0.3)
        tissue = loosen(tissue, recipe.loosened_share)
        logits = _two_views(forward, tissue, next(turns), recipe)
        ifta = logits[:, :, 1:2] - logits[:, :, :1]
        known = tissue.known * (0.3 + 0.7 * tissue.agreement)
        errors = _cross_entropy(ifta, tissue.ifta)
        errors = errors + tissue.agreement * _cross_entropy(logits[:, :, 2:], tissue.tubules)
        errors = errors + recipe.consistency * ifta.sigmoid().diff(dim=0) ** 2
        # The score is a share of the cortex, so a stain's bias counts for more than its noise.
        bias = functional.avg_pool2d(ifta.sigmoid().diff(dim=0)[0] * known, 64).square().mean()
        return ((errors * known).mean() + 2 * recipe.consistency * bias) / (known.mean() + 0.01)

    return fit(network, next_loss, recipe.schedule)


def train_cortex(network: nn.Module, examples: Sequence[Example], recipe: Recipe) -> tuple:
    """As `fit` returns. The network's classes are cortex and medulla."""
    halved = [_halved(example) for example in examples]
    sampler = _sampler(_device_of(network), halved, recipe, _CORTEX_MIX, 0b111)
    turns = cycle((1, 2, 3))

    def next_loss(forward: Forward) -> Tensor:
        patches = sampler.draw(recipe.batch_size)
        truth = torch.stack([(patches.ruled_out & 0b111) == own for own in ZONES.values()], 1)
        tissue = cut_needle(_tissue(patches, 0b111), recipe.um_per_px, 0.5)
        tissue = loosen(tissue, recipe.loosened_share)
        logits = _two_views(forward, tissue, next(turns), recipe)
        # Scarred cortex that is taken for medulla drops out of the score, which is the worse error.
        weights = tissue.known * (1 + truth[:, 1:2])
        errors = -((0.97 * truth + 0.01) * logits.log_softmax(2)).sum(2, keepdim=True)
        change = logits.softmax(2).diff(dim=0).square().mean(2, keepdim=True)
        return ((errors + recipe.consistency * change) * weights).mean() / (weights.mean() + 0.01)

    return fit(network, next_loss, recipe.schedule)


def sample_patches(examples: Sequence[Example], recipe: Recipe) -> list[np.ndarray]:
    """One batch as RGB uint8 (side, side, 3), in every stain, to calibrate the int8 form."""
    if recipe.um_per_px > 2 * examples[0].raster.um_per_px:
        examples = [_halved(example) for example in examples]
    patches = _sampler("cpu", examples, recipe, _CORTEX_MIX, 0b111).draw(recipe.batch_size)
    rgb = in_any_stain(cut_needle(_tissue(patches, 0b111), recipe.um_per_px, 0.3))
    rgb = vary_contrast(rgb, recipe.contrast_range)
    return list((rgb * 255).round().byte().permute(0, 2, 3, 1).contiguous().numpy())


def _device_of(network: nn.Module) -> str:
    return next(network.parameters()).device.type


def _two_views(forward: Forward, tissue: Tissue, turns: int, recipe: Recipe) -> Tensor:
    """Logits (2, batch, classes, side, side) of the patches in two stains, one of them turned."""
    twice = Tissue(*(plane.repeat(2, 1, 1, 1) for plane in tissue))
    first, second = vary_contrast(in_any_stain(twice), recipe.contrast_range).chunk(2)
    first, second = forward(torch.cat([first, second.rot90(turns, (2, 3))])).chunk(2)
    return torch.stack([first, second.rot90(-turns, (2, 3))])


def _cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.softplus(logits) - logits * truth


def _tissue(patches: Patches, known_bits: int) -> Tissue:
    known = (patches.ruled_out[:, None] & known_bits > 0).float()
    ifta, tubules, agreement, _ = patches.guides.split(1, 1)
    return Tissue(patches.rgb, ifta, tubules, agreement, known)


def _sampler(
    device: str, examples: Sequence[Example], recipe: Recipe, mix: tuple, known_bits: int
) -> DeviceSampler:
    """Within each kind of patch, a patient counts by the root of its area."""
    with ThreadPoolExecutor() as pool:
        guides = list(pool.map(_guides, examples))
    anchors = [_anchors(example, known_bits) for example in examples]
    areas: Counter = Counter()
    for example, own in zip(examples, anchors, strict=True):
        areas.update((example.patient, kind) for kind in own[:, 3].tolist())
    totals = [sum(n**0.5 for (_, k), n in areas.items() if k == kind) for kind in range(len(mix))]
    for example, own in zip(examples, anchors, strict=True):
        for kind in np.unique(own[:, 3]).astype(int).tolist():
            weight = mix[kind] / totals[kind] / areas[example.patient, kind] ** 0.5
            own[own[:, 3] == kind, 2] = weight
    rasters = [replace(e.raster, anchors=own) for e, own in zip(examples, anchors, strict=True)]
    cut = recipe.um_per_px, recipe.side_px
    return DeviceSampler(rasters, *cut, device, recipe.scale_range, guides, recipe.stretch_range)


def _anchors(example: Example, known_bits: int) -> np.ndarray:
    """A grid over the labelled tissue, with each point's kind but no weight yet."""
    raster = example.raster
    step = round(_ANCHOR_UM / raster.um_per_px)
    grid = np.s_[step // 2 :: step, step // 2 :: step]
    labels = raster.ruled_out[grid]
    scar = cv2.blur(example.ifta, (2 * step,) * 2)[grid] / 255
    kinds = np.digitize(scar, (0.12, 0.7))
    kinds[labels & VESSEL > 0] = _VESSEL
    kinds[labels & 0b111 == ZONES["medulla"]] = _MEDULLA
    kinds[labels & 0b111 == ZONES["neither"]] = _NEITHER
    if example.patient == SYNTHETIC:
        kinds = np.where(kinds == _MEDULLA, _DRAWN_MEDULLA, _DRAWN)
    rows, columns = np.nonzero(labels & known_bits)
    places = (np.column_stack([columns, rows]) + 0.5) * step
    return np.column_stack([places, np.zeros(len(rows)), kinds[rows, columns]]).astype(np.float32)


def _guides(example: Example) -> Tensor:
    """The example's planes, and a random number for each tubule that reaches a little beyond it."""
    count, tubules = cv2.connectedComponents((example.tubules > 127).view(np.uint8), None, 4)
    numbers = np.random.default_rng(0).integers(1, 256, count, np.uint8)
    numbers[0] = 0
    own = numbers[tubules]
    lots = np.where(own > 0, own, cv2.dilate(own, np.ones((5, 5), np.uint8)))
    return torch.from_numpy(np.dstack([example.ifta, example.tubules, example.agreement, lots]))


def _halved(example: Example) -> Example:
    raster = example.raster
    ruled_out = raster.ruled_out[::2, ::2].copy()
    pixels, *planes = (
        cv2.resize(own, ruled_out.shape[::-1], interpolation=cv2.INTER_AREA)
        for own in (raster.pixels, example.ifta, example.tubules, example.agreement)
    )
    raster = replace(raster, pixels=pixels, ruled_out=ruled_out, um_per_px=2 * raster.um_per_px)
    return Example(raster, example.patient, *planes)
