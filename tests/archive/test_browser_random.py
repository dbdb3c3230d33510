"""Two people in two browsers do things at random, and the screens, database and report agree."""

import os
import random
import re

import pytest

from tests.archive.grid import (
    NORMAL,
    RADIUS,
    SCLEROTIC,
    SITES,
    VIEW,
    Grid,
    by_site,
    centre,
    disc,
    shapes_on_screen,
)
from tests.archive.jobs import attached, metadata, user_with_access
from tests.archive.viewer import launch

SEEDS = os.environ.get("NEPHROLOOP_BROWSER_SEEDS", "1").split(",")
STEPS = 45
SHARED = (0, 1)
"""Both edit these, so either's edit may stand. Each of the other sites is one person's."""
SAVES = "**/nephroloop/annotation/*/saves"
_GO_BACK = "({viewer}, [left, top, right, bottom]) => viewer.map.bounds({left, top, right, bottom})"
_APPLY = """({editing}, [x, y, group, points]) => {
    const shape = editing.shapes('Glomeruli').find(({element: {group, center, points}}) =>
        group !== 'reviewed' &&
        Math.hypot(...[x, y].map((c, n) => c - (center ?? points[0])[n])) < 150);
    const add = {type: 'polyline', closed: true, group, points};
    if (points) editing.apply([{add, layer: 'Glomeruli'}]);
    else if (shape) editing.apply([group ? {change: shape, set: {group}} : {remove: shape}]);
}"""


class Person:
    def __init__(self, viewer, sites, expected, rng):
        self.viewer, self.sites, self.expected, self.rng = viewer, sites, expected, rng
        self.is_offline, self.last_edits = False, []

    def act(self):
        actions = {
            self.edit_with_the_panel: 5,
            self.edit_with_the_menu: 5,
            self.edit_a_shared_site: 2,
            self.undo: 2,
            self.viewer.change_tabs: 2,
            self.reload: 1,
            self.toggle_network: 2,
            self.lose_a_reply: 1,
        }
        (action,) = self.rng.choices(list(actions), list(actions.values()))
        print(self.sites[0], action.__name__, action() or "")

    def _choose(self):
        """A site of hers, and what it is to become."""
        site = self.rng.choice(self.sites)
        before = self.expected.get(site)
        after = self.rng.choice([g for g in (NORMAL, SCLEROTIC, None) if g != before])
        self._await_own_edits()
        self.last_edits.append((site, before))
        self.expected[site] = after
        return site, before, after

    def _await_own_edits(self):
        def on_screen():
            shown = by_site(shapes_on_screen(self.viewer))
            return [shown.get(site) for site in self.sites]

        self.viewer.eventually(on_screen, [self.expected.get(site) for site in self.sites])

    def edit_with_the_panel(self):
        site, before, after = self._choose()
        if before:
            self.viewer.click(*centre(site))
            self.viewer.page.click(f'#nl-panel [data-action="{after or "reject"}"]')
            self.viewer.with_slide(_GO_BACK, VIEW)  # The gallery has moved on to the next one.
        else:
            points = [[*point, 0] for point in disc(site).exterior.coords[:-1]]
            self.viewer.with_slide(_APPLY, [*centre(site), after, points])
        return site, before, after

    def edit_with_the_menu(self):
        site, before, after = self._choose()
        if not before:
            self._draw(site, after)
        elif after:
            self.viewer.reclassify(*centre(site), after)
        else:
            self.viewer.delete(*centre(site))
        return site, before, after

    def _draw(self, site, group):
        self.viewer.select()
        self.viewer.toggle("rectangle")
        self.viewer.press("g" if group == NORMAL else "x")
        self.viewer.drag(disc(site).bounds[:2], disc(site).bounds[2:])
        self.viewer.toggle("rectangle")

    def edit_a_shared_site(self):
        site, group = self.rng.choice(SHARED), self.rng.choice([NORMAL, SCLEROTIC, SCLEROTIC, None])
        self.viewer.with_slide(_APPLY, [*centre(site), group, None])
        self.last_edits.clear()  # Whether it was a step of undo depends on the other's timing.
        return site, group

    def undo(self):
        if self.last_edits:
            self._await_own_edits()
            site, self.expected[site] = self.last_edits.pop()
            self.viewer.press("Control+z")
            return site
        return None

    def reload(self):
        """If the browser asks whether to leave, she stays."""
        if not self.is_offline:
            self.viewer.saved()
            self.viewer.page.reload()
            self.viewer.await_slide()
            self.last_edits.clear()

    def toggle_network(self):
        self.is_offline = not self.is_offline
        self.viewer.context.set_offline(self.is_offline)
        return "off" if self.is_offline else "on"

    def lose_a_reply(self):
        def drop(route):
            route.fetch()
            route.abort()

        self.viewer.page.route(SAVES, drop, times=1)

    def catch_up(self):
        if not self.is_offline:
            self.viewer.with_slide("({editing}) => editing.refresh()")


@pytest.mark.parametrize("seed", SEEDS)
def test_no_edit_is_lost_and_all_agree(
    stack, archive, folder, item, playwright, browse, jobs, seed
):
    rng, grid = random.Random(seed), Grid(archive, item, 8)
    expected = grid.expected({})
    colleague = user_with_access(stack, archive, folder, f"random-{seed}", 1)
    viewers = grid.show(browse()), grid.show(browse(colleague, launch(playwright)))
    own = [site for site in range(SITES) if site not in SHARED]
    people = [Person(viewer, own[n::2], expected, rng) for n, viewer in enumerate(viewers)]
    reports = []
    for _ in range(STEPS):
        person, luck = rng.choice(people), rng.random()
        if luck < 0.15:
            print("Segment")
            grid.segment(RADIUS + rng.randrange(8), meanwhile=person.act)
            for each in people:
                each.catch_up()
        elif luck < 0.2:
            reports.append(jobs.submit("Report", item))
        else:
            person.act()
    for viewer in viewers:
        viewer.context.set_offline(False)
    for viewer in viewers:
        viewer.saved()
    assert {jobs.wait(job)["result"] for job in reports} <= {"success"}

    jobs.succeed("Report", item)
    stored = grid.stored()
    assert {n: stored.get(n) for n in own} == {n: expected.get(n) for n in own}
    for viewer in viewers:
        viewer.eventually(lambda v=viewer: by_site(shapes_on_screen(v)), stored)
    groups = " + ".join(stored.values()).split(" + ")
    scores = metadata(archive, item)["nephroloop"]
    assert (scores["glomeruli"], scores["globally_sclerotic"]) == (
        len(groups),
        groups.count(SCLEROTIC),
    )
    for viewer in viewers:
        count = viewer.page.locator('#nl-panel [data-figure="glomeruli"] td').first
        viewer.eventually(lambda count=count: count.inner_text().split()[0], str(len(groups)))
    report = attached(archive, item, "report.html").decode()
    assert len(re.findall('target="viewer"', report)) == len(groups)
