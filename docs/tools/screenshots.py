"""Retake the manual's screenshots, by following the pathologist's guide on synthetic biopsies."""

import tempfile
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright

from benchmarks.archive import demo_folder, load_slide, running
from nephroloop.synthetic.biopsy import draw_biopsy
from tests.archive.jobs import Jobs
from tests.archive.panel import Panel
from tests.archive.viewer import Viewer, launch

IMAGES = Path(__file__).parents[1] / "images"
# A part of the demo biopsy with glomeruli of both kinds, scar and an artery, in its pixels.
_VIEW = {"left": 2900, "top": 1900, "right": 7400, "bottom": 4300}


def save(shown: Page | Locator, name: str) -> None:
    shown.screenshot(path=IMAGES / f"{name}.jpg", quality=75)


def save_viewer(panel: Panel, name: str) -> None:
    panel.scored()
    panel.viewer.with_slide("({viewer}) => viewer.whenDrawn()")
    save(panel.page, name)


def follow_guide(panel: Panel) -> None:
    panel.click("segment")
    panel.cards("proposed").first.wait_for()
    panel.viewer.with_slide("({viewer}, box) => viewer.moveTo(box)", _VIEW)
    save_viewer(panel, "segment")

    panel.click("gallery-Arteries")
    panel.cards("proposed").first.click()
    panel.press("Enter")
    save_viewer(panel, "arteries")

    panel.click("gallery-Glomeruli")
    panel.press("Space")
    panel.sweep(5)
    save_viewer(panel, "sweep")

    panel.sweep(panel.views_left())
    panel.scored()
    report = panel.sign_off()
    report.set_viewport_size({"width": 900, "height": 700})
    save(report, "report")
    report.close()

    panel.click("folder")
    panel.column("name").first.wait_for()
    save(panel.dialog, "folder")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch)) as stack:
        archive = stack.log_in()
        folder = demo_folder(archive)
        others = (draw_biopsy(seed, cores=2, scar_share=0.4, um_per_px=2) for seed in (1, 2))
        first, second, _ = (
            load_slide(archive, folder, biopsy.save(Path(scratch, f"biopsy-{number}.tif")))
            for number, biopsy in enumerate([draw_biopsy(), *others], 1)
        )
        Jobs(archive).succeed("Segment", second)
        with sync_playwright() as playwright:
            viewer = Viewer(launch(playwright), stack.url, archive.token)
            viewer.page.set_viewport_size({"width": 1280, "height": 800})
            follow_guide(Panel(viewer, first))


if __name__ == "__main__":
    main()
