"""Samples a second: our loop, and a plain torch loop on large-image tiles, with one network."""

import time
from functools import partial

import large_image
import numpy as np
import torch

from benchmarks.data import real_data
from nephroloop import load_model, open_slide, read_layers
from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.geometry import rasterise
from nephroloop.cli.process import run_process
from nephroloop.models.network import Network
from nephroloop.progress import silent
from nephroloop.slides.box import Box
from nephroloop.training.checkpoint import Position
from nephroloop.training.loop import optimise
from nephroloop.training.patches import PatchSampler
from nephroloop.training.rasters import make_raster
from nephroloop.training.recipes import FINE_TUNING, NEW_NETWORK, Recipe
from nephroloop.training.replay import replay_sampler


class Race:
    def __init__(self, seconds: float) -> None:
        self._path, self._seconds = real_data() / "sections/train/cb2d976f4.tif", seconds
        self._layer, self._slide = load_model().layers[0], open_slide(self._path)
        self._labels = read_layers(self._path.with_suffix(".geojson"))[0]

    def ours(self, recipe: Recipe) -> float:
        """It reads the tissue once beforehand, which is not counted."""
        card, position = self._layer.card, Position("")
        raster = make_raster(self._slide, [truth_of(self._labels, self._slide)], card)
        sampler, network = PatchSampler([raster], [""], card, recipe, 0), Network.load(self._layer)
        replay = replay_sampler(card, recipe, 0) if recipe.replayed else None
        list(optimise(network, sampler, replay, recipe, position, self._seconds, 1, silent))
        return position.steps * (recipe.batch_size + recipe.replayed) / self._seconds

    def plain(self, recipe: Recipe) -> float:
        """No augmentation, and a mask of the whole slide that is drawn beforehand."""
        side, um_per_px = recipe.patch_px, self._layer.card.um_per_px
        step, extent = um_per_px / self._slide.um_per_px, self._slide.extent(um_per_px)
        mask = rasterise([shape.geometry for shape in self._labels.objects], extent, step)
        source, network = large_image.open(self._path), Network.load(self._layer).train()
        optimiser, random = torch.optim.AdamW(network.parameters()), np.random.default_rng(0)
        start, samples = time.perf_counter(), 0
        while time.perf_counter() - start < self._seconds:
            corners = random.integers(np.subtract(extent[2:], side), size=(recipe.batch_size, 2))
            boxes = [Box(0, 0, side, side).moved(*corner) for corner in corners.tolist()]
            pixels = np.stack([_tile(source, box, step) for box in boxes])
            logits = network(torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous() / 255)
            truth = torch.from_numpy(np.stack([mask[box.slices] for box in boxes])).long()
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(logits, truth).backward()
            optimiser.step()
            samples += len(boxes)
        return samples / (time.perf_counter() - start)


def _tile(source, box: Box, step: float) -> np.ndarray:
    side = round(box.width * step)
    region = {
        "left": int(box.left * step),
        "top": int(box.top * step),
        "width": side,
        "height": side,
    }
    output = {"maxWidth": box.width, "maxHeight": box.height}
    return source.getRegion(region=region, output=output, format="numpy")[0][..., :3]


def main() -> None:
    """Ours has the settings of our own process. The plain loop runs first, since they stay."""
    race = Race(seconds=15)
    plain = race.plain(NEW_NETWORK)
    print(f"{'Training samples a second: a plain loop':56}{plain:7.0f}")
    for name, recipe in (("a new network", NEW_NETWORK), ("Retrain", FINE_TUNING)):
        own = run_process(partial(race.ours, recipe))
        print(f"{f'  ours, for {name}':56}{own:7.0f}{'':8}{own / plain:6.1f}x", flush=True)


if __name__ == "__main__":
    main()
