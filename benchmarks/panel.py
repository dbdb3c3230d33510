"""The panel's timings in a real browser at 1280 x 720. Run it on a quiet machine.

The browser draws the slide in software, which takes cores from the server and the jobs.
"""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.archive import copy_of, demo_folder, load_slide, running
from benchmarks.data import real_data, run_experiments
from benchmarks.editing import drawn
from benchmarks.scans import BIOPSY
from nephroloop.archive.store import ArchiveStore
from nephroloop.workflows.report import rescore
from tests.archive.jobs import Jobs, layer_on
from tests.archive.panel import Panel
from tests.archive.viewer import Viewer, launch

# From her next input until the frame after a condition holds, by the page's own clock.
_WATCH = """(condition) => {
    window.timedMs = 0;
    const holds = new Function('$', `return ${condition}`), $ = (s) => document.querySelector(s);
    window.onInput = ({timeStamp}) => {
        window.onInput = null;
        const end = () => { window.timedMs = (window.endedAt = performance.now()) - timeStamp };
        const look = () => holds($) ? setTimeout(end) : requestAnimationFrame(look);
        requestAnimationFrame(look);
    };
}"""
# Before the page's own listeners, since the panel keeps its keys from later ones.
_LISTEN = """for (const type of ['keydown', 'pointerup'])
    addEventListener(type, (event) => window.onInput?.(event), true)"""
_GALLERY = """performance.getEntriesByType('resource')
    .filter(({name}) => name.includes('tiles/region')).length >= 9"""
_NOTE_OPENING = """void girder.plugins.histomicsui.events.on(
    'h:imageOpened', () => { window.openedAt = performance.now() })"""
_SCORED = "$('.nl-scores[aria-busy=false]')"
_FITTED = "!$('.nl-hint')?.textContent.includes('Fitting')"


def seconds(panel: Panel, action: Callable[[], None], condition: str) -> float:
    panel.viewer.with_slide("({viewer}) => viewer.whenDrawn()")
    panel.page.evaluate("performance.clearResourceTimings()")
    panel.page.evaluate(_WATCH, condition)
    action()
    return panel.page.wait_for_function("window.timedMs").json_value() / 1000


@contextmanager
def opened(path: Path, prepare: Callable[[ArchiveStore], object]) -> Iterator[tuple]:
    """The panel on a bare slide, whose next slide is the prepared one, and that one's store."""
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch), workers=2) as stack:
        archive = stack.log_in()
        item = load_slide(archive, demo_folder(archive), path)
        bare = copy_of(archive, item, name="bare")
        prepare(store := ArchiveStore(archive, item))
        with sync_playwright() as playwright:
            viewer = Viewer(launch(playwright), stack.url, archive.token)
            viewer.context.add_init_script(_LISTEN)
            yield Panel(viewer, bare), store


def timings(panel: Panel, store: ArchiveStore) -> dict:
    panel.page.evaluate(_NOTE_OPENING)
    figures = {"next slide to gallery, s": seconds(panel, lambda: panel.click("next"), _GALLERY)}
    figures["open slide to gallery, s"] = panel.page.evaluate("(endedAt - openedAt) / 1000")
    figures["cards"] = panel.cards().count()
    panel.cards("proposed").first.click()
    panel.page.wait_for_timeout(500)  # The view follows after the panel is painted.
    keys, scores, fits = [], [], []
    for done in range(1, 6):
        shown = f"document.querySelectorAll('[data-state=accepted]').length === {done}"
        keys.append(seconds(panel, lambda: panel.press("z"), shown))
        panel.scored()
    panel.press("Space")  # In the sweep, a key does not move the view.
    for shape in layer_on(store.archive, store.item).of("glomerulus")[:3]:
        x, y = shape.geometry.centroid.coords[0]
        box = dict(
            zip(("left", "top", "right", "bottom"), shape.geometry.buffer(500).bounds, strict=True)
        )
        panel.viewer.with_slide("({viewer}, box) => viewer.moveTo(box)", box)
        panel.viewer.click(x, y)
        scores.append(seconds(panel, lambda: panel.press("Delete"), _SCORED))
        panel.press("+")
        fits.append(seconds(panel, lambda x=x, y=y: panel.viewer.click(x, y), _FITTED))
        panel.press("Escape")
        panel.scored()
    samples = {"key": keys, "scores": scores, "outline": fits}
    for name, own in samples.items():
        figures |= {f"{name}, median s": statistics.median(own), f"{name}, worst s": max(own)}
    return figures


def biopsy() -> dict:
    """Three cores of real tissue, scanned at 40x."""

    def segment(store: ArchiveStore) -> None:
        Jobs(store.archive).succeed("Segment", store.item)

    with opened(BIOPSY.build(), segment) as (panel, store):
        return timings(panel, store) | {"views of the sweep": panel.views_left()}


def crowd(store: ArchiveStore) -> None:
    store.add_layers([drawn("Glomeruli", "glomerulus", 10, 90), drawn("Tubules", "tubule", 1, 28)])
    rescore(store)


def crowded() -> dict:
    """A real section, with 300 drawn glomeruli and 30,000 drawn tubules."""

    with opened(real_data() / "sections/test/1e2425f28.tif", crowd) as (panel, store):
        return timings(panel, store)


if __name__ == "__main__":
    run_experiments(__doc__, {"biopsy": biopsy, "crowded": crowded})
