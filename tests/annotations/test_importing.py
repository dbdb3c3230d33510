import pytest

from nephroloop.annotations.corrections.importing import with_imported
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.layer import Layer, Shape
from tests.annotations.item import Item, disc, found

FILE = Layer("Glomeruli", tuple(Shape(disc(site, 70), "glomerulus") for site in (0, 1)))


def imported(item, is_complete=False):
    layer = with_imported(item.layers(), FILE, is_complete)
    return layer and item.post(*to_dsa([layer]))


def test_importing_twice_adds_nothing_and_brings_back_no_deletion():
    item = Item()
    item.delete(imported(item), 1)
    assert imported(item) is None
    item.segment(found(0), found(1), found(2))
    assert imported(item) is None
    assert [[s.by_model for s in item.at(site)] for site in range(3)] == [[False], [], [True]]


@pytest.mark.parametrize(("is_complete", "left"), [(False, 1), (True, 0)])
def test_complete_labels_never_make_the_models_outlines_truth(is_complete, left):
    item = Item()
    item.draw(item.segment(found(0), found(2)), disc(3))
    imported(item, is_complete)
    assert [len(item.at(site)) for site in range(4)] == [1, 1, left, 1]
    assert not item.at(0)[0].by_model


def test_complete_labels_replace_the_models_outlines_on_a_slide_that_was_reviewed():
    item = Item()
    item.segment(*map(found, range(4)))
    item.review_all()
    imported(item, is_complete=True)
    assert item.layer().keys == FILE.keys


@pytest.mark.parametrize(("is_complete", "left"), [(False, 1), (True, 0)])
def test_a_newer_version_of_a_file_replaces_the_older(is_complete, left):
    item = Item()
    imported(item, is_complete)
    newer = Layer("Glomeruli", (Shape(disc(0, 75), "glomerulus"),))
    item.post(*to_dsa([with_imported(item.layers(), newer, is_complete)]))
    assert ([s.geometry for s in item.at(0)], len(item.at(1))) == ([disc(0, 75)], left)
