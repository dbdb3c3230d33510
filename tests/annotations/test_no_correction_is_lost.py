"""Random sequences of edits and reruns, against a plain record of what the person last decided."""

import copy
import random

import pytest

from nephroloop.annotations.formats.dsa import from_dsa
from tests.annotations.item import CLASSES, Item, cell, disc, found

SITES = range(8)


class EditingSession:
    def __init__(self, seed):
        self.random, self.item = random.Random(seed), Item()
        self.radii = self.random.sample(range(55, 145, 2), 45)
        self.decided = {}
        """For each edited site, the keys of the objects that must be there."""
        self.fresh = {}
        """For each of those sites, the annotations that show that decision."""
        self.item.segment(*self.guess())

    def guess(self):
        pick = self.random.choice
        sites = [site for site in SITES if self.random.random() < 0.75]
        return [found(s, pick([70, 80, 90]), pick([-9, 0, 9]), pick(CLASSES)) for s in sites]

    def edit(self):
        """In any round, however old, unless it shows that site as it was before an edit."""
        item, pick = self.item, self.random.choice
        document, site = pick(item.documents), pick(SITES)
        if site in self.fresh and not any(document is other for other in self.fresh[site]):
            return
        shown, before = item.shown(document, site), copy.deepcopy(document)
        action = pick(
            ["delete", "reshape", "reclassify", "accept", "review"] if shown else ["add", "review"]
        )
        if action == "reclassify":
            item.regroup(document, site, CLASSES[shown[0][1].group == CLASSES[0]])
        if action in ("delete", "reshape"):
            item.delete(document, site)
        if action in ("add", "reshape"):
            item.draw(document, disc(site, self.radii.pop(), 20), pick(CLASSES))
        if action in ("accept", "review"):
            area = cell(site) if action == "review" else shown[0][1].geometry.centroid
            item.draw(document, area, "reviewed")
        now = {shape.key for _, shape in item.shown(document, site)}
        if action in ("delete", "reclassify") and now == self.as_posted(document, site):
            document |= before  # That would only undo an earlier edit, which decides nothing.
            return
        self.decided[site] = now
        self.fresh[site] = [document]

    def as_posted(self, document, site):
        (annotation,) = from_dsa("", document)
        return {s.key for s in annotation.posted.objects if cell(site).intersects(s.geometry)}

    def rerun(self, edits_meanwhile):
        held = dict(self.fresh)
        new = self.item.segment(
            *self.guess(), meanwhile=lambda: [self.edit() for _ in range(edits_meanwhile)]
        )
        for site, documents in self.fresh.items():
            if held.get(site) is documents:
                documents.append(new)
                assert {shape.key for _, shape in self.item.shown(new, site)} == self.decided[site]

    def tidy(self):
        """Delete the older rounds, once the latest shows every edit."""
        if self.item.layer().history.is_shown:
            del self.item.documents[:-1]

    def check(self):
        objects = self.item.layer().objects
        for site in SITES:
            here = [shape for shape in objects if cell(site).intersects(shape.geometry)]
            assert len(here) <= 1
            if site in self.decided:
                assert {shape.key for shape in here} == self.decided[site], site


@pytest.mark.parametrize("seed", range(40))
def test_no_correction_is_ever_lost_or_counted_twice(seed):
    editing = EditingSession(seed)
    steps = [editing.edit] * 6 + [
        lambda: editing.rerun(0),
        lambda: editing.rerun(2),
        editing.tidy,
    ]
    for _ in range(30):
        editing.random.choice(steps)()
        editing.check()
    assert editing.decided
