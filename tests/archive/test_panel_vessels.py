"""Arteries in the panel's gallery."""

import pytest
from playwright.sync_api import expect

from nephroloop.archive.store import ArchiveStore
from nephroloop.workflows.report import rescore
from tests.archive.jobs import layer_on, metadata
from tests.archive.panel import Panel
from tests.proposed import proposed


@pytest.fixture
def panel(archive, viewer, segmented):
    store = ArchiveStore(archive, segmented)
    store.add_layers(proposed().vessel_layers)
    rescore(store)
    return Panel(viewer, segmented)


def test_keys_settle_vessels_and_make_a_false_glomerulus_one(archive, segmented, panel):
    panel.cards("proposed").first.click()
    panel.press(".")
    panel.click("gallery-Arteries")
    expect(panel.cards()).to_have_count(4)
    expect(panel.cards("proposed").first.locator("polygon")).to_have_count(2)
    for key in ("Shift+Y", "Delete", "Enter"):
        panel.press(key)
    panel.scored()

    groups = sorted(shape.group for shape in layer_on(archive, segmented, "Arteries").objects)
    assert groups == ["arteriole", "arteriosclerotic artery", "artery"]
    assert len(layer_on(archive, segmented, "Arterial components").objects) == 2
    scores = metadata(archive, segmented)["nephroloop"]
    assert (scores["arteries"], scores["glomeruli"]) == (2, len(proposed().glomeruli) - 1)
