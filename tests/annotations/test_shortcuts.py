"""Each quick way to read, write or rasterise outlines gives what the plain way does."""

import base64
import json

import numpy as np
import pytest
import shapely

from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.formats.dsa import from_dsa, to_dsa
from nephroloop.annotations.formats.dsa_elements import element_texts, to_element
from nephroloop.annotations.formats.json_text import encoded, parse_document
from nephroloop.annotations.geometry import mended, polygon_from, rasterise, simple_polygons
from nephroloop.annotations.layer import Shape
from nephroloop.errors import LabelError
from nephroloop.slides.box import Box
from tests.annotations.item import NORMAL, SCLEROTIC, Item, disc, found, proposal


def read(documents):
    return current_layers("slide", from_dsa("slide", documents, as_labels=False))


@pytest.mark.parametrize("grid", [0.5, 1, 1e-9])
@pytest.mark.parametrize("step", [1, 0.3, 2])
def test_a_pixel_is_covered_when_its_centre_is_inside_and_not_on_an_edge(grid, step):
    random, box = np.random.default_rng(0), Box(-5, 7, 100, 120)
    x, y = ((np.arange(*ends) + 0.5) * step for ends in (box[::2], box[1::2]))
    for _ in range(10):
        points = (random.uniform(-30, 150, (12, 2)) / grid).round() * grid * step
        outline = mended(shapely.Polygon(points))
        expected = shapely.contains_xy(outline, x, y[:, None])
        assert (rasterise([outline], box, step) == expected).all()


def test_only_rings_that_need_no_mending_are_read_at_once():
    square, bow_tie = [[0, 0], [9, 0], [9, 9], [0, 9]], [[0, 0], [9, 9], [9, 0], [0, 9]]
    rings = [square, bow_tie, None, [[0, 0], [1, 1], [2, 2], [3, 3]], [*square, square[0]]]
    expected = polygon_from(square)
    assert simple_polygons(rings) == [expected, None, None, None, expected]


@pytest.mark.parametrize("point", [[1], "12", [1, "x"], [1, None], [1, 1e300], [1, 10**400], {}])
def test_a_ring_with_a_bad_point_is_left_for_the_reader_that_names_it(point):
    assert simple_polygons([[[0, 0], [9, 0], [9, 9], point]]) == [None]


def test_elements_that_are_written_at_once_are_those_that_are_written_singly():
    outlines = disc(0), disc(1) - disc(1, 20), disc(2) | disc(3), shapely.Point(1, 2), disc(4)
    shapes = [found(5), *(Shape(outline, NORMAL, note="[a]") for outline in outlines)]
    assert list(map(json.loads, element_texts(shapes))) == list(map(to_element, shapes))


@pytest.mark.parametrize(
    "edit",
    [
        lambda element: None,
        lambda element: element.update(group=SCLEROTIC),
        lambda element: element.update(label={"value": "look again"}),
        lambda element: element["points"][0].__setitem__(0, element["points"][0][0] + 9),
        lambda element: element.update(holes=[[[195, 195, 0], [205, 195, 0], [205, 205, 0]]]),
    ],
)
def test_a_round_that_is_kept_as_text_reads_as_one_that_is_parsed(edit):
    item = Item()
    item.draw(item.segment(found(0), found(1), found(2)), disc(3) - disc(3, 20))
    elements = item.elements(item.segment(found(0), found(1), misses=(found(4),)))
    edit(next(e for e in elements if e["points"][0][0] < 400))
    assert read(parse_document(encoded(item.documents))) == read(item.documents)


def test_an_element_that_only_gained_an_id_is_not_parsed():
    (document,) = to_dsa([proposal(found(0), found(1))])
    first, second = document["elements"]
    document["elements"] = [{"id": "a" * 24} | first, second | {"lineWidth": 3}]
    (annotation,) = from_dsa("slide", parse_document(encoded(document)))
    assert annotation.shapes[0] is annotation.posted.shapes[0]
    assert annotation.shapes[1] is not annotation.posted.shapes[1]


@pytest.mark.parametrize("damage", [lambda c: c[:-9], lambda c: c[:-9] + bytes(9)])
def test_a_record_whose_points_are_damaged_is_refused(damage):
    (document,) = to_dsa([proposal(found(0))])
    record = document["attributes"]["nephroloop"]
    record["proposal"] = base64.b64encode(damage(base64.b64decode(record["proposal"]))).decode()
    with pytest.raises(LabelError, match="record of the proposal is damaged"):
        from_dsa("slide", document)
