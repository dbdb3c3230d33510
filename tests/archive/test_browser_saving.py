"""No edit in the viewer is lost, whatever else is going on."""

import pytest
import shapely

from tests.archive.grid import NORMAL, RADIUS, SCLEROTIC, centre, disc
from tests.archive.jobs import layer_on, user_with_access

SAVES = "**/nephroloop/annotation/*/saves"


@pytest.fixture
def viewer(viewer):
    return viewer.without_panel()


def outline_at(grid, site):
    point = shapely.Point(centre(site))
    return next(
        s.geometry for s in layer_on(grid.archive, grid.item).objects if point.within(s.geometry)
    )


def test_edits_to_a_layer_that_is_not_selected_are_saved_after_a_job_and_a_change_of_tabs(
    grid, browse, jobs
):
    viewer = grid.show(browse())
    jobs.succeed("Report", grid.item)
    viewer.reclassify(*centre(0), SCLEROTIC)
    viewer.change_tabs()
    viewer.delete(*centre(1))
    grid.await_agreement({0: SCLEROTIC, 1: None}, viewer)


def test_two_people_edit_in_turn_and_each_sees_the_others_edits(
    stack, archive, folder, grid, browse
):
    hers = grid.show(browse())
    his = grid.show(browse(user_with_access(stack, archive, folder, "in-turn", 1)))
    his.select(NORMAL)
    hers.delete(*centre(0))
    his.change_tabs()
    his.reclassify(*centre(1), SCLEROTIC)
    hers.delete(*centre(2))
    his.delete(*centre(3))
    grid.await_agreement({0: None, 1: SCLEROTIC, 2: None, 3: None}, hers, his)


def test_a_dragged_vertex_is_saved_before_submit_starts_the_job(grid, viewer):
    grid.show(viewer).choose("Report")
    x, y = centre(2)
    held, reach = [], []
    viewer.page.route(SAVES, lambda route: held.append(route))
    viewer.page.on(
        "request",
        lambda request: (
            request.url.endswith("/run") and reach.append(outline_at(grid, 2).bounds[3])
        ),
    )
    viewer.reshape(x, y, (x, y + RADIUS), (x, y + RADIUS + 50))
    viewer.page.click(".s-info-panel-submit")
    viewer.eventually(lambda: held)
    assert not reach
    viewer.page.unroute(SAVES)
    viewer.eventually(lambda: reach)
    assert reach[0] > y + RADIUS + 30


def test_a_dragged_vertex_of_a_hole_is_saved_at_once(grid, viewer):
    x, y = centre(9)
    grid.add("IFTA", [(disc(9, 140) - disc(9, 60), "ifta")])
    grid.show(viewer).await_drawn(7)
    viewer.reshape(x - 100, y, (x + 60, y), (x + 100, y))

    def hole_reach():
        (scar,) = layer_on(grid.archive, grid.item, "IFTA").objects
        return scar.geometry.interiors[0].bounds[2]

    viewer.eventually(lambda: hole_reach() > x + 80)


def test_a_failed_save_is_shown_asked_about_on_leaving_and_retried(grid, viewer):
    grid.show(viewer).context.set_offline(True)
    viewer.delete(*centre(0))
    banner = viewer.page.locator(".nl-banners .alert-danger")
    assert "not saved yet" in banner.inner_text()
    with viewer.page.expect_event("dialog") as asked:
        viewer.page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    viewer.context.set_offline(False)
    banner.wait_for(state="detached")
    grid.await_agreement({0: None}, viewer)


def test_an_edit_made_after_her_login_ended_is_saved_when_she_logs_in_again(
    stack, archive, folder, grid, browse
):
    client = user_with_access(stack, archive, folder, "logged-out", 1)
    viewer = grid.show(browse(client))
    login = client.get("user/me")["login"]
    client.delete("token/session")
    viewer.delete(*centre(0))
    assert "Log in again" in viewer.page.inner_text(".nl-banners .alert-danger")
    (other_tab := viewer.context.new_page()).goto(f"{stack.url}/")
    other_tab.click("a.g-login")
    other_tab.wait_for_selector("#g-login:focus")
    other_tab.fill("#g-login", login)
    other_tab.fill("#g-password", "a-password")
    other_tab.click("#g-login-button")
    grid.await_agreement({0: None}, viewer)


def test_an_unsaved_edit_is_still_saved_after_she_opens_another_slide(archive, grid, viewer):
    other = archive.post(f"item/{grid.item['_id']}/copy", {"name": "other.tif"})
    grid.show(viewer).page.route(SAVES, lambda route: route.abort())
    viewer.delete(*centre(0))
    viewer.with_slide("({viewer}, id) => viewer.open(id)", other["_id"])
    viewer.await_drawn(6)
    viewer.page.unroute(SAVES)
    viewer.eventually(grid.stored, grid.expected({0: None}))


def test_an_edit_saved_while_a_job_is_posting_ends_up_on_screen(grid, viewer):
    def edit():
        viewer.reclassify(*centre(0), SCLEROTIC)
        viewer.delete(*centre(1))
        viewer.saved()

    grid.show(viewer)
    grid.count += 1
    grid.segment(RADIUS + 4, meanwhile=edit)
    grid.await_agreement({0: SCLEROTIC, 1: None}, viewer)


def test_edits_made_offline_go_to_the_version_that_a_job_posted_meanwhile(grid, viewer):
    grid.show(viewer).context.set_offline(True)
    viewer.reclassify(*centre(0), SCLEROTIC)
    viewer.delete(*centre(1))
    grid.count += 1
    grid.segment(RADIUS + 4)
    viewer.context.set_offline(False)
    grid.await_agreement({0: SCLEROTIC, 1: None}, viewer)
    viewer.press("Control+z")
    viewer.press("Control+z")
    grid.await_agreement({}, viewer)


def test_an_unsaved_review_does_not_vouch_for_outlines_that_arrived_after_it(grid, viewer):
    grid.show(viewer).context.set_offline(True)
    for site in (0, 6):
        points = [[*point, 0] for point in disc(site, 140).exterior.coords[:-1]]
        mark = {"type": "polyline", "closed": True, "group": "reviewed", "points": points}
        viewer.with_slide("({editing}, add) => editing.apply([{add, layer: 'Glomeruli'}])", mark)
    grid.count += 1
    grid.segment()
    viewer.context.set_offline(False)
    assert "Look there again" in viewer.page.inner_text(".nl-banners .alert-warning")
    viewer.saved()
    (kept,) = layer_on(grid.archive, grid.item).of("reviewed")
    assert kept.geometry.equals(disc(0, 140))


def test_a_brush_stroke_is_one_step_of_undo_and_redo(grid, viewer):
    grid.show(viewer).select(NORMAL)
    viewer.toggle("brush")
    viewer.press("g")
    x, y = centre(1)
    viewer.drag((x, y), (x, y + RADIUS + 20))
    viewer.saved()
    brushed = outline_at(grid, 1)
    assert brushed.area > 1.05 * disc(1).area
    for key, outline in (("Control+z", disc(1)), ("Control+Shift+z", brushed)):
        viewer.press(key)
        viewer.saved()
        assert outline_at(grid, 1).equals(outline)
        grid.await_agreement({}, viewer)


def test_she_goes_on_drawing_when_a_new_version_replaces_the_one_she_has_open(grid, viewer):
    grid.show(viewer).select(NORMAL)
    viewer.toggle("rectangle")
    viewer.press("x")
    grid.count += 1
    grid.segment()
    viewer.await_drawn(7)
    viewer.drag(disc(9).bounds[:2], disc(9).bounds[2:])
    grid.await_agreement({9: SCLEROTIC}, viewer)


def test_her_outline_replaces_the_models_that_it_covers_until_she_undoes_it(grid, viewer):
    grid.show(viewer).select(NORMAL)
    viewer.toggle("rectangle")
    viewer.press("x")
    viewer.drag(disc(1, 120).bounds[:2], disc(1, 120).bounds[2:])
    grid.await_agreement({1: SCLEROTIC}, viewer)
    viewer.press("Control+z")
    grid.await_agreement({}, viewer)


def test_her_own_annotation_is_saved_and_is_not_drawn_twice_after_segment(grid, viewer):
    grid.show(viewer).page.click(".h-create-annotation")
    viewer.page.click(".modal .h-submit")
    viewer.page.wait_for_selector(".modal-backdrop", state="detached")
    viewer.toggle("rectangle")
    viewer.press("x")
    viewer.drag(disc(9).bounds[:2], disc(9).bounds[2:])
    grid.await_agreement({9: SCLEROTIC}, viewer)
    grid.count += 1
    grid.segment()
    grid.await_agreement({9: SCLEROTIC}, viewer)


def test_renaming_a_layer_keeps_its_record_of_the_proposal(grid, viewer):
    grid.show(viewer).select(NORMAL)
    viewer.page.click(".h-edit-annotation-metadata")
    viewer.page.fill("#h-annotation-name", "Checked")
    viewer.page.click(".modal .h-submit")
    viewer.eventually(lambda: grid.annotations()[0]["annotation"]["name"], "Checked")
    assert all(shape.by_model for shape in layer_on(grid.archive, grid.item).objects)


def test_a_reader_sees_the_edits_and_can_change_nothing(stack, archive, folder, grid, browse):
    reader = grid.show(browse(user_with_access(stack, archive, folder, "onlooker", 0)))
    writes = []
    reader.page.on("request", lambda r: r.method in ("GET", "HEAD") or writes.append(r.url))
    reader.click(*centre(0), button="right")
    for key in ("e", "Delete", "x", "Control+z"):
        reader.press(key)
    reader.with_slide("({editing}) => editing.apply([{remove: editing.shapes('Glomeruli')[0]}])")
    grid.show(browse()).delete(*centre(5))
    grid.await_agreement({5: None}, reader)
    assert not reader.page.is_visible("#h-annotation-context-menu")
    assert not writes
