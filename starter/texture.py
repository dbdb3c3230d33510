"""Train the small network that recognises a slide's stain and scale, in minutes on one core.

    python -m starter.texture

It learns from PAS and H&E tissue that shipped weights may learn from. None of that is in silver or
trichrome, so those are imitated by restaining.
"""

import argparse
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import nn

from benchmarks.data import OUT, labelled_slides, real_data
from nephroloop import open_slide
from nephroloop.options.choices import STAINS
from nephroloop.slides.box import Box
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import ArrayPyramid, Slide
from nephroloop.slides.texture import PATCH_PX, STRIDES, WEIGHTS, normalised
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.training.device import autocast

_UM_PER_PX = (0.35, 14.0)
_WIDTHS = (3, 16, 32, 32, 48, 64, 96)
_BATCH = 64
_RESTAINED = {None: 0.48, "silver": 0.22, "trichrome": 0.22, "other": 0.08}
_UNLABELLED = {"scarred-kidney.tif": 2, "scarred-kidney-2.tif": 1, "beside-tumour.tif": 1}

# Optical densities in red, green and blue.
_HAEMATOXYLIN, _MAGENTA, _RED = (0.75, 0.9, 0.35), (0.25, 1, 0.4), (0.2, 1, 0.85)
_BLUE, _GREEN, _BLACK, _BROWN = (1, 0.6, 0.15), (1, 0.4, 0.45), (1, 1, 0.95), (0.4, 0.7, 1)


class Patch(NamedTuple):
    pixels: np.ndarray
    """RGB uint8, with the glass made white."""
    um_per_px: float
    stain: str


def real_sources() -> Iterator[tuple[Slide, str, int]]:
    """Each slide, its stain, and how many patches to take from it."""
    for example in labelled_slides("train", "sections"):
        yield open_slide(example.image, example.um_per_px), "PAS", 800
    for example in labelled_slides("train", "fields"):
        stain = "PAS" if example.image.name.startswith("PAS") else "H&E"
        yield open_slide(example.image, example.um_per_px), stain, 110
    for name, um_per_px in _UNLABELLED.items():
        yield open_slide(real_data() / "unlabelled" / name, um_per_px), "H&E", 2200
    for path in sorted((real_data() / "unlabelled/pas-tiles").iterdir()):
        yield open_slide(path, 0.5), "PAS", 32


def sources() -> Iterator[tuple[Slide, str, int]]:
    yield from real_sources()
    for seed in range(100, 104):
        drawn = draw_biopsy(seed, cores=1, length_um=2500, um_per_px=0.7, scar_share=seed % 4 / 5)
        yield Slide("", ArrayPyramid(drawn.pixels), Scale(0.7, "given")), "PAS", 300


def cut_patches(slide: Slide, stain: str, count: int, rng: np.random.Generator) -> list[Patch]:
    tissue, side_um = slide.tissue, min(slide.size) * slide.um_per_px
    places = np.argwhere(tissue.mask)[:, ::-1] * tissue.um_per_px
    limits = max(_UM_PER_PX[0], slide.um_per_px / 1.6), min(_UM_PER_PX[1], side_um / PATCH_PX)
    patches = []
    for index in np.sort(rng.integers(len(places), size=count)) if len(places) else ():
        um_per_px = float(np.exp(rng.uniform(*np.log(limits))))
        last = np.array(slide.size) * slide.um_per_px / um_per_px - PATCH_PX
        corner = (places[index] / um_per_px - PATCH_PX / 2).clip(0, last).astype(int).tolist()
        pixels = slide.read(Box(0, 0, PATCH_PX, PATCH_PX).moved(*corner), um_per_px)
        white = cv2.transform(pixels, np.diag(255 / np.maximum(tissue.glass, 225)))
        patches.append(Patch(white, um_per_px, stain))
    return patches


def _above(plane: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 below one quantile of the plane, rising to 1 at another."""
    ordered = np.sort(plane[::4, ::4], axis=None)
    start, end = (ordered[int(share * (len(ordered) - 1))] for share in (low, high))
    return ((plane - start) / (end - start + 1e-3)).clip(0, 1)


def restained(density: np.ndarray, own: str, stain: str, rng: np.random.Generator) -> np.ndarray:
    """Split the tissue roughly into nuclei, matrix and cytoplasm, and dye each anew."""
    red, green, _ = cv2.split(density)
    nuclei = _above(red - 0.25 * green, rng.uniform(0.75, 0.9), 1)
    mass = _above(green, 0, 0.95)
    if own == "PAS":  # Basement membranes are its deepest magenta.
        matrix = _above(green - 0.7 * red, rng.uniform(0.3, 0.8), rng.uniform(0.85, 1))
    else:  # Collagen takes less eosin than tubular cells do.
        paler = _above(-cv2.blur(green - 0.7 * red, (3, 3)), rng.uniform(0.1, 0.6), 0.85)
        matrix = paler * _above(green, 0.05, 0.4)
    cells = mass * (1 - matrix)
    if stain == "silver":
        counterstain = rng.dirichlet([0.4, 0.6, 0.6, 0.1]) @ np.array(
            [_MAGENTA, _HAEMATOXYLIN, _BLACK, _GREEN]
        )
        dyes = [_BLACK, counterstain, rng.dirichlet([1, 1]) @ np.array([_HAEMATOXYLIN, _BLACK])]
        depths = rng.uniform([0.7, 0.2, 0.2], [2, 1.2, 1])
    elif stain == "trichrome":
        collagen = rng.dirichlet([1.5, 0.2]) @ np.array([_BLUE, _GREEN])
        cytoplasm = rng.dirichlet([1.5, 0.7, 0.3, 0.15]) @ np.array(
            [_RED, _MAGENTA, _HAEMATOXYLIN, _BROWN]
        )
        dyes = [
            collagen,
            cytoplasm,
            rng.dirichlet([1, 1, 1]) @ np.array([_BLACK, _RED, _HAEMATOXYLIN]),
        ]
        depths = rng.uniform([0.4, 0.5, 0.1], [1.3, 1.4, 0.7])
    elif rng.random() < 0.4:
        return density.mean(2, keepdims=True).repeat(3, 2)
    else:  # Immunohistochemistry, or Sirius red on yellow.
        is_immune = rng.random() < 0.75
        dyes = [_BROWN, _BLUE, _HAEMATOXYLIN] if is_immune else [_RED, (0.05, 0.2, 1), _BROWN]
        depths = rng.uniform([0.2, 0.05, 0.3], [1.2, 0.3, 0.9])
    colours = np.array(dyes) * depths[:, None] * rng.uniform(0.9, 1.1, (3, 3))
    return cv2.transform(cv2.merge([matrix, cells, nuclei]), colours.T)


def augmented(patch: Patch, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The network's input as another lab, camera and focus might give it, and its stain."""
    pixels = np.rot90(patch.pixels[:: rng.choice([1, -1])], rng.integers(4))
    density = -np.log((np.ascontiguousarray(pixels, np.float32) + 2) / 257)
    stain = list(_RESTAINED)[rng.choice(len(_RESTAINED), p=list(_RESTAINED.values()))]
    if stain:
        density = restained(density, patch.stain, stain, rng)
    is_coloured = stain != "other"
    mixing = np.diag(rng.uniform(0.8, 1.25, 3)) + rng.normal(0, 0.04, (3, 3))
    mixing = (1 - (grey := rng.uniform(-0.25, 0.2))) * mixing + grey / 3
    depth = np.exp(rng.uniform(-0.9, 0.6))
    light = np.exp(cv2.transform(density, -depth * (mixing if is_coloured else np.eye(3))))
    if rng.random() < 0.5:  # A photo: shading, a colour cast and flare.
        cast = rng.uniform(0.6, 1.05) * rng.normal(1, 0.04 * is_coloured, 3)
        light = cv2.transform(light, np.c_[np.diag(cast), np.full(3, rng.uniform(-0.03, 0.08))])
    # Sharpness varies widely, so that it is no clue to the scale.
    blurred, blur = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.6, 1.2)), rng.uniform(-2, 1)
    light = cv2.addWeighted(light, 1 - blur, blurred, blur, 0)
    return normalised(light), STAINS.index(stain or patch.stain)


def build_network() -> nn.Sequential:
    blocks = [
        nn.Sequential(nn.Conv2d(a, b, 3, stride, bias=False), nn.BatchNorm2d(b), nn.ReLU(True))
        for a, b, stride in zip(_WIDTHS, _WIDTHS[1:], STRIDES, strict=False)
    ]
    head = nn.Linear(_WIDTHS[-1], 2 + len(STAINS))
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)


def train(patches: list[Patch], steps: int, rng: np.random.Generator) -> nn.Sequential:
    network = build_network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
    # Every scale is drawn equally often, or estimates would lean towards the commonest.
    log_scales = np.log([patch.um_per_px for patch in patches]).astype(np.float32)
    bins = np.digitize(log_scales, np.linspace(*np.log(_UM_PER_PX), 12))
    chances = 1 / np.bincount(bins)[bins]
    batches = rng.choice(len(patches), (steps, _BATCH), p=chances / chances.sum())
    for step, chosen in enumerate(batches):
        inputs, stains = zip(*(augmented(patches[index], rng) for index in chosen), strict=True)
        with autocast("cpu"):
            outputs = network(torch.from_numpy(np.array(inputs)).permute(0, 3, 1, 2)).float()
        error = (outputs[:, 0] - torch.from_numpy(log_scales[chosen])).abs()
        scale_loss = (error * torch.exp(-outputs[:, 1]) + outputs[:, 1]).mean()
        stain_loss = nn.functional.cross_entropy(
            outputs[:, 2:], torch.tensor(stains), label_smoothing=0.05
        )
        optimiser.zero_grad()
        (scale_loss + 0.7 * stain_loss).backward()
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(
                f"Step {step}: scale error {error.mean():.2f}, stain loss {stain_loss:.2f}",
                flush=True,
            )
    return network.eval()


def save(network: nn.Sequential) -> None:
    *blocks, _, _, head = network
    weights = {"head": head.weight.T, "head_bias": head.bias}
    for index, (convolution, norm, _) in enumerate(blocks):
        fused = nn.utils.fuse_conv_bn_eval(convolution, norm)
        weights |= {f"kernel{index}": fused.weight.permute(2, 3, 1, 0), f"bias{index}": fused.bias}
    np.savez(
        WEIGHTS, **{name: own.detach().half().contiguous().numpy() for name, own in weights.items()}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000)
    steps, rng = parser.parse_args().steps, np.random.default_rng(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    if not (cached := OUT / "texture-patches.npz").exists():
        patches = [patch for source in sources() for patch in cut_patches(*source, rng)]
        OUT.mkdir(parents=True, exist_ok=True)
        np.savez(cached, *map(np.array, zip(*patches, strict=True)))
    patches = list(map(Patch, *np.load(cached).values()))
    save(train(patches, steps, np.random.default_rng(1)))


if __name__ == "__main__":
    main()
