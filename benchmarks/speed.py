"""Segment against its peers and its floor, and the commands' start. Times are medians."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.data import ROOT, real_data
from benchmarks.scans import BIOPSY, MOSTLY_GLASS
from nephroloop import Segmenter, load_model, open_slide
from nephroloop.models.model import LayerModel
from nephroloop.models.runtime import open_runtime
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

PEERS, PEERS_PYTHON = Path(__file__).parent / "peers", ROOT / ".peers/bin/python"
CORES = len(os.sched_getaffinity(0))
_NEPHROLOOP = [sys.executable, "-m", "nephroloop"]
# An installed package has its bytecode, and a checkout would compile its source at each start.
_AS_INSTALLED = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
# Linux passes a parent's peak memory on to its child, so a small process starts each command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def once(command: list) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    arguments = [sys.executable, "-c", _MEASURE, *map(str, command)]
    if "--out" in arguments:  # A second run would first read the results of the first.
        shutil.rmtree(arguments[arguments.index("--out") + 1], ignore_errors=True)
    result = subprocess.run(arguments, capture_output=True, text=True, env=_AS_INSTALLED)
    if result.returncode:
        sys.exit(result.stderr)
    seconds, megabytes = map(float, result.stdout.split())
    return seconds, megabytes


def in_turns(commands: dict[str, list], runs: int) -> dict[str, float]:
    """Each against the first. They take turns, so that a change in the machine's pace hits all."""
    once(next(iter(commands.values())))
    rounds = [[once(command) for command in commands.values()] for _ in range(runs)]
    medians = np.median(rounds, axis=0)
    for name, (seconds, megabytes) in zip(commands, medians, strict=True):
        print(f"{name:56}{seconds:7.2f}{megabytes:8.0f}{seconds / medians[0, 0]:6.1f}x", flush=True)
    return dict(zip(commands, medians[:, 0].tolist(), strict=True))


def traced_glomeruli(scratch: Path) -> tuple[Path, float]:
    """The starter's Glomeruli network as TorchScript, and its scale."""
    import torch

    from nephroloop.models.network import Network

    layer, path = load_model().layers[0], scratch / "network.pt"
    with warnings.catch_warnings(action="ignore"):  # It is deprecated, but any torch can load it.
        torch.jit.trace(Network.load(layer), torch.rand(1, 3, 512, 512)).save(path)
    return path, layer.card.um_per_px


def peers(scratch: Path, runs: int) -> None:
    slide, network = BIOPSY.build(), traced_glomeruli(scratch)
    ours = [*_NEPHROLOOP, "segment", "--out", scratch / "out"]
    uncached = ["env", f"XDG_CACHE_HOME={scratch / 'out/cache'}"]
    every, tia = "  every layer", "  TIAToolbox"
    commands = {
        "Biopsy: nephroloop segment, with its report": [*ours, slide],
        "  with no compiled network in the cache": [*uncached, *ours, slide],
        "  Glomeruli, Cortex and IFTA alone": [*ours, slide, "--layers", "Glomeruli,Cortex,IFTA"],
        every: [*ours, slide, "--layers", "all"],
        "  on a slide of 100,000 pixels square": [*ours, MOSTLY_GLASS.build()],
        "  a plain script": [sys.executable, PEERS / "plain.py", slide],
        tia: [PEERS_PYTHON, PEERS / "tia.py", slide, *network, scratch / "tia"],
        "  MONAI": [PEERS_PYTHON, PEERS / "sliding.py", slide, *network],
    }
    once(commands[every])
    seconds = in_turns(commands, runs)
    print(f"{'TIAToolbox, against every layer':71}{seconds[tia] / seconds[every]:6.1f}x")


def floor(scratch: Path, runs: int) -> None:
    """The floor has no glass, margins, second looks, resampling, start-up, polygons or report."""
    segmenter = Segmenter(device="cpu")
    for path in sorted(real_data().glob("sections/test/*.tif")):
        command = [*_NEPHROLOOP, "segment", path, "--out", scratch / "out"]
        areas_um2 = _areas_um2(segmenter, open_slide(path))
        rounds = [(_least_seconds(path, areas_um2), *once(command)) for _ in range(runs)]
        least, seconds, megabytes = map(statistics.median, zip(*rounds, strict=True))
        loaded = seconds_once_loaded(segmenter, path, runs)
        print(f"{f'Section {path.stem}: its floor':56}{least:7.2f}")
        print(f"{'  nephroloop segment':56}{seconds:7.2f}{megabytes:8.0f}{seconds / least:6.1f}x")
        print(f"{'  Segmenter.segment, once loaded':56}{loaded:7.2f}{loaded / least:14.1f}x")


def seconds_once_loaded(segmenter: Segmenter, path: Path, runs: int, region=None) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        segmenter.segment(open_slide(path), region)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def _areas_um2(segmenter: Segmenter, slide: Slide) -> dict[LayerModel, float]:
    """What each default network must see: the tissue, or the shapes that its layer lies in."""
    shapes = [shape for layer in segmenter.segment(slide) for shape in layer.objects]
    return {
        layer: sum(shape.area_um2 or 0 for shape in shapes if shape.group in layer.card.within)
        if layer.card.within
        else slide.tissue.area_mm2 * 1e6
        for layer in segmenter.model.select(None)
    }


def _least_seconds(path: Path, areas_um2: dict[LayerModel, float]) -> float:
    slide = open_slide(path)
    tissue, (side, _) = slide.tissue, slide.pyramid.tile_size(1)
    cells = np.argwhere(tissue.mask) * tissue.um_per_px / slide.um_per_px // side
    tiles = list(map(tuple, np.unique(cells.astype(int), axis=0).tolist()))
    shares = [tiles[start : start + 16] for start in range(0, len(tiles), 16)]
    seconds = _on_all_cores(lambda share: len(list(slide.pyramid.decode(1, share))), shares)
    for layer, area_um2 in areas_um2.items():
        runtime, um_per_px = open_runtime(layer, "cpu", CORES), layer.card.um_per_px
        window = slide.read(Box(0, 0, 512, 512).moved(500, 500), um_per_px)
        count = area_um2 / (512 * um_per_px) ** 2
        _on_all_cores(runtime.predict, [window] * CORES)
        seconds += _on_all_cores(runtime.predict, [window] * round(count))
    return seconds


def _on_all_cores(work: Callable, items: list) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(work, items))
    return time.perf_counter() - start


def start(scratch: Path, runs: int) -> None:
    task = [sys.executable, "-m", "nephroloop.tasks"]
    commands = {
        "A bare interpreter": [sys.executable, "-c", "pass"],
        "  nephroloop --help": [*_NEPHROLOOP, "--help"],
        "  nephroloop-task --list_cli": [*task, "--list_cli"],
        "  nephroloop-task Segment --xml": [*task, "Segment", "--xml"],
    }
    in_turns(commands, 3 * runs)


EXPERIMENTS = {"peers": peers, "floor": floor, "start": start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", default=EXPERIMENTS, help=", ".join(EXPERIMENTS))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"{f'{CORES} cores':56}Seconds      MB  Ratio")
    for name in options.experiments:
        with tempfile.TemporaryDirectory() as scratch:
            EXPERIMENTS[name](Path(scratch), options.runs)


if __name__ == "__main__":
    main()
