"""Artefacts and the heat map, in the viewer."""

import shapely
from playwright.sync_api import expect

from demo import load_slide
from nephroloop.annotations.geometry import rasterise
from nephroloop.synthetic.artefacts import with_blur
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.scanner import write_slide
from tests.archive.jobs import attached, layer_on, metadata
from tests.archive.panel import Panel


def test_an_artefact_that_she_deletes_is_cortex_again_and_stays_so(
    archive, folder, jobs, viewer, tmp_path
):
    biopsy = draw_biopsy(7, cores=1, length_um=2000, scar_share=0.35, um_per_px=1)
    soft = rasterise([shapely.box(500, 0, 950, 3000)], biopsy.slide.extent(1))
    write_slide(tmp_path / "soft.tif", with_blur(biopsy.pixels, soft, 6), 1)
    item = load_slide(archive, folder, tmp_path / "soft.tif")
    jobs.succeed("Segment", item, inflammation="true")
    before, (blur,) = metadata(archive, item)["nephroloop"], layer_on(archive, item, "Artefacts")
    assert before["interstitial_nuclei_per_mm2"]
    assert attached(archive, item, "nuclei.npz")

    panel = Panel(viewer, item)
    panel.says("Artefacts cover")
    expect(panel.button("show-Inflammation")).to_have_attribute("aria-checked", "true")
    panel.click("show-Tubules")
    viewer.select("blur")
    viewer.delete(*blur.geometry.representative_point().coords[0])
    expect(panel.root).not_to_contain_text("Artefacts cover")
    panel.click("segment")
    viewer.eventually(lambda: layer_on(archive, item, "Inflammation").history.round > 1)
    panel.scored()

    after = metadata(archive, item)["nephroloop"]
    assert (after["artefact_percent"], layer_on(archive, item, "Artefacts").objects) == (0, ())
    assert after["cortex_mm2"] > before["cortex_mm2"]
