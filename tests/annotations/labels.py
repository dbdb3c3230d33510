"""Label files as other programs write them, and what `nephroloop report` makes of them."""

import json

import shapely

from nephroloop.cli.main import main
from tests.helpers import filled, save_picture


def square(left, top=100, side=100):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side]]


def feature(classification, geometry, **properties):
    """`geometry` is a ring of points, or a shapely geometry."""
    geometry = shapely.Polygon(geometry) if isinstance(geometry, list) else geometry
    return {
        "type": "Feature",
        "geometry": json.loads(shapely.to_geojson(geometry)),
        "properties": {"objectType": "annotation", "classification": classification, **properties},
    }


def in_a_row(*names):
    return [feature({"name": name}, square(10 + 110 * i)) for i, name in enumerate(names)]


def collection(*features):
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def labelme(*shapes, width=1500, height=600):
    return json.dumps({"shapes": shapes, "imageWidth": width, "imageHeight": height}).encode()


def reported(folder, content, *options, name="a.geojson"):
    """The scores of a slide of 1500 x 600 pixels of 1 µm, which is all tissue."""
    if not (slide := folder / "a.png").exists():
        save_picture(slide, filled(1500, 600))
    (folder / name).write_bytes(content)
    arguments = "report", slide, folder / name, "--um-per-px", 1, "--out", folder / "out", *options
    assert main(list(map(str, arguments))) == 0
    return json.loads((folder / "out/a.png/scores.json").read_bytes())
