"""Time each feature through each interface, on one core of tissue and on ten. Single runs."""

import argparse
import json
import logging
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import scans
from benchmarks.archive import copy_of, demo_folder, load_slide, running
from benchmarks.data import real_data
from benchmarks.sampled import STAGES
from benchmarks.workloads import FEATURES, SEGMENT, Feature, inputs
from tests.archive.jobs import Jobs
from tests.archive.viewer import Viewer, launch

INTERFACES = "command", "Python", "task", "viewer"
_SAMPLED = Path(__file__).with_name("sampled.py")


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    stages: Counter

    def shares(self) -> str:
        """What no process of ours saw, such as the wait for a worker, counts as start-up."""
        unseen = Counter({STAGES[0]: max(0, self.seconds - self.stages.total())})
        stages = self.stages + unseen
        return "".join(f"{stages[stage] / stages.total():9.0%}" for stage in STAGES)


class Bench:
    def __init__(self, scratch: Path, stack, playwright) -> None:
        self._scratch, self._stack, self._playwright = scratch, stack, playwright
        self._archive = stack.log_in()

    @cached_property
    def _viewer(self) -> Viewer:
        return Viewer(launch(self._playwright), self._stack.url, self._archive.token)

    def time(self, feature: Feature, interface: str, files: dict, copies: int = 0) -> Timing:
        shutil.rmtree(out := self._scratch / "out", ignore_errors=True)
        work = self._prepare(feature, interface, files | {"out": out}, copies)
        (notes := self._scratch / "notes").write_text("")
        start = time.perf_counter()
        work()
        seconds = time.perf_counter() - start
        processes = list(map(json.loads, notes.read_text().splitlines()))
        stages = sum(
            (Counter(own["seconds"]) for own in processes[: -1 if copies else None]), Counter()
        )
        if interface == "viewer":
            self._viewer.page.goto("about:blank")
        return Timing(seconds, max(own["megabytes"] for own in processes), stages)

    def _prepare(self, feature: Feature, interface: str, words: dict, copies: int) -> Callable:
        if interface in ("task", "viewer") or copies:
            item, words = self._upload(feature, words, copies)
        if interface == "task":
            form = {name: text.format_map(words) for name, text in feature.form.items()}
            return partial(Jobs(self._archive).succeed, feature.task, item, **form)
        if interface == "viewer":
            self._viewer.open(item)
            self._viewer.choose(feature.task)
            self._viewer.page.wait_for_timeout(2000)  # It is still drawing its tiles.
            return partial(self._submit, feature)
        arguments = ["-m", "nephroloop", *feature.command]
        if interface == "Python":
            opening = "s = n.open_slide('{slide}'); " * (
                "(s," in feature.python or "(s)" in feature.python
            )
            arguments = ["-c", f"import nephroloop as n; {opening}{feature.python}"]
        command = [sys.executable, "-P", _SAMPLED, self._scratch / "notes"]
        return partial(_run, command + [text.format_map(words) for text in arguments])

    def _submit(self, feature: Feature) -> None:
        job = self._viewer.submit()
        assert Jobs(self._archive).wait(job)["result"] == "success"
        if feature is SEGMENT:
            self._viewer.await_drawn()

    def _upload(self, feature: Feature, words: dict, copies: int) -> tuple[dict, dict]:
        """A new folder with the slide and what the feature needs, and those files' ids."""
        archive, folder = self._archive, demo_folder(self._archive, uuid.uuid4().hex)
        original = load_slide(archive, demo_folder(archive), words["slide"])
        item, *_ = [
            copy_of(archive, original, folderId=folder["_id"]) for _ in range(max(1, copies))
        ]
        ids = {"folder": folder["_id"]}
        for need in set(feature.needs) - {"copies"}:
            if need in ("layers", "glomeruli"):
                archive.post(f"annotation/item/{item['_id']}", data=words[need].read_bytes())
            else:
                ids[need] = archive.uploadFileToFolder(folder["_id"], str(words[need]))["_id"]
        return item, words | ids


def _run(command: list) -> None:
    if (result := subprocess.run(command, capture_output=True, text=True)).returncode:
        sys.exit(result.stderr)


def _show(name: str, interface: str, small: Timing, large: Timing | None = None) -> None:
    row = f"{name:30}{interface:9}{small.seconds:7.1f}{small.megabytes:6.0f}"
    ratios = large and (large.seconds / small.seconds, large.megabytes / small.megabytes)
    grown = (
        "{:8.1f}{:6.0f}{:6.1f}x{:6.1f}x".format(large.seconds, large.megabytes, *ratios)
        if large
        else ""
    )
    print(f"{row}{grown:28}{(large or small).shares()}", flush=True)


def _by_size(bench: Bench, features: list[Feature], interfaces: list[str], scratch: Path) -> None:
    small, large = (inputs(scan, scratch) for scan in (scans.ONE_CORE, scans.TEN_CORES))
    titles = "".join(f"{stage:>9}" for stage in STAGES)
    print(f"{'':39}{'Small: s':>8}{'MB':>5}{'10x: s':>8}{'MB':>6}{'Time':>7}{'Memory':>7}{titles}")
    for feature in features:
        has = {"task": feature.task, "viewer": feature.task and feature.in_viewer}
        for interface in (name for name in interfaces if has.get(name, True)):
            runs = [(small, 1), (small, 10)] if "copies" in feature.needs else [(small,), (large,)]
            _show(feature.name, interface, *(bench.time(feature, interface, *run) for run in runs))


def _by_format(bench: Bench, interfaces: list[str]) -> None:
    """A task reads JPEG tiles by byte ranges, and has the server decode JPEG 2000."""
    others = scans.SLANTED, scans.NO_PYRAMID, scans.IN_JPEG_2000, scans.BIOPSY
    for slide in (*(scan.build() for scan in others), real_data() / "sections/test/0486052bb.tif"):
        for interface in (name for name in ("command", "task") if name in interfaces):
            timing = bench.time(SEGMENT, interface, {"slide": slide})
            _show(f"segment {slide.name}", interface, timing)


def main() -> None:
    names = [*dict.fromkeys(feature.name.split()[0] for feature in FEATURES), "formats"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", nargs="+", default=names, choices=names)
    parser.add_argument("--interfaces", nargs="+", default=INTERFACES, choices=INTERFACES)
    options = parser.parse_args()
    logging.getLogger("nephroloop").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        scratch = Path(folder)
        task = sys.executable, "-P", str(_SAMPLED), f"{scratch}/notes", "-m", "nephroloop.tasks"
        with running(scratch, task_command=task) as stack:
            bench = Bench(scratch, stack, playwright)
            features = [own for own in FEATURES if own.name.split()[0] in options.features]
            _by_size(bench, features, options.interfaces, scratch)
            if "formats" in options.features:
                _by_format(bench, options.interfaces)


if __name__ == "__main__":
    main()
