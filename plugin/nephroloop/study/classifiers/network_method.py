"""The network method: an ImageNet encoder, first frozen and then fine-tuned, with Grad-CAM."""

import copy
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import safetensors.torch
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from nephroloop.errors import OptionError
from nephroloop.models.memory import needing_memory
from nephroloop.models.network import load_weights
from nephroloop.slides.box import Box
from nephroloop.study.classifiers.method import Explanation
from nephroloop.study.classifiers.samples import GlomerulusSample
from nephroloop.training.augmentation import recolour
from nephroloop.training.device import autocast, torch_device

# Each method's timm name, and the side of its pictures.
ENCODERS = {
    "network": ("resnet18.a1_in1k", 160),
    "vgg16": ("vgg16.tv_in1k", 224),
    "vgg19": ("vgg19.tv_in1k", 224),
    "inception": ("inception_v3.tv_in1k", 299),
}
_BATCH, _HEAD_STEPS, _MOST_FOR_THE_HEAD = 16, 150, 256
_HEAD_RATE, _TUNING_RATE = 2e-3, 3e-4


class GlomerulusNetwork(nn.Module):
    """As in the paper: global average pooling, then three layers with dropout between them."""

    names = ()

    def __init__(self, encoder: str, classes: int, pretrained: bool) -> None:
        super().__init__()
        try:
            self.encoder = timm.create_model(
                encoder, pretrained, features_only=True, out_indices=(-1,)
            )
        except (OSError, RuntimeError) as error:
            problem = (
                f"needs the weights {encoder}, and huggingface.co is out of reach. Use features."
            )
            raise OptionError("--method", problem) from error
        self.head = nn.Sequential(
            nn.LayerNorm(width := self.encoder.feature_info.channels()[-1]),  # type: ignore
            nn.Linear(width, 256), nn.ReLU(), nn.Dropout(0.5),
            nn.Linear(256, 64), nn.ReLU(), nn.Dropout(0.5),
            nn.Linear(64, classes),
        )  # fmt: skip

    def maps(self, rgb: Tensor) -> Tensor:
        with autocast(rgb.device.type):
            scaled = ((rgb - 0.45) / 0.225).contiguous(memory_format=torch.channels_last)
            return self.encoder(scaled)[-1].float()

    def forward(self, rgb: Tensor) -> Tensor:
        return self.head(self.maps(rgb).mean((2, 3)))

    def batches(self, inputs: np.ndarray) -> list[Tensor]:
        """uint8, as `_rgb` takes them."""
        return list(torch.from_numpy(inputs).to(next(self.parameters()).device).split(_BATCH))

    @needing_memory()
    @torch.no_grad()
    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The mean over four turns of each picture."""
        logits = [
            torch.stack([self.eval()(_rgb(batch).rot90(n, (2, 3))) for n in range(4)]).mean(0)
            for batch in self.batches(inputs)
        ]
        return torch.cat(logits).softmax(1).cpu().numpy()

    @needing_memory()
    def explain(self, inputs: np.ndarray) -> list[Explanation]:
        heat_maps: list[np.ndarray] = []
        for batch in self.batches(inputs):
            with torch.no_grad():
                maps = self.eval().maps(_rgb(batch))
            logits = self.head(maps.requires_grad_().mean((2, 3)))
            (slopes,) = torch.autograd.grad(logits.amax(1).sum(), maps)
            heat = (slopes.mean((2, 3), keepdim=True) * maps.detach()).sum(1).relu()
            heat = heat / heat.amax((1, 2), keepdim=True).clamp(min=1e-12)
            heat_maps += list(heat.cpu().numpy())
        return list(map(Explanation, self.predict(inputs), heat_maps))

    def to_bytes(self) -> bytes:
        return safetensors.torch.save(
            {k: v.cpu().contiguous() for k, v in self.state_dict().items()}
        )


@dataclass(frozen=True)
class NetworkMethod:
    method: str
    classes: int
    side_um: float
    device: str
    threads: int
    seed: int
    folds: int = 3

    def prepare(self, samples: list[GlomerulusSample]) -> np.ndarray:
        """RGB uint8 (glomeruli, side, side, 3), all at one scale, so that size still shows."""
        side = ENCODERS[self.method][1]

        def cut(sample: GlomerulusSample) -> np.ndarray:
            centre = np.array(sample.outline.envelope.centroid.coords[0]) * sample.slide.um_per_px
            corner = (centre * side / self.side_um - side / 2).round().astype(int).tolist()
            return sample.slide.read(Box(0, 0, side, side).moved(*corner), self.side_um / side)

        with ThreadPoolExecutor(self.threads) as pool:
            return np.stack(list(pool.map(cut, samples)))

    @cached_property
    def _pretrained(self) -> GlomerulusNetwork:
        return self._placed(GlomerulusNetwork(ENCODERS[self.method][0], self.classes, True))

    @needing_memory()
    def fit(self, inputs: np.ndarray, labels: np.ndarray, seconds: float) -> GlomerulusNetwork:
        start = time.monotonic()
        torch.manual_seed(self.seed)
        network = copy.deepcopy(self._pretrained)
        pixels, targets = torch.cat(network.batches(inputs)), torch.from_numpy(labels)
        odds, targets = 1 / targets.bincount()[targets], targets.to(pixels.device)
        _fit_head(network, pixels, targets, odds)
        for name, parameter in network.encoder.named_parameters():
            # A ResNet's first stage is a third of its work, and has little to learn here.
            parameter.requires_grad_(not name.startswith(("conv1", "bn1", "layer1")))
        optimiser = torch.optim.AdamW(network.train().parameters(), weight_decay=0.05, fused=True)
        rate = _TUNING_RATE if self.method == "network" else _TUNING_RATE / 10
        tuning, step = time.monotonic(), 0
        while (
            share := (time.monotonic() - tuning) / max(seconds / 2, start + seconds - tuning)
        ) < 1:
            step += 1
            optimiser.param_groups[0]["lr"] = rate * min(1, step / 10) * (1 - share)
            chosen = torch.multinomial(odds, _BATCH, replacement=True)
            _step(
                optimiser, network(recolour(_augmented(_rgb(pixels[chosen])), 0.5)), targets[chosen]
            )
        return network.eval()

    @needing_memory()
    def load(self, weights: bytes) -> GlomerulusNetwork:
        network = GlomerulusNetwork(ENCODERS[self.method][0], self.classes, False)
        load_weights(network, weights, "The classifier")
        return self._placed(network)

    def _placed(self, network: GlomerulusNetwork) -> GlomerulusNetwork:
        torch.set_num_threads(self.threads)
        return network.to(torch_device(self.device)).to(memory_format=torch.channels_last).eval()


def _fit_head(network: GlomerulusNetwork, pixels: Tensor, targets: Tensor, odds: Tensor) -> None:
    """With the encoder frozen, each picture needs to go through it only once."""
    chosen = torch.multinomial(odds, min(len(odds), _MOST_FOR_THE_HEAD))
    with torch.no_grad():
        pooled = torch.cat(
            [network.maps(_rgb(b)).mean((2, 3)) for b in pixels[chosen].split(_BATCH)]
        )
    optimiser = torch.optim.AdamW(network.head.train().parameters(), _HEAD_RATE, fused=True)
    for _ in range(_HEAD_STEPS):
        _step(optimiser, network.head(pooled), targets[chosen])


def _step(optimiser: torch.optim.Optimizer, logits: Tensor, targets: Tensor) -> None:
    optimiser.zero_grad()
    functional.cross_entropy(logits, targets, label_smoothing=0.05).backward()
    optimiser.step()


def _rgb(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2) / 255


def _augmented(rgb: Tensor) -> Tensor:
    """Flipped, rotated, zoomed and shifted, each in its own way."""
    angle, zoom, flip, x, y = torch.rand(5, len(rgb), device=rgb.device)
    cos, sin = (wave(2 * torch.pi * angle) * (0.85 + 0.3 * zoom) for wave in (torch.cos, torch.sin))
    flip = torch.where(flip < 0.5, -1, 1)
    matrices = torch.stack([cos * flip, -sin, (x - 0.5) / 6, sin * flip, cos, (y - 0.5) / 6], 1)
    grid = functional.affine_grid(matrices.view(-1, 2, 3), list(rgb.shape), align_corners=False)
    return functional.grid_sample(rgb, grid, padding_mode="reflection", align_corners=False)
