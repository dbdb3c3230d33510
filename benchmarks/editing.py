"""Edit a slide with 300 glomeruli and 30,000 tubules in the viewer.

Each step has its time on the clock, and the time that the page's own thread spent computing. With
no GPU, WebGL is drawn in software, in another process.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.archive import demo_folder, load_slide, running
from benchmarks.data import real_data
from nephroloop.annotations.geometry import ellipse
from nephroloop.archive.store import ArchiveStore
from tests.archive.grid import proposal
from tests.archive.viewer import Viewer, launch

PITCH, COLUMNS, ROWS = 30, 200, 150
_EDIT = """async ({editing}, [layer, group]) => {
    const shape = editing.shapes(layer).findLast(({element}) => element.group !== group);
    editing.apply([{change: shape, set: {group}}]);
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
}"""


def drawn(name: str, group: str, step: int, size: int):
    places = [(x, y) for y in range(1, ROWS + 1, step) for x in range(1, COLUMNS + 1, step)]
    outlines = (ellipse(PITCH * x, PITCH * y, size, 0.9 * size).simplify(0.3) for x, y in places)
    return proposal(name, [(outline, group) for outline in outlines])


def measure(stack) -> None:
    archive = stack.log_in()
    item = load_slide(archive, demo_folder(archive), real_data() / "sections/test/1e2425f28.tif")
    store = ArchiveStore(archive, item)
    store.add_layers([drawn("Glomeruli", "glomerulus", 10, 90), drawn("Tubules", "tubule", 1, 28)])
    with sync_playwright() as playwright:
        viewer = Viewer(launch(playwright), stack.url, archive.token)
        tools = viewer.context.new_cdp_session(viewer.page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def computed() -> float:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(m["value"] for m in metrics if m["name"] == "TaskDuration")

        @contextmanager
        def step(name: str) -> Iterator[None]:
            start, before = time.perf_counter(), computed()
            yield
            seconds = time.perf_counter() - start
            print(f"{name:48} {seconds:6.2f} s, page {computed() - before:5.2f} s", flush=True)

        def edit(layer: str, group: str) -> None:
            with step(f"  {layer}: a new class is on screen"):
                viewer.with_slide(_EDIT, [layer, group])
            with step("  and saved"):
                viewer.saved()

        with step("Open the slide, with its glomeruli drawn"):
            viewer.open(item, (0, 0, 1800, 1000)).await_drawn(300)
            viewer.with_slide("({viewer}) => viewer.whenDrawn()")
        edit("Glomeruli", "sclerotic glomerulus")
        with step("Show the tubules"):
            viewer.with_slide("({editing}) => editing.setShown('Tubules', true)")
            viewer.with_slide("({viewer}) => viewer.whenDrawn()")
        edit("Glomeruli", "sclerotic glomerulus")
        edit("Tubules", "atrophic tubule")
        with step("  A right-click opens the menu"):
            viewer.menu(PITCH * 26, PITCH * 16)
        print(f"{len(viewer.drawn())} shapes are drawn.")
    changed = {m.name: sum(not shape.by_model for shape in m.objects) for m in store.layers()}
    print(f"Corrections that were read back: {changed}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch), 1) as stack:
        measure(stack)


if __name__ == "__main__":
    main()
