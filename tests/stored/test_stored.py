"""What released versions wrote. These files are never rewritten; a new format adds its own."""

import json
from pathlib import Path

import pytest

from tests.annotations.item import NORMAL, SCLEROTIC, Item, found

STATES = sorted(Path(__file__).parent.glob("review-format-*.json"))


@pytest.mark.parametrize("path", STATES, ids=lambda path: path.stem)
def test_a_review_state_opens_whole_and_stands_through_a_rerun(path):
    """Two rounds, with a deletion made in the older one after the newer, and a review of all."""
    item = Item()
    item.documents = json.loads(path.read_bytes())
    for _ in range(2):
        groups = [[shape.group for shape in item.at(site)] for site in range(6)]
        assert groups == [[], [SCLEROTIC], [NORMAL], [], [], [NORMAL]]
        layer = item.layer()
        assert (len(layer.history.rejected), len(layer.of("reviewed"))) == (3, 1)
        assert layer.history.reviewed.startswith("user ann")
        item.segment(*map(found, range(6)))
