"""What she sees: outlines on opening, one version of each layer, the menu, and links."""

import io
import json
import re
from types import SimpleNamespace

import numpy as np
import shapely
from PIL import Image

from tests.archive.grid import NORMAL, SCLEROTIC, VIEW, Grid, centre, disc
from tests.archive.jobs import layer_on, user_with_access
from tests.archive.servers import second_server


def test_a_right_click_on_a_glomerulus_passes_its_tuft_and_offers_its_classes_with_delete(
    grid, viewer
):
    grid.segment(radius=80)
    grid.add("Glomerular components", [(disc(5, 50), "tuft")])
    grid.add("Cortex", [(shapely.box(800, 100, 2200, 1100), "cortex")])
    x, y = centre(5)
    viewer.open(grid.item, (x - 1500, y - 1500, x + 1500, y + 150)).await_drawn(8)
    viewer.with_slide(
        "({viewer}, y) => viewer.map.clampBoundsY(false).pan({x: 0, y})",
        680 - viewer.on_page(x, y)[1],
    )
    menu = viewer.menu(x, y)
    groups = menu.locator(".h-set-group").all_inner_texts()
    assert {NORMAL, SCLEROTIC} <= set(groups)
    assert all("glomerul" in group or group in ("reviewed", "ignore") for group in groups)
    delete = menu.locator(".h-remove-elements")
    viewer.eventually(lambda: (box := delete.bounding_box())["y"] + box["height"] <= 720)
    delete.click()
    viewer.eventually(grid.stored, grid.expected({5: None}))
    assert layer_on(grid.archive, grid.item, "Glomerular components").of("tuft")


def test_she_sees_one_version_of_a_layer_and_the_plot_has_each_glomerulus_once(grid, viewer, jobs):
    jobs.succeed("Measure", grid.item)
    grid.show(viewer).delete(*centre(0))
    viewer.saved()
    jobs.succeed("Measure", grid.item)
    latest = grid.annotations()[-1]["_id"]
    viewer.page.click('.h-annotation-group[data-group-name="glomerulus"] .h-annotation-group-name')
    viewer.page.wait_for_selector(f'.h-annotation[data-id="{latest}"]')
    grid.await_agreement({0: None}, viewer)
    assert viewer.page.locator(".h-annotation-name").all_inner_texts() == ["Glomeruli"]
    assert not re.search(r"\bround\b", viewer.page.inner_text("body"))
    with viewer.page.expect_request(
        lambda r: "plot/list" in r.url and latest in r.post_data
    ) as plot:
        viewer.page.reload()
    assert json.loads(plot.value.post_data_json["annotations"]) == [latest]


def test_a_colleague_given_the_folder_later_sees_her_corrections(
    stack, archive, folder, grid, browse
):
    grid.show(hers := browse()).reclassify(*centre(0), SCLEROTIC)
    hers.saved()
    hers.page.close()
    his = grid.show(browse(user_with_access(stack, archive, folder, "given-later", 1)))
    grid.await_agreement({0: SCLEROTIC}, his)


def test_each_link_of_a_report_moves_the_same_viewer_and_marks_the_place(
    stack, archive, item, viewer, jobs
):
    Grid(archive, item, 12)
    address = re.search(r"Report: (\S+)", jobs.succeed("Report", item))[1]
    (report := viewer.page).goto(stack.url + address)
    links = report.locator('a[target="viewer"]')
    with viewer.context.expect_page() as opened:
        links.first.click()
    viewer.page = opened.value
    viewer.await_drawn(12)

    viewer.eventually(lambda: viewer.shows(links.first))
    for link in (links.last, links.first):
        assert not viewer.shows(link)
        link.click()
        viewer.eventually(lambda link=link: viewer.shows(link))
    assert len(viewer.context.pages) == 2


def test_on_a_viewer_that_it_does_not_know_it_says_so_and_leaves_that_alone(grid, viewer):
    def renamed(route):
        script = route.fetch().text().replace("_refreshAnnotations", "_reloadAnnotations")
        route.fulfill(body=script, content_type="text/javascript")

    viewer.page.route("**/plugins/histomicsui/plugin.min.js*", renamed)
    viewer.page.goto(
        f"{viewer.url}#?image={grid.item['_id']}&bounds={str(VIEW)[1:-1].replace(' ', '')},0"
    )
    assert "does not know this version" in viewer.page.inner_text(".nl-banners")
    viewer.await_drawn(6)
    viewer.select("glomerulus")  # As the guide says: the viewer alone can drop other edits.
    viewer.hover(*centre(0))
    viewer.delete(*centre(0))
    grid.await_agreement({0: None}, viewer)


def test_it_works_on_a_server_that_is_configured_with_its_proxys_path(stack, grid, browse):
    with second_server(stack, knows_its_prefix=True) as url:
        viewer = browse(url=url)
        grid.show(viewer.without_panel()).delete(*centre(0))
        grid.await_agreement({0: None}, viewer)
        viewer.page.close()


def test_a_glomerulus_keeps_its_colour_where_a_hole_in_ifta_has_the_same_edge(grid, viewer):
    grid.show(viewer.without_panel())
    grid.add("IFTA", [(disc(1, 140) - disc(1), "ifta")])
    viewer.await_drawn(7)
    viewer.with_slide("({viewer}) => viewer.whenDrawn()")
    x, y = viewer.on_page(*disc(1).exterior.coords[0])
    picture = viewer.page.screenshot(clip={"x": x - 4, "y": y - 4, "width": 8, "height": 8})
    red, _, blue = np.array(Image.open(io.BytesIO(picture)).convert("RGB")).min((0, 1))
    assert red > 128 > blue  # On the pale glass there is yellow, and no green.


def test_a_link_leads_to_its_slide_after_she_logs_in(stack, grid, browse):
    viewer = browse(SimpleNamespace(token=None)).without_panel()
    viewer.page.goto(f"{viewer.url}#?image={grid.item['_id']}")
    viewer.page.wait_for_selector("#g-login:focus")
    viewer.page.fill("#g-login", "admin")
    viewer.page.fill("#g-password", stack.password)
    with viewer.page.expect_event("load"):
        viewer.page.click("#g-login-button")
    viewer.await_drawn(grid.count)
    assert not viewer.page.is_visible("#g-login")
