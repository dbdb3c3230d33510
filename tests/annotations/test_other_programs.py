"""Files as QuPath, labelme, HALO, ASAP, ImageScope and COCO tools save them."""

import gzip
import io
import json
import math
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import shapely

from nephroloop.annotations.formats.files import parse_layers
from nephroloop.errors import LabelError
from nephroloop.slides.scale import Scale
from tests.annotations.labels import collection, feature, in_a_row, labelme, reported, square
from tests.helpers import PINK, filled, slide_of

SQUARE = square(100)
ONE = collection(feature({"name": "Glomerulus"}, SQUARE))
SLIDE = slide_of(filled(800, 600), 1, "a.png")


def shapes_in(content, slide=None):
    content = json.dumps(content).encode() if isinstance(content, dict | list) else content
    layers = parse_layers("a.json", content, slide=slide)
    return [(shape.group, round(shape.geometry.area)) for m in layers for shape in m.shapes]


def zipped(*contents):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.geojson", content)
    return file.getvalue()


def halo(*regions):
    layer = f'<Annotation Name="glomerulus"><Regions>{"".join(regions)}</Regions></Annotation>'
    return f"<Annotations>{layer}</Annotations>".encode()


def halo_region(kind, points, negative=0):
    vertices = "".join(f'<V X="{x}" Y="{y}"/>' for x, y in points)
    return (
        f'<Region Type="{kind}" NegativeROA="{negative}"><Vertices>{vertices}</Vertices></Region>'
    )


def coco(segmentation, *more_images):
    return {
        "images": [{"id": 7, "file_name": "x\\a.png", "width": 800, "height": 600}, *more_images],
        "categories": [{"id": 3, "name": "Glomerulus"}],
        "annotations": [{"image_id": 7, "category_id": 3, "segmentation": segmentation}],
    }


def polygon(label, points, **more):
    return {"label": label, "points": points, "shape_type": "polygon", **more}


SQUARES = {
    "gzip": gzip.compress(ONE),
    "zip": zipped(ONE),
    "class as text": collection(feature('{"name": "glomerulus", "color": [1, 2, 3]}', SQUARE)),
    "derived class": collection(feature({"names": ["Glomerulus", "Normal"]}, SQUARE)),
    "class as a label": collection(feature(None, SQUARE, label="glomerulus")),
    "nested": {
        "type": "Feature",
        "geometry": None,
        "properties": {"objectType": "root", "childObjects": json.loads(ONE)["features"]},
    },
    "closed line": collection(feature("glomerulus", shapely.LineString([*SQUARE, SQUARE[0]]))),
    "DSA's class as a label": {
        "name": "Monday",
        "elements": [
            {"type": "polyline", "closed": True, "points": SQUARE, "label": {"value": "Glomerulus"}}
        ],
    },
    "HALO polygon": halo(halo_region("Polygon", SQUARE), halo_region("Ruler", SQUARE[:2])),
    "HALO rectangle": halo(halo_region("Rectangle", SQUARE[::2])),
    "COCO": coco([np.ravel(SQUARE).tolist()]),
    "old labelme": json.dumps(
        {"shapes": [polygon("glomerulus", SQUARE)], "imagePath": "肾脏.png"}, ensure_ascii=False
    ).encode("gbk"),
}


@pytest.mark.parametrize("kind", SQUARES)
def test_a_square_reads_the_same_from_each(kind):
    assert shapes_in(SQUARES[kind], SLIDE) == [("glomerulus", 10_000)]


def test_a_bare_geometry_is_a_shape_with_no_class():
    assert shapes_in(feature(None, SQUARE)["geometry"]) == [("", 10_000)]


def test_a_halo_exclusion_is_a_hole():
    content = halo(halo_region("Polygon", SQUARE), halo_region("Polygon", square(140, 140, 20), 1))
    assert shapes_in(content) == [("glomerulus", 9600)]


@pytest.mark.parametrize("counts", [[42, 4, 6, 4, 6, 4, 34], "Z146000l0"])
def test_coco_run_lengths_go_down_the_columns(counts):
    content = json.dumps(coco({"size": [10, 10], "counts": counts})).encode()
    ((shape,),) = [layer.shapes for layer in parse_layers("a.json", content)]
    assert shape.geometry.bounds == (4, 2, 7, 6)


def test_the_slides_name_chooses_among_cocos_images():
    document = coco([np.ravel(SQUARE).tolist()], {"id": 8, "file_name": "b.png"})
    assert shapes_in(document, SLIDE) == [("glomerulus", 10_000)]
    assert shapes_in(document, replace(SLIDE, name="b.png")) == []


def test_a_wands_specks_are_parts_of_their_glomerulus(tmp_path):
    parts = [square(100, side=150), square(252, side=1), square(260, 110, 1)]
    wand = feature({"name": "glomerulus"}, shapely.MultiPolygon([[part, []] for part in parts]))
    scores = reported(tmp_path, collection(wand, feature("sclerotic glomerulus", square(400))))
    figures = "glomeruli", "glomerulosclerosis_band", "glomerular_area_um2"
    assert [scores[name] for name in figures] == [2, "moderate", 22_502]


@pytest.mark.parametrize(
    ("geometry", "reason"),
    [
        (shapely.MultiPolygon([[square(300), []], [square(600), []]]), "parts that lie far apart"),
        (shapely.Polygon(square(300, side=3)), "of under 100 µm²"),
        (shapely.box(200, 0, 1500, 600), "of over 0.5 mm²"),
        (shapely.MultiPoint([(300, 300), (500, 300)]), "leaves out 2 shapes with no area"),
        (shapely.LineString(square(300)), "leaves out 1 shape with no area"),
    ],
)
def test_a_glomerulus_that_was_hardly_meant_as_drawn_gives_no_grade(geometry, reason, tmp_path):
    odd = feature("sclerotic glomerulus", geometry)
    scores = reported(tmp_path, collection(*in_a_row("glomerulus"), odd))
    assert reason in scores["status"]["glomeruli"]
    assert scores["glomerulosclerosis_band"] is None


def test_labelmes_background_is_a_hole_in_what_was_drawn_before_it():
    whole, hole = (polygon("_background_", s) for s in (square(0, 0, 500), square(140, 140, 20)))
    assert shapes_in(labelme(whole, polygon("glomerulus", SQUARE), hole)) == [("glomerulus", 9600)]


def test_labelmes_shapes_of_one_group_id_are_one_object():
    shapes = [
        polygon("glomerulus", square(110 * i), group_id=g) for i, g in enumerate([0, 0, 1, None])
    ]
    assert [area for _, area in shapes_in(labelme(*shapes))] == [20_000, 10_000, 10_000]


def test_a_ticked_flag_in_labelme_is_part_of_the_class():
    shapes = [polygon("glomerulus", SQUARE, flags={"sclerotic": on}) for on in (True, False)]
    assert [group for group, _ in shapes_in(labelme(*shapes))] == [
        "sclerotic glomerulus",
        "glomerulus",
    ]


def test_an_asap_spline_is_the_curve_through_its_points():
    turns = np.linspace(0, 2 * math.pi, 8, endpoint=False)
    points = "".join(
        f'<Coordinate X="{100 * math.cos(t)}" Y="{100 * math.sin(t)}"/>' for t in turns
    )
    spline = f'<Annotation Name="Glomerulus" Type="Spline" PartOfGroup="None">{points}</Annotation>'
    ((group, area),) = shapes_in(f"<ASAP_Annotations>{spline}</ASAP_Annotations>".encode())
    assert (group, area) == ("glomerulus", pytest.approx(math.pi * 100**2, rel=0.015))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\xac\xed\0\5", "is a QuPath data file"),
        (b"II*\0", "is a TIFF picture"),
        (b"<annotations><ndpviewstate/></annotations>", "is Hamamatsu NDPA"),
        ({"a.png123": {"filename": "a.png", "regions": []}}, "is VGG Image Annotator JSON"),
        (zipped(ONE, ONE), "is a zip of 2 files"),
        (gzip.compress(ONE)[:-12], "cannot be read as labels"),
        (
            {"annotation": {"elements": []}, "_elementQuery": {"count": 9, "returned": 0}},
            "only 0 of",
        ),
        (coco([]), "only a COCO box"),
        (coco([], {"id": 8}), "is COCO JSON of 2 images"),
        (halo(halo_region("Polygon", SQUARE, 1)), "1 negative region in none of"),
        (ONE.replace(b"Glomerulus", "Scléreux".encode("cp1252")), "Save it again as UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_rightly_is_refused_by_name(content, message):
    with pytest.raises(LabelError, match=message):
        shapes_in(content)


def test_labels_of_a_picture_that_was_the_other_way_up_are_refused():
    with pytest.raises(LabelError, match="is 600 x 800, and its slide is 800 x 600"):
        shapes_in(labelme(polygon("glomerulus", SQUARE), width=600, height=800), SLIDE)


def test_labels_of_a_quarter_size_copy_are_refused():
    pixels = filled(2000, 2000, (245, 245, 245))
    pixels[1000:1900, 200:1900] = PINK
    slide = slide_of(pixels, 2)
    outlines = [np.array(square(400 * i, 1200, 120)) for i in range(1, 4)]
    whole, quarter = (
        collection(*(feature("glomerulus", (outline / by).tolist()) for outline in outlines))
        for by in (1, 4)
    )
    assert len(shapes_in(whole, slide)) == 3
    with pytest.raises(LabelError, match=r"3 shapes of 3 on bare glass.*reduced copy"):
        shapes_in(quarter, slide)


def test_they_are_refused_even_where_tissue_fills_the_slide():
    shrunken = (feature("glomerulus", square(36 * i, 20, 35)) for i in range(5))
    with pytest.raises(LabelError, match="only 39 µm wide, all in the top left corner"):
        shapes_in(collection(*shrunken), SLIDE)


def test_imagescope_labels_that_state_another_scale_are_refused():
    content = halo(halo_region("0", SQUARE)).replace(b"ions>", b'ions MicronsPerPixel="4,0">', 1)
    with pytest.raises(LabelError, match="drawn on a picture of 4 µm/px"):
        shapes_in(content, replace(SLIDE, scale=Scale(1, "file")))
