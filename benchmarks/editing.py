"""Reclassify one of 30,000 drawn tubules in the viewer, and time its save."""

import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.archive import demo_folder, load_slide, running
from benchmarks.data import real_data
from nephroloop.annotations.geometry import ellipse
from nephroloop.annotations.layer import History, Layer, Provenance, Shape
from nephroloop.archive.store import ArchiveStore
from tests.archive.viewer import Viewer

PITCH, COLUMNS, ROWS = 30, 200, 150


def tubules() -> Layer:
    centres = [(PITCH * (x + 1), PITCH * (y + 1)) for y in range(ROWS) for x in range(COLUMNS)]
    shapes = (
        Shape(ellipse(*c, 28, 26).simplify(0.3), "tubule", 2000, 0.9, by_model=True)
        for c in centres
    )
    return Layer("Tubules", tuple(shapes), Provenance("1", "drawn", ("tubule",)), History(1))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch), 1) as stack:
        archive = stack.log_in()
        item = load_slide(
            archive, demo_folder(archive), real_data() / "sections/test/1e2425f28.tif"
        )
        annotations, start = ArchiveStore(archive, item), time.perf_counter()
        annotations.add_layers([tubules()])
        print(f"Posted in {time.perf_counter() - start:.1f} s", flush=True)
        x, y = PITCH * 20, PITCH * (ROWS - 2)  # In the last part.
        with sync_playwright() as playwright:
            viewer = Viewer(playwright, stack)
            viewer.open(item, (x - 300, y - 200, x + 600, y + 200))
            viewer.edit("tubule")
            viewer.page.wait_for_timeout(5000)  # The viewer is still drawing.
            viewer.click(x, y, button="right")
            with viewer.page.expect_response(lambda r: r.request.method in ("PUT", "PATCH")):
                start = time.perf_counter()
                viewer.page.click('.h-set-group[data-group="atrophic tubule"]')
            print(f"From the click to the server's answer: {time.perf_counter() - start:.1f} s")
        start = time.perf_counter()
        (layer,) = annotations.layers()
        counts = len(layer.objects), len(layer.of("atrophic tubule"))
        print(
            "Read back in {:.1f} s: {} tubules, {} atrophic".format(
                time.perf_counter() - start, *counts
            )
        )


if __name__ == "__main__":
    main()
