import json
import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from nephroloop import read_layers
from nephroloop.annotations.classes import class_name
from nephroloop.annotations.formats.dsa import from_dsa, to_dsa
from nephroloop.annotations.geometry import ellipse, polygon_from, polygons_in, rasterise, trace
from nephroloop.annotations.layer import Layer, Provenance, Shape
from nephroloop.errors import LabelError
from nephroloop.slides.box import Box
from tests.helpers import filled, slide_of

OUTER = [[0, 0], [100, 0], [100, 100], [0, 100]]
HOLE = [[40, 40], [60, 40], [60, 60], [40, 60]]


def dsa(*elements, name="Glomeruli"):
    return json.dumps({"name": name, "elements": [{"group": "glomerulus"} | e for e in elements]})


def polyline(points, **more):
    return {"type": "polyline", "closed": True, "points": [[*p, 0] for p in points], **more}


def geojson(*rings, name="Glomerulus"):
    geometry = {"type": "Polygon", "coordinates": [[*ring, ring[0]] for ring in rings]}
    feature = {
        "type": "Feature",
        "geometry": geometry,
        "properties": {"classification": {"name": name}},
    }
    return json.dumps({"type": "FeatureCollection", "features": [feature]})


def region(points, **attributes):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
    pairs = " ".join(f'{key}="{value}"' for key, value in attributes.items())
    return f"<Region {pairs}><Vertices>{vertices}</Vertices></Region>"


def imagescope(*regions):
    layer = f'<Annotation Name="gloms"><Regions>{"".join(regions)}</Regions></Annotation>'
    return f"<Annotations>{layer}</Annotations>"


HOLED_SQUARES = {
    "a.json": dsa(polyline(OUTER, holes=[[[*p, 0] for p in HOLE]])),
    "a.geojson": geojson(OUTER, HOLE),
    "qupath.json": geojson(OUTER, HOLE),
    "a.xml": imagescope(region(HOLE, NegativeROA=1), region(OUTER)),
}


@pytest.fixture
def read(tmp_path):
    def read(name, text, encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        (layer,) = read_layers(tmp_path / name)
        return layer

    return read


@pytest.mark.parametrize("name", HOLED_SQUARES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_square_with_a_hole_reads_right_from_every_format(name, encoding, read):
    layer = read(name, HOLED_SQUARES[name], encoding)
    assert layer.name == "Glomeruli"
    assert [(shape.group, shape.geometry.area) for shape in layer.shapes] == [("glomerulus", 9600)]


@pytest.mark.parametrize(
    ("element", "area", "width"),
    [
        ({"type": "circle", "radius": 10}, math.pi * 100, 20),
        (
            {"type": "ellipse", "width": 40, "height": 20, "rotation": math.pi / 2},
            math.pi * 200,
            20,
        ),
        ({"type": "rectangle", "width": 40, "height": 20, "rotation": math.pi / 4}, 800, 42.43),
    ],
)
def test_the_viewers_other_shapes_have_their_true_area(element, area, width, read):
    (shape,) = read("a.json", dsa(element | {"center": [50, 50, 0]})).shapes
    assert shape.geometry.area == pytest.approx(area, rel=0.001)
    assert shape.geometry.bounds[2] - shape.geometry.bounds[0] == pytest.approx(width, abs=0.01)


def test_an_imagescope_ellipse_is_two_corners(read):
    (shape,) = read("a.xml", imagescope(region([(0, 0), (40, 20)], Type=2))).shapes
    assert shape.geometry.area == pytest.approx(math.pi * 200, rel=0.001)


def test_points_and_open_lines_are_kept_and_an_arrow_is_skipped_with_a_note(read, caplog):
    point, arrow = {"type": "point", "center": [1, 1, 0]}, {"type": "arrow", "points": OUTER[:2]}
    layer = read("a.json", dsa(point, arrow, polyline(OUTER, closed=False), polyline(OUTER)))
    assert (len(layer.shapes), len(layer.objects)) == (3, 1)
    assert "skipped 1 element" in caplog.text


def test_a_bow_tie_is_one_object_with_both_lobes(read):
    layer = read("a.json", dsa(polyline([[0, 0], [20, 20], [20, 0], [0, 20]])))
    assert [shape.geometry.area for shape in layer.shapes] == [200]


@pytest.mark.parametrize(
    "bad",
    [
        {"type": "polyline"},
        polyline(OUTER, type="Polygon"),
        polyline([[0, 0], [1, "x"], [2, 2]]),
        polyline([[0, 0], [1, None], [2, 0]]),
    ],
)
def test_a_bad_element_is_named(bad, read):
    with pytest.raises(LabelError, match=r"a\.json \(Glomeruli\) has a bad element, number 2"):
        read("a.json", dsa(polyline(OUTER), bad))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", " "),
        ("a.json", '{"scores": 1}'),
        ("a.json", "[1]"),
        ("a.geojson", geojson(OUTER)[:-9]),
        ("a.xml", "<html/>"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>'),
        ("a.mask.png", "text"),
    ],
)
def test_a_file_that_is_not_labels_is_refused_by_name(name, text, read):
    with pytest.raises(LabelError, match=f"{name} cannot be read as labels"):
        read(name, text)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        (" Sclerotic_Glomerulus ", "sclerotic glomerulus"),
        ("non_globally_sclerotic_glomeruli", "glomerulus"),
        ("globally_sclerotic_glomeruli", "sclerotic glomerulus"),
        ("Arteries/Arterioles", "artery"),
        ("Foam_Cell", "foam cell"),
    ],
)
def test_class_names_match_however_they_are_spelled(spelling, name):
    assert class_name(spelling) == name


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "I;16"])
def test_a_mask_reads_in_any_mode_and_is_scaled_to_its_slide(mode, tmp_path):
    values = np.zeros((50, 80), np.uint8)
    values[10:30, 10:30], values[10:20, 50:70] = 1, 2
    Image.fromarray(values).convert(mode).save(tmp_path / "a.mask.png")
    (layer,) = read_layers(tmp_path / "a.mask.png", slide=slide_of(filled(160, 100), 1))
    assert [(shape.group, shape.geometry.bounds) for shape in layer.shapes] == [
        ("glomerulus", (20, 20, 60, 60)),
        ("sclerotic glomerulus", (100, 20, 140, 40)),
    ]


@pytest.mark.parametrize("white", [np.uint8(255), np.True_])
def test_a_black_and_white_mask_is_the_first_class(white, tmp_path):
    Image.fromarray(np.pad(np.full((4, 4), white), 2)).save(tmp_path / "a.mask.png")
    assert [s.group for s in read_layers(tmp_path / "a.mask.png")[0].shapes] == ["glomerulus"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.full((9, 9), 7, np.uint8), "has the value 7"),
        (np.ones((4, 9), np.uint8), "is 9 x 4, and its slide is 9 x 9"),
    ],
)
def test_an_ambiguous_mask_is_refused_with_the_cause(values, message, tmp_path):
    Image.fromarray(values).save(tmp_path / "a.mask.png")
    with pytest.raises(LabelError, match=message):
        read_layers(tmp_path / "a.mask.png", slide=slide_of(filled(9, 9), 1))


@given(arrays(bool, (10, 12)))
def test_a_traced_mask_rasterises_to_itself(mask):
    assert np.array_equal(rasterise(trace(mask, 3, 5), Box(3, 5, 15, 15)), mask)


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=3, max_size=9, unique=True)
)
def test_any_drawn_outline_is_made_valid_and_survives_dsa_json(points):
    shapes = tuple(
        Shape(p, "glomerulus", None, 0.5, by_model=True) for p in polygons_in(polygon_from(points))
    )
    layer = Layer(
        "Glomeruli", shapes, Provenance("1", "m", ("glomerulus",), shapely.box(0, 0, 9, 9))
    )
    assert all(shape.geometry.is_valid for shape in shapes)
    (annotation,) = from_dsa("", json.loads(json.dumps(to_dsa([layer]))))
    assert (annotation.posted.origin, annotation.edits.kept) == (
        layer.origin,
        tuple(sorted(shapes, key=lambda s: s.geometry.bounds[1])),
    )
    assert annotation.edits.added == annotation.edits.removed == ()


@pytest.mark.parametrize(
    ("count", "outline"), [(30_000, shapely.box(0, 0, 9, 9)), (5001, ellipse(0, 0, 9, 9))]
)
def test_no_annotation_is_large_enough_for_the_viewer_to_page(count, outline):
    shapes = tuple(Shape(outline, ("tubule", "tubulitis")[i % 2]) for i in range(count))
    annotations = to_dsa([Layer("Tubules", shapes)])
    assert sum(len(annotation["elements"]) for annotation in annotations) == count
    for elements in (annotation["elements"] for annotation in annotations):
        assert len(elements) < 5000
        assert sum(len(element["points"]) for element in elements) < 500_000
        assert [e["group"] for e in elements] == sorted(e["group"] for e in elements)


@pytest.mark.parametrize(
    ("name", "layer", "group"),
    [
        ("non_globally_sclerotic_glomeruli", "Glomeruli", "glomerulus"),
        ("globally_sclerotic_glomeruli", "Glomeruli", "sclerotic glomerulus"),
        ("arteries_arterioles", "Arteries", "artery"),
    ],
)
def test_another_plugins_annotations_get_our_names(name, layer, group, data):
    (found,) = read_layers(data / f"formats/dsa/{name}.json")
    assert (found.name, {shape.group for shape in found.shapes}) == (layer, {group})


@pytest.mark.parametrize(
    "name", ["imagescope/unittest.xml", "qupath/qupath-0.2-list.json", "qupath/qupath05.geojson"]
)
def test_real_exports_give_valid_polygons(name, data):
    shapes = [shape for layer in read_layers(data / "formats" / name) for shape in layer.shapes]
    assert shapes
    assert all(shape.geometry.is_valid and shape.geometry.area > 0 for shape in shapes)


def test_a_labelme_rectangle_beyond_any_slide_is_a_bad_element(read):
    shape = {"label": "glomerulus", "shape_type": "rectangle", "points": [[0, 0], [9, 1e308]]}
    with pytest.raises(LabelError, match=r"number 1 .*far outside any slide"):
        read("a.json", json.dumps({"shapes": [shape]}))


def test_an_empty_file_is_called_empty(read):
    with pytest.raises(LabelError, match=r"a\.xml is empty"):
        read("a.xml", "")
