import json
from functools import reduce

import numpy as np
import pytest
import shapely
import tifffile
from histomicstk.annotations_and_masks.annotation_and_mask_utils import create_mask_from_coords
from hypothesis import given
from hypothesis import strategies as st

from nephroloop import open_slide, read_layers, write_layers
from nephroloop.annotations.corrections.importing import with_imported
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.formats.files import encode_layers, parse_layers
from nephroloop.annotations.geometry import mended, polygon_from, polygons_in, rasterise
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.cli.main import main
from nephroloop.datasets.pairing import pair_by_name
from nephroloop.errors import LabelError
from nephroloop.slides.box import Box
from tests.annotations.item import Item
from tests.annotations.labels import collection, feature, in_a_row, square
from tests.helpers import filled, named, save_picture

VECTOR = (".json", ".geojson", ".xml")
HOLED = Shape(shapely.box(0, 0, 100, 100) - shapely.box(40, 40, 60, 60), "ifta")


def there_and_back(suffix, layers):
    files = encode_layers(f"a{suffix}", layers)
    return [layer for name, content in files.items() for layer in parse_layers(name, content)]


def areas(layers):
    groups = {(layer.name, s.group) for layer in layers for s in layer.shapes}
    return {(n, g): sum(s.geometry.area for s in named(layers, n).of(g)) for n, g in groups}


@pytest.mark.parametrize("suffix", [*VECTOR, ".mask.png"])
def test_a_square_with_a_hole_goes_out_and_back(suffix):
    ((shape,),) = [m.shapes for m in there_and_back(suffix, [Layer("IFTA", (HOLED,))])]
    assert (shape.group, shape.geometry.area, len(shape.geometry.interiors)) == ("ifta", 9600, 1)


@pytest.mark.parametrize("suffix", [*VECTOR, ".mask.png"])
def test_a_whole_biopsy_keeps_its_layers_classes_and_areas(suffix, biopsy):
    layers = [m for m in biopsy.layers if suffix in VECTOR or m.name != "Tubules"]
    assert areas(there_and_back(suffix, layers)) == pytest.approx(areas(layers), rel=0.001)


@pytest.mark.parametrize("suffix", VECTOR)
def test_a_review_stays_with_its_own_layer(suffix):
    marks = Shape(shapely.box(0, 0, 9, 9), "reviewed"), Shape(shapely.Point(5, 5), "reviewed")
    other = Layer("Glomeruli", (Shape(shapely.box(0, 0, 5, 5), "glomerulus"),))
    layers = there_and_back(suffix, [Layer("IFTA", (HOLED, *marks)), other])
    assert [len(layer.of("reviewed")) for layer in layers] == [2, 0]


RINGS = st.lists(
    st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=3, max_size=7, unique=True
)


@given(st.lists(st.tuples(RINGS, RINGS), min_size=1, max_size=3), st.sampled_from(VECTOR))
def test_any_overlapping_holed_outlines_survive(pairs, suffix):
    made = [[shapely.union_all(polygons_in(polygon_from(ring))) for ring in pair] for pair in pairs]
    shapes = tuple(Shape(p, "ifta") for outer, hole in made for p in polygons_in(outer - hole))
    back = [s for layer in there_and_back(suffix, [Layer("IFTA", shapes)]) for s in layer.shapes]
    assert sum(s.geometry.area for s in back) == pytest.approx(sum(s.geometry.area for s in shapes))


# The shapes of each real file, and their area in pixels.
REAL = {
    "asap/asap-dot.xml": (0, 0),
    "asap/asap-pointset.xml": (0, 0),
    "dsa/arteries_arterioles.json": (13, 276_292),
    "imagescope/XMLunittest.xml": (3, 702_070),
    "qupath/qupath-ellipse.json": (1, 45_350),
    "qupath/qupath-rectangle.json": (1, 36_960),
    "qupath/qupath-polyline.json": (0, 0),
}


def test_every_real_file_converts_and_loses_no_area(data, tmp_path):
    paths = [p for p in sorted(data.glob("formats/*/*")) if p.parent.name != "slides"]
    for path in paths:
        shapes = [shape for layer in read_layers(path) for shape in layer.objects]
        count, area = len(shapes), sum(shape.geometry.area for shape in shapes)
        key = f"{path.parent.name}/{path.name}"
        assert (
            (count, round(area)) == REAL[key]
            if key in REAL
            else area or "point" in key or "line" in key
        )
        for suffix in VECTOR:
            assert main(["convert", str(path), str(tmp_path / f"a{suffix}")]) == 0
            back = [
                shape for layer in read_layers(tmp_path / f"a{suffix}") for shape in layer.objects
            ]
            assert sum(shape.geometry.area for shape in back) == pytest.approx(area, rel=0.001), key
            assert {shape.group for shape in back} == {shape.group for shape in shapes}
    assert len(paths) > 20


def test_unnamed_imagescope_layers_take_the_stated_order_and_are_never_guessed(data, caplog):
    path = data / "formats/imagescope/unittest.xml"
    assert [s.group for s in read_layers(path, ["IFTA", "gloms"])[0].shapes] == ["ifta"]
    assert [s.group for s in read_layers(path)[0].shapes] == ["unnamed layer 1"]
    assert "--classes" in caplog.text


def test_labelme_shapes_have_their_true_area():
    shapes = [
        {"label": "Glomerulus", "shape_type": kind, "points": points}
        for kind, points in (
            ("polygon", [[0, 0], [10, 0], [0, 10]]),
            ("rectangle", [[30, 30], [20, 10]]),
            ("circle", [[50, 50], [53, 54]]),
            ("line", [[0, 0], [9, 9]]),
        )
    ]
    (layer,) = parse_layers("a.json", json.dumps({"shapes": shapes}).encode())
    assert [s.geometry.area for s in layer.objects] == pytest.approx([50, 200, 78.5], abs=0.1)


LEICA = """<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
<collection sizeX="3000000" sizeY="4000000"><barcode>YQ==</barcode><image>
<creationDate>2020</creationDate><device model="a" version="1"/><pixels sizeX="512" sizeY="512">
<dimension sizeX="512" sizeY="512" r="0" ifd="0"/></pixels>
<view sizeX="512000" sizeY="512000" offsetX="1000000" offsetY="2000000"/>
<scanSettings><objectiveSettings><objective>20</objective></objectiveSettings><illuminationSettings>
<numericalAperture>0.4</numericalAperture><illuminationSource>brightfield</illuminationSource>
</illuminationSettings></scanSettings></image></collection></scn>"""


def test_qupath_and_asap_outlines_land_on_the_same_tissue_of_a_slide_with_scan_bounds(tmp_path):
    pixels = filled(512, 512, (240, 240, 240))
    pixels[100:200, 300:400] = 90, 40, 120
    options = {"bigtiff": True, "tile": (256, 256), "compression": "zlib", "metadata": None}
    tifffile.imwrite(tmp_path / "a.scn", pixels, description=LEICA, **options)
    slide = open_slide(tmp_path / "a.scn", 1)
    assert slide.corner == (1000, 2000)
    square = shapely.box(300, 100, 400, 200)
    write_layers(tmp_path / "a.geojson", [Layer("IFTA", (Shape(square, "ifta"),))])
    points = "".join(
        f'<Coordinate X="{x + 1000:.0f},0" Y="{y + 2000}"/>' for x, y in square.exterior.coords
    )
    asap = f'<Annotation Type="Polygon" PartOfGroup="IFTA">{points}</Annotation>'
    (tmp_path / "a.xml").write_text(f"<ASAP_Annotations>{asap}</ASAP_Annotations>")
    for name in ("a.geojson", "a.xml"):
        (layer,) = read_layers(tmp_path / name, slide=slide)
        inside = rasterise([union_of(layer.of("ifta"))], slide.extent(1))
        assert (slide.read(slide.extent(1), 1)[inside] == (90, 40, 120)).all()
        assert inside.sum() == 100 * 100


def test_histomicstk_makes_our_masks_from_our_annotations(proposals):
    """It knows nothing of holes, and also fills the pixels that an outline only touches."""
    for layer in proposals[:3]:
        for element in to_dsa([layer])[0]["elements"]:
            points = np.array(element["points"])[:, :2].round().astype(int)
            theirs = create_mask_from_coords(points.copy()) > 0
            box = Box(0, 0, *theirs.shape[::-1]).moved(*points.min(0))
            outline = shapely.Polygon(np.array(element["points"])[:, :2])
            assert theirs[rasterise([outline.buffer(-2)], box)].all()
            assert not theirs[~rasterise([outline.buffer(2)], box)].any()


def test_a_file_that_could_be_of_two_slides_is_not_paired():
    pairing = pair_by_name(["a.svs", "a.ndpi"], ["a.xml", "A.ndpi.geojson", "b.json"])
    assert pairing.labels_of == {"a.svs": [], "a.ndpi": ["A.ndpi.geojson"]}
    assert list(pairing.unpaired) == ["a.xml", "b.json"]


def test_convert_refuses_an_unknown_extension_and_its_own_input(biopsy_path, tmp_path):
    labels = str(biopsy_path.with_suffix(".json"))
    assert [main(["convert", labels, out]) for out in (str(tmp_path / "a.txt"), labels)] == [2, 2]


@pytest.mark.parametrize(
    "content",
    [b"[" * 200_000, b'{"elements": [{"type": "circle", "center": [1e999, 0], "radius": 1}]}'],
)
def test_deep_nesting_and_wild_numbers_are_our_own_error(content):
    with pytest.raises(LabelError):
        parse_layers("a.json", content)


@given(st.lists(st.lists(RINGS, min_size=1, max_size=4), min_size=1, max_size=3))
@pytest.mark.parametrize("suffix", [*VECTOR, ".mask.png"])
def test_an_object_count_survives_any_round_trip(suffix, objects):
    """Each object is the even-odd sum of random rings: it has parts, holes and islands."""
    outlines = [
        mended(reduce(shapely.symmetric_difference, (mended(polygon_from(r)) for r in rings)))
        for rings in objects
    ]
    shapes = tuple(Shape(outline, "glomerulus") for outline in outlines if outline.area)
    (back,) = there_and_back(suffix, [Layer("Glomeruli", shapes)])
    assert sorted(s.geometry.area for s in back.shapes) == pytest.approx(
        sorted(s.geometry.area for s in shapes), abs=1e-5
    )


@pytest.mark.parametrize("suffix", [".geojson", ".xml"])
def test_an_export_gives_back_the_names_notes_and_one_ignore_shape_that_were_imported(suffix):
    notes = {"name": "50%", "metadata": {"ANNOTATION_DESCRIPTION": "<ask> & see"}}
    names = "glomerulus", "cortex", "ifta", "artery", "Ignore*"
    content = collection(feature("glomerulus", square(900), **notes), *in_a_row(*names))
    item = Item()
    for layer in parse_layers("a.geojson", content):
        item.post(*to_dsa([with_imported([], layer, is_complete=False)]))
    (exported,) = encode_layers(f"a{suffix}", item.layers()).values()
    assert exported.count(b'"ignore"') == 1
    layers = parse_layers(f"a{suffix}", exported)
    assert [len(layer.of("ignore")) for layer in layers] == [1] * 4
    assert ("50%", "<ask> & see") in [(s.note, s.description) for s in named(layers).shapes]


def test_writing_onto_a_file_keeps_a_copy_of_it(tmp_path):
    (path := tmp_path / "corrected.json").write_text("earlier work")
    write_layers(path, [Layer("IFTA", (HOLED,))])
    assert (tmp_path / "corrected.before-1.json").read_text() == "earlier work"


def test_convert_scales_a_reduced_mask_to_the_slide_beside_it(tmp_path):
    save_picture(tmp_path / "a.png", filled(400, 400))
    save_picture(tmp_path / "a.mask.png", np.pad(np.ones((50, 50), np.uint8), 25))
    assert main(["convert", str(tmp_path / "a.mask.png"), str(tmp_path / "a.xml")]) == 0
    assert read_layers(tmp_path / "a.xml")[0].shapes[0].geometry.bounds == (100, 100, 300, 300)
