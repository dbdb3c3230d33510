"""Many shapes, against version 0.3.0 in the same run, and each task against its command.

The slide has ten needle cores of real tissue, and the 14,193 shapes that 0.3.0 finds on it. Each
version reads them from its own file. Version 0.3.0 comes from git. Times are medians.
"""

import argparse
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import nephroloop
from benchmarks.archive import copy_of, demo_folder, load_slide, running
from benchmarks.data import OUT, ROOT
from benchmarks.scans import TEN_CORES
from benchmarks.workloads import FEATURES
from nephroloop.annotations.layer import Layer
from tests.archive.jobs import Jobs

_RELEASE = "6c7eec2"  # 0.3.0
_TASKS = "segment", "report", "measure", "import", "export"
_FEATURES = {feature.name: feature for feature in FEATURES}


def released() -> Path:
    """Its package, which is kept for the next run."""
    if not (folder := OUT / "0.3.0").exists():
        tar = subprocess.check_output(["git", "archive", _RELEASE, "plugin"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(tar)) as files:
            files.extractall(folder, filter="data")
    return folder / "plugin"


def python(package: Path, *arguments: object) -> str:
    """Both versions keep their compiled modules, as installed ones do."""
    environment = os.environ | {"PYTHONPATH": str(package), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-P", *map(str, arguments)]
    if (
        done := subprocess.run(command, env=environment, capture_output=True, text=True)
    ).returncode:
        sys.exit(done.stderr)
    return done.stdout


def timed(work: Callable, *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


class Bench:
    def __init__(self, scratch: Path, runs: int) -> None:
        self._runs, self._old, self._new = runs, released(), ROOT / "plugin"
        slide, found = TEN_CORES.build(), OUT / "0.3.0" / "found"
        self._old_layers = found / slide.name / "annotations.json"
        if not self._old_layers.exists():
            arguments = "segment", slide, "--layers", "all", "--out", found
            python(self._old, "-m", "nephroloop", *arguments)
        self._words = {
            "slide": slide,
            "layers": scratch / "layers.json",
            "geojson": scratch / f"{slide.stem}.geojson",
            "out": scratch / "out",
        }
        layers = nephroloop.read_layers(self._old_layers)
        nephroloop.write_layers(self._words["layers"], layers)
        nephroloop.write_layers(self._words["geojson"], [Layer(m.name, m.shapes) for m in layers])
        for package in (self._old, self._new):
            python(package, "-m", "compileall", "-q", package)

    def commands(self) -> None:
        print(f"{'Seconds':34}{'0.3.0':>9}{'Now':>9}{'As fast':>9}")
        for name in ("report", "measure"):
            old = partial(self._command, name, self._old, layers=self._old_layers)
            before, now = self._in_turns(old, partial(self._command, name, self._new))
            _show(f"nephroloop {name}", before, now, before / now)

    def tubules(self, archive) -> None:
        """Before they are read, one is reclassified, as the viewer would do it."""

        def post_and_read(package: Path) -> tuple[float, float]:
            script, item = Path(__file__).with_name("tubules.py"), self._new_item(archive)
            posting = float(python(package, script, "post", item["_id"]))
            path = f"annotation/{archive.get('annotation', {'itemId': item['_id']})[0]['_id']}"
            body = archive.get(path)["annotation"]
            body["elements"][0]["group"] = "atrophic tubule"
            archive.put(path, json=body)
            return posting, float(python(package, script, "read", item["_id"]))

        old, new = self._in_turns(*(partial(post_and_read, p) for p in (self._old, self._new)))
        print(f"{'Seconds':34}{'0.3.0':>9}{'Now':>9}{'As fast':>9}")
        for name, before, now in zip(("Posting", "Reading"), old, new, strict=True):
            _show(f"{name} 30,000 drawn tubules", before, now, before / now)

    def tasks(self, archive) -> None:
        print(f"{'Seconds':34}{'Command':>9}{'Task':>9}{'As long':>9}")
        for name in _TASKS:
            turns = partial(self._command, name, self._new), partial(self._task, name, archive)
            command, task = self._in_turns(*turns)
            _show(_FEATURES[name].task, command, task, task / command)

    def _in_turns(self, *timers: Callable) -> np.ndarray:
        """So that a change in the machine's pace hits both."""
        return np.median([[timer() for timer in timers] for _ in range(self._runs)], axis=0)

    def _command(self, name: str, package: Path, **words: Path) -> float:
        shutil.rmtree(self._words["out"], ignore_errors=True)
        arguments = (word.format_map(self._words | words) for word in _FEATURES[name].command)
        return timed(python, package, "-m", "nephroloop", *arguments)

    def _task(self, name: str, archive) -> float:
        """From its submission until the server says that it is done."""
        feature, item = _FEATURES[name], self._new_item(archive)
        if "layers" in feature.needs:
            archive.post(f"annotation/item/{item['_id']}", data=self._words["layers"].read_bytes())
        if "geojson" in feature.needs:
            archive.uploadFileToFolder(item["folderId"], str(self._words["geojson"]))
        return timed(Jobs(archive).succeed, feature.task, item)

    def _new_item(self, archive) -> dict:
        original = load_slide(archive, demo_folder(archive), self._words["slide"])
        return copy_of(archive, original, folderId=demo_folder(archive, str(time.time()))["_id"])


def _show(name: str, first: float, second: float, ratio: float) -> None:
    print(f"{name:34}{first:9.2f}{second:9.2f}{ratio:8.1f}x", flush=True)


def main() -> None:
    parts = "commands", "tubules", "tasks"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=parts, choices=parts)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--stock", action="store_true", help="A server without our plugin.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(scratch := Path(folder), options.runs)
        if "commands" in options.parts:
            bench.commands()
        if served := [part for part in options.parts if part != "commands"]:
            with running(scratch, has_plugin=not options.stock) as stack:
                for part in served:
                    getattr(bench, part)(stack.log_in())


if __name__ == "__main__":
    main()
