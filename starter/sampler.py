"""Cut training patches on the device, from rasters that all lie in its memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from starter.rasters import Raster

_OUTSIDE = 0x00FFFFFF  # White, with guides of zero.


@dataclass(frozen=True, eq=False)
class Patches:
    rgb: Tensor
    """From 0 to 1 (batch, 3, side, side). What lies outside a raster is white and unknown."""
    guides: Tensor
    """From 0 to 1 (batch, planes, side, side): see `DeviceSampler`."""
    ruled_out: Tensor
    """int16 (batch, side, side): see `Raster`."""
    anchors: Tensor
    """The anchor of each patch, for `DeviceSampler.remember`."""

    def change(self, share: float, how: Callable[["Patches"], None]) -> None:
        """Change a share of them in place. They are in random order, so any slice will do."""
        if count := round(share * len(self.rgb)):
            start = int(torch.randint(len(self.rgb) - count + 1, ()))
            how(Patches(*(part[start : start + count] for part in vars(self).values())))


class DeviceSampler:
    """Patches at any angle, mirrored or not, and up to `scale_range` times larger or smaller.

    Each of a patch's two axes is then stretched or squeezed by up to `stretch_range`.

    `guides` has up to five more planes for each raster, uint8 (height, width, planes), which are
    cut along with its pixels: for example, a teacher's probabilities. Anchors whose patches had a
    high loss come more often.
    """

    def __init__(
        self,
        rasters: Sequence[Raster],
        um_per_px: float,
        side_px: int,
        device: str,
        scale_range: float = 1.6,
        guides: Sequence[Tensor] | None = None,
        stretch_range: float = 1.15,
    ) -> None:
        self._side_px, self._scale_range, self._device = side_px, scale_range, device
        self._stretch_range = stretch_range
        sizes = np.array([raster.ruled_out.size for raster in rasters])
        starts = np.cumsum(sizes) - sizes
        self._planes = 3 + (guides[0].shape[2] if guides else 0)
        word = torch.int32 if self._planes <= 4 else torch.int64
        pixels = torch.zeros(int(sizes.sum()), word.itemsize, dtype=torch.uint8, device=device)
        self._ruled_out = torch.zeros(len(pixels), dtype=torch.uint8, device=device)
        for index, raster in enumerate(rasters):
            own = slice(starts[index], starts[index] + sizes[index])
            pixels[own, :3] = torch.from_numpy(raster.pixels).to(device).flatten(0, 1)
            self._ruled_out[own] = torch.from_numpy(raster.ruled_out).to(device).flatten()
            if guides:
                pixels[own, 3 : self._planes] = guides[index].to(device).flatten(0, 1)
        self._pixels = pixels.view(word)[:, 0]  # One look-up fetches all the planes.

        def for_each_anchor(values: object) -> Tensor:
            counts = [len(raster.anchors) for raster in rasters]
            return torch.from_numpy(np.repeat(np.array(values), counts, 0)).to(device)

        anchors = torch.from_numpy(np.concatenate([r.anchors for r in rasters])).float().to(device)
        self._places, self._weights, self._kinds = anchors[:, :2], anchors[:, 2], anchors[:, 3]
        self._starts = for_each_anchor(starts)
        self._shapes = for_each_anchor([raster.ruled_out.shape for raster in rasters])
        self._steps = for_each_anchor([um_per_px / r.um_per_px for r in rasters]).float()
        self._hardness = torch.ones_like(self._weights)

    def draw(self, count: int, kind: int | None = None, off_centre: float = 0.35) -> Patches:
        """Each anchor lies up to `off_centre` of the side from its patch's centre."""
        odds = self._weights * (0.5 + self._hardness)
        odds = odds if kind is None else odds * (self._kinds == kind)
        total = odds.double().cumsum(0)
        anchors = torch.searchsorted(total, self._uniform(0, 1, count) * total[-1], right=True)
        x, y = self._grid(anchors := anchors.clamp(max=len(odds) - 1), off_centre)
        left, top = x.floor(), y.floor()
        upper, lower = (
            torch.lerp(
                self._colours(anchors, left, row),
                self._colours(anchors, left + 1, row),
                (x - left)[..., None],
            )
            for row in (top, top + 1)
        )
        planes = (torch.lerp(upper, lower, (y - top)[..., None]) / 255).permute(0, 3, 1, 2)
        ruled_out = self._look_up(self._ruled_out, 0, anchors, x.round(), y.round())
        return Patches(
            planes[:, :3].contiguous(), planes[:, 3:].contiguous(), ruled_out.short(), anchors
        )

    def remember(self, anchors: Tensor, losses: Tensor) -> None:
        """The cap keeps a wrong label from taking over."""
        relative = (losses / (losses.mean() + 1e-9)).clamp(max=4)
        self._hardness[anchors] = (self._hardness[anchors] + relative) / 2

    def _grid(self, anchors: Tensor, off_centre: float) -> tuple[Tensor, Tensor]:
        """For each pixel of each patch, its x and y on the raster."""
        count, side = len(anchors), self._side_px
        angle = self._uniform(0, 2 * math.pi, count, 1, 1)
        zoom = self._scale_range ** self._uniform(-0.5, 0.5, 2, count, 1, 1).sum(0)
        stretches = self._stretch_range ** self._uniform(-1, 1, 2, count, 1, 1)
        steps = self._steps[anchors, None, None] * zoom * stretches
        line = torch.arange(side, device=self._device) - side / 2
        shifts = self._uniform(-off_centre, off_centre, 2, count, 1, 1) * side
        bends = functional.interpolate(
            self._uniform(-0.02, 0.02, 2, count, 5, 5) * side, side, mode="bilinear"
        )
        mirror = self._uniform(-1, 1, count, 1, 1).sign()
        across = (line + shifts[0] + bends[0]) * steps[0] * mirror
        down = (line[:, None] + shifts[1] + bends[1]) * steps[1]
        x, y = self._places[anchors].T[..., None, None]
        cos, sin = angle.cos(), angle.sin()
        return x + across * cos - down * sin, y + across * sin + down * cos

    def _colours(self, anchors: Tensor, x: Tensor, y: Tensor) -> Tensor:
        packed = self._look_up(self._pixels, _OUTSIDE, anchors, x, y)
        return packed[..., None].view(torch.uint8)[..., : self._planes].float()

    def _look_up(self, flat: Tensor, outside: int, anchors: Tensor, x: Tensor, y: Tensor) -> Tensor:
        height, width = self._shapes[anchors].T[..., None, None]
        is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        index = self._starts[anchors, None, None] + y.long() * width + x.long()
        return torch.where(is_inside, flat[index * is_inside], outside)

    def _uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self._device).uniform_(low, high)
