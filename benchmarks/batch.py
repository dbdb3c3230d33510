"""Time `nephroloop batch` on a real archive with one-thread workers, and kill one of them."""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.archive import copy_of, demo_folder, load_slide, running
from benchmarks.scans import BIOPSY
from nephroloop.archive.metadata import SOURCES_KEY, sources_of
from nephroloop.synthetic.biopsy import draw_biopsy

NEPHROLOOP = [sys.executable, "-m", "nephroloop"]


def fill(archive, name: str, slide: Path, count: int) -> tuple[str, list[dict]]:
    folder = demo_folder(archive, name)
    first = load_slide(archive, folder, slide)
    return folder["_id"], [first, *copies(archive, first, count - 1)]


def copies(archive, item: dict, count: int) -> list[dict]:
    return [copy_of(archive, item, name=f"{n}.svs") for n in range(count)]


def annotation_names(archive, item: dict) -> str:
    listed = archive.get("annotation", {"itemId": item["_id"]})
    return ", ".join(sorted(document["annotation"]["name"] for document in listed))


def command(folder: str, scratch: Path) -> list:
    return [*NEPHROLOOP, "batch", folder, "--out", scratch / folder, "--threads", "1"]


def timed(arguments: list) -> float:
    start = time.perf_counter()
    subprocess.run(arguments, check=True, capture_output=True)
    return time.perf_counter() - start


def small(scratch: Path) -> Path:
    return draw_biopsy(2, cores=1, length_um=3000, um_per_px=1).save(scratch / "small.svs")


def pace(scratch: Path, count: int = 32) -> None:
    """The benchmark biopsy, by the local command and by one and two workers."""
    local = [*NEPHROLOOP, "segment", BIOPSY.build(), "--out", scratch, "--threads", "1"]
    _, alone = timed(local), timed(local)
    print(f"The command, one thread: {alone:.2f} s a slide")
    each = []
    for workers in (1, 2):
        with running(scratch, workers) as stack:
            folder, _ = fill(stack.log_in(), f"{workers} workers", BIOPSY.build(), count)
            each.append(timed(command(folder, scratch)) / count)
        print(f"Batch, {workers} workers: {each[-1]:.2f} s a slide", flush=True)
    print(
        f"One worker takes {each[0] / alone:.2f}x the command. Two give {each[0] / each[1]:.2f}x."
    )


def killed(scratch: Path, count: int = 200) -> None:
    """Small synthetic slides. Midway, one of two workers and the client are killed."""
    with running(scratch, 2) as stack:
        archive = stack.log_in()
        folder, items = fill(archive, "Killed", small(scratch), count)
        client = subprocess.Popen(command(folder, scratch), stderr=subprocess.DEVNULL)
        while sum(bool(item["meta"]) for item in archive.listItem(folder)) < count / 2:
            assert client.poll() is None, "The batch ended before it could be killed."
            time.sleep(1)
        stack.kill("worker-1")
        client.send_signal(signal.SIGKILL)
        client.wait()
        seconds = timed(command(folder, scratch))
        results = dict(Counter(annotation_names(archive, item) for item in items))
        print(f"The restarted batch took {seconds:.0f} s. Slides by their annotations: {results}")


def skipped(scratch: Path, count: int = 10_000) -> None:
    """Copies of one finished item, with its metadata."""
    with running(scratch, 1) as stack:
        archive = stack.log_in()
        folder, (item,) = fill(archive, "Finished", small(scratch), 1)
        timed(command(folder, scratch))
        for copy in copies(archive, item, count - 1):  # As if each had been segmented itself.
            sources = sources_of(copy) | {"item": copy["_id"]}
            archive.addMetadataToItem(copy["_id"], {SOURCES_KEY: sources})
        jobs = len(archive.get("job", {"limit": 0}))
        seconds = timed(command(folder, scratch))
        jobs = len(archive.get("job", {"limit": 0})) - jobs
        print(f"{count} finished slides: listed and tabled in {seconds:.1f} s, with {jobs} jobs")


EXPERIMENTS = {"pace": pace, "killed": killed, "skipped": skipped}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", default=EXPERIMENTS, help=", ".join(EXPERIMENTS))
    for name in parser.parse_args().experiments:
        with tempfile.TemporaryDirectory() as scratch:
            EXPERIMENTS[name](Path(scratch))


if __name__ == "__main__":
    main()
