"""Time Segment through each interface, and its peers, in one run. Every figure is a median."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.biopsy import build_biopsy
from benchmarks.data import OUT, ROOT, real_data

PEERS = Path(__file__).parent / "peers"
# Linux passes a parent's peak memory on to its child, so a small process starts each command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
_PYTHON = "import nephroloop as n, sys; s = n.open_slide(sys.argv[1]); n.score(s, n.segment(s))"


def whole_process(command: list, runs: int) -> tuple[float, float]:
    """Seconds and peak megabytes, after one run that warms the disk cache."""
    figures = []
    for _ in range(runs + 1):
        arguments = [sys.executable, "-c", _MEASURE, *map(str, command)]
        if "--out" in arguments:  # A second run would first read the results of the first.
            shutil.rmtree(arguments[arguments.index("--out") + 1], ignore_errors=True)
        result = subprocess.run(arguments, capture_output=True, text=True)
        if result.returncode:
            sys.exit(result.stderr)
        figures.append(tuple(map(float, result.stdout.split())))
    seconds, megabytes = zip(*figures[1:], strict=True)
    return statistics.median(seconds), max(megabytes)


def tiatoolbox_command(slide: Path, scratch: Path) -> list:
    import torch

    from nephroloop import load_model
    from nephroloop.models.network import Network

    layer = load_model().layers[0]
    torch.jit.trace(Network.load(layer), torch.rand(1, 3, 512, 512)).save(scratch / "network.pt")
    arguments = slide, scratch / "network.pt", layer.card.um_per_px, scratch / "tia"
    return [ROOT / ".peers/bin/python", PEERS / "tia.py", *arguments]


def in_archive(slides: list[Path], scratch: Path, runs: int) -> list[tuple[float, float]]:
    """For each slide: seconds from submit to a finished job, and to polygons in the viewer.

    It also prints the time of one quick Retrain and one Queue on a training section.
    """
    sys.path.insert(0, str(ROOT / "docker/local"))
    from playwright.sync_api import sync_playwright

    from demo import demo_folder, load_slide
    from stack import Stack, free_port
    from tests.archive.jobs import Jobs
    from tests.archive.viewer import Viewer

    stack = Stack(scratch / "archive", free_port())
    stack.start()
    try:
        archive, figures = stack.log_in(), []
        for slide in slides:
            item = load_slide(archive, demo_folder(archive), slide)
            by_job, by_viewer = [], []
            for _ in range(runs):
                archive.delete(f"annotation/item/{item['_id']}")
                start = time.perf_counter()
                assert Jobs(archive).run("Segment", item)["result"] == "success"
                by_job.append(time.perf_counter() - start)
            with sync_playwright() as playwright:
                viewer = Viewer(playwright, stack)
                for _ in range(runs):
                    archive.delete(f"annotation/item/{item['_id']}")
                    viewer.open(item)
                    viewer.choose("Segment")
                    viewer.page.wait_for_timeout(3000)  # The viewer is still drawing its tiles.
                    start = time.perf_counter()
                    viewer.submit()
                    viewer.await_polygons()
                    by_viewer.append(time.perf_counter() - start)
            figures.append((statistics.median(by_job), statistics.median(by_viewer)))
        _time_the_loop(archive)
        return figures
    finally:
        stack.stop()


def _time_the_loop(archive) -> None:
    from demo import demo_folder, load_slide
    from tests.archive.jobs import Jobs

    folder, jobs = demo_folder(archive, "Loop"), Jobs(archive)
    for path in (None, real_data() / "sections/train/cb2d976f4.tif"):
        item = load_slide(archive, folder, path)
        jobs.run("Segment", item)
    for task, form in (("Queue", {}), ("Retrain", {"reviewed": "Glomeruli"})):
        start = time.perf_counter()
        assert jobs.run(task, item, **form)["result"] == "success"
        seconds = time.perf_counter() - start
        print(f"{item['name']:18}{task + ', submit to finished':30}{seconds:7.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--skip", nargs="*", default=(), choices=("peers", "archive"))
    options = parser.parse_args()
    sections = real_data() / "sections/test"
    biopsy = build_biopsy(sections / "1e2425f28.tif", OUT / "biopsy-40x.svs")
    glass = build_biopsy(sections / "1e2425f28.tif", OUT / "huge-40x.svs", 100_000, 100_000)
    slides = [biopsy, sections / "1e2425f28.tif"]
    print(f"{len(os.sched_getaffinity(0))} cores\n{'':48}Seconds      MB  Against the command")

    with tempfile.TemporaryDirectory() as folder:
        scratch, out, own = Path(folder), Path(folder, "out"), {}

        def show(slide: Path, name: str, seconds: float, megabytes: float | None = None) -> None:
            base = own.setdefault(slide, seconds)
            memory = f"{megabytes:8.0f}" if megabytes else " " * 8
            ratio = f"{seconds / base:5.1f}x, {seconds - base:+.1f} s"
            print(f"{slide.name:18}{name:30}{seconds:7.2f}{memory}  {ratio}", flush=True)

        for slide in slides:
            commands = {
                "Command": [sys.executable, "-m", "nephroloop", "segment", slide, "--out", out],
                "Python": [sys.executable, "-c", _PYTHON, slide],
            }
            if slide == biopsy:
                commands["Command, all five layers"] = [*commands["Command"], "--layers", "all"]
            if slide == biopsy and "peers" not in options.skip:
                commands["Plain script"] = [sys.executable, PEERS / "plain.py", slide]
                commands["TIAToolbox, our weights"] = tiatoolbox_command(slide, scratch)
            for name, command in commands.items():
                show(slide, name, *whole_process(command, options.runs))
        huge = [sys.executable, "-m", "nephroloop", "segment", glass, "--out", out]
        show(glass, "Command", *whole_process(huge, options.runs))
        if "archive" not in options.skip:
            figures = in_archive(slides, scratch, options.runs)
            for slide, (job, viewer) in zip(slides, figures, strict=True):
                show(slide, "Task, submit to finished", job)
                show(slide, "Viewer, submit to polygons", viewer)


if __name__ == "__main__":
    main()
