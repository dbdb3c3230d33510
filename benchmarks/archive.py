"""A real archive for the length of a benchmark."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.data import ROOT

sys.path.insert(0, str(ROOT / "docker/local"))
from demo import demo_folder, load_slide
from stack import Stack, free_port

__all__ = ["copy_of", "demo_folder", "load_slide", "running"]


@contextmanager
def running(scratch: Path, workers: int = 1, **options) -> Iterator[Stack]:
    stack = Stack(scratch / "archive", free_port(), workers, jobs_per_worker=1, **options)
    stack.start()
    try:
        key = stack.log_in().post("api_key", {"name": str(time.time())})["key"]
        os.environ.update(GIRDER_API_URL=stack.url, GIRDER_API_KEY=key)
        yield stack
    finally:
        stack.stop()


def copy_of(archive, item: dict, **changes) -> dict:
    return archive.post(f"item/{item['_id']}/copy", {"copyAnnotations": False} | changes)
