"""Each reader that we wrote, with samples to mutate. Any input must give a result or our error."""

import base64
import gzip
import io
import json
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, PngImagePlugin

from nephroloop.annotations.class_map import ClassMap
from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.formats.files import encode_layers, parse_layers
from nephroloop.errors import InputError
from nephroloop.models.card import LayerCard, ModelCard
from nephroloop.models.model import read_model
from nephroloop.options.studies import RatingOptions
from nephroloop.scoring.scores import score
from nephroloop.slides.box import Box
from nephroloop.slides.files import read_scan
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import Slide
from nephroloop.study.agreement.rating_tables import ratings_in
from nephroloop.study.classifiers.classifier import ClassifierCard, read_classifier
from nephroloop.synthetic.scanner import write_slide
from nephroloop.tables.cells import numbers, yes_or_no
from nephroloop.tables.dates import dates
from nephroloop.tables.reading import parse_table
from nephroloop.tables.writing import to_xlsx
from tests.annotations.item import PITCH, Item, cell, disc, found
from tests.helpers import filled, slide_of

_SLIDE = slide_of(filled(12 * PITCH, PITCH), 1)
_SQUARE = [[10, 10], [90, 10], [90, 90], [10, 90]]


@dataclass(frozen=True)
class Reader:
    read: Callable[[bytes], object]
    samples: Callable[[], list[bytes]]

    def survives(self, content: bytes) -> None:
        with suppress(InputError):
            self.read(content)


def _json(*documents):
    return [json.dumps(document).encode() for document in documents]


def _parsed(content):
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def _labels(name, content):
    """What was read must also be fit to score, learn from and write."""
    layers = parse_layers(name, content, slide=_SLIDE)
    for suffix in (".json", ".geojson", ".xml"):
        encode_layers(f"x{suffix}", layers)
    return score(_SLIDE, layers), [truth_of(layer, _SLIDE) for layer in layers]


@cache
def _item():
    item = Item()
    first = item.segment(found(0), found(1), found(2), misses=(found(4),))
    item.delete(first, 1)
    item.draw(first, disc(3) - disc(3, 20))
    item.draw(first, cell(0), "reviewed")
    item.segment(found(0), found(5))
    return item


def _exported(suffix):
    return list(encode_layers(f"x{suffix}", _item().layers(), (), _SLIDE).values())


def _read_dsa(content):
    """A record is compressed, which no mutation survives. So samples hold theirs unpacked."""
    with suppress(AttributeError, LookupError, TypeError):
        for entry in (documents := _parsed(content)):
            record = entry["annotation"]["attributes"]["nephroloop"]
            packed = zlib.compress(json.dumps(record["proposal"]).encode())
            record["proposal"] = base64.b64encode(packed + _points(record["round_id"])).decode()
            content = json.dumps(documents).encode()
    return _labels("x.json", content)


def _points(round_id):
    """The second stream of that round's record."""
    records = (d["annotation"]["attributes"]["nephroloop"] for d in _item().documents)
    texts = {record["round_id"]: record["proposal"] for record in records}
    (first := zlib.decompressobj()).decompress(base64.b64decode(texts.get(round_id, "")))
    return first.unused_data


def _dsa_samples():
    documents = json.loads(json.dumps(_item().documents))
    for record in (entry["annotation"]["attributes"]["nephroloop"] for entry in documents):
        record["proposal"] = json.loads(zlib.decompress(base64.b64decode(record["proposal"])))
    placed = {"center": [50, 50, 0], "width": 40, "height": 30, "radius": 9, "rotation": 1}
    elements = [{"type": kind, **placed} for kind in ("circle", "ellipse", "rectangle", "point")]
    return _json(documents, {"name": "gloms", "elements": elements})


def _geojson_samples():
    shapes = [
        {"label": "ifta", "shape_type": kind, "points": _SQUARE[:count]}
        for kind, count in (("polygon", 4), ("circle", 2), ("rectangle", 2))
    ]
    geometry = {"type": "MultiPolygon", "coordinates": [[_SQUARE]]}
    old = {"type": "Feature", "geometry": geometry, "properties": {"classification": "cortex"}}
    shapes.append({"label": "_background_", "points": _SQUARE[:3], "group_id": 1, "flags": {}})
    segmentations = [np.ravel(_SQUARE).tolist()], {"size": [10, 10], "counts": "Z146000l0"}
    coco = {
        "images": [{"id": 1, "file_name": "slide.tif"}],
        "categories": [{"id": 1, "name": "glomerulus"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "segmentation": s} for s in segmentations
        ],
    }
    plain = _json([old], {"imageWidth": 2400, "shapes": shapes}, coco)
    return [*_exported(".geojson"), *plain, gzip.compress(plain[0], mtime=0)]


def _xml_samples():
    points = "".join(f'<Coordinate Order="1" X="{x}" Y="{y},5"/>' for x, y in _SQUARE)
    asap = f'<Annotation Type="Polygon" PartOfGroup="tuft">{points}</Annotation>'
    asap = f"<ASAP_Annotations>{asap}{asap.replace('Polygon', 'Spline')}</ASAP_Annotations>"
    corners = '<Vertices><V X="1" Y="1"/><V X="90" Y="90"/></Vertices>'
    halo = f'<Annotation Name="artery"><Region Type="Ellipse">{corners}</Region></Annotation>'
    return [*_exported(".xml"), asap.encode(), f"<Annotations>{halo}</Annotations>".encode()]


def _read_mask(content):
    """A PNG has checksums, so other input becomes a sound one's note or pixels."""
    if not content.startswith(b"\x89PNG"):
        note, picture = PngImagePlugin.PngInfo(), io.BytesIO()
        values = np.resize(np.frombuffer(content or b"\0", np.uint8) % 3, (2, 24))
        if _parsed(content) is not None:
            note.add_text("nephroloop", content.decode("latin-1"))
            values.sort()  # At the note's scale, many objects would be refused as too small.
        Image.fromarray(values).save(picture, "PNG", pnginfo=note)
        content = picture.getvalue()
    return _labels("x.mask.png", content)


def _mask_samples():
    """Small ones, since atheris 3 keeps the result of every comparison of arrays."""
    ours = Image.open(io.BytesIO(*_exported(".mask.png")))
    ours.resize((96, 8)).save(small := io.BytesIO(), "PNG")
    Image.new("RGB", (96, 8), "red").save(red := io.BytesIO(), "PNG")
    return [small.getvalue(), red.getvalue(), ours.info["nephroloop"].encode(), bytes(range(48))]


def _read_table(content):
    table = parse_table("x.xlsx" if content.startswith(b"PK") else "x.csv", content)
    for read in (numbers, dates, yes_or_no):
        for column in range(min(6, len(table.header))):
            with suppress(InputError):
                read(table, column)
    return ratings_in(table, RatingOptions())


def _table_samples():
    text = "Study\n\ncase;A;B;Max\n1;1,5;2 %;2\n2;12,5;NA;7\nMean;3;4;5\n"
    days = "id,date,failed\n7,25/04/2020,yes\n8,3 Mar 2021 10:00,no\n9,2020-04-03,\n"
    rows = [{"case": n, "A": n / 3, "B": "2,5"} for n in range(3)]
    return [text.encode(), days.encode("utf-16"), days.encode(), to_xlsx(rows)]


def _read_tiff(content):
    if scan := read_scan("x.svs", lambda: io.BytesIO(content), upright=True):
        slide = Slide("x.svs", scan.pyramid, Scale(1, "given"))
        return [slide.read(Box(0, 0, 40, 40), um_per_px) for um_per_px in (1, 3, 16)]
    return None


def _tiff_samples():
    with tempfile.TemporaryDirectory() as folder:
        write_slide(path := Path(folder, "x"), filled(64, 48), 1, (1, 4))
        svs, facts = io.BytesIO(), {"description": "Aperio x|MPP = 0.5", "metadata": None}
        tifffile.imwrite(svs, filled(32, 32), tile=(16, 16), compression="jpeg", **facts)
        stack, planes = io.BytesIO(), np.array([filled(20, 20)] * 2, "u2") * 16
        tifffile.imwrite(stack, planes, ome=True, rowsperstrip=8, metadata={"axes": "ZYXS"})
        return [path.read_bytes(), svs.getvalue(), stack.getvalue()]


def _zipped(card, weights=b"{}"):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("card.json", card)
        archive.writestr("weights", weights)
        for name in ("weights.safetensors", "cpu.xml", "cpu.bin"):
            archive.writestr(f"0/{name}", "<?xml")
    return content.getvalue()


def _read_model(content):
    content = content if content.startswith(b"PK") else _zipped(content, _DISCRIMINANT)
    with suppress(InputError):
        return read_classifier("x", io.BytesIO(content))
    return read_model("x", io.BytesIO(content)).select(None)


_DISCRIMINANT = b'{"names": [], "quantiles": [], "weights": [], "intercepts": []}'


def _model_samples():
    layer = LayerCard("Glomeruli", ("glomerulus",), 3, "unet-lite", "resnet18")
    classifier = ClassifierCard("features", ["a", "b"], 0.5, 300, 100, [], {}, [])
    cards = _json(ModelCard("1", "m", "", (layer,)).to_json(), asdict(classifier))
    return [*cards, _zipped(cards[0])]


READERS = {
    "dsa": Reader(_read_dsa, _dsa_samples),
    "geojson": Reader(lambda content: _labels("x.geojson", content), _geojson_samples),
    "xml": Reader(lambda content: _labels("x.xml", content), _xml_samples),
    "mask": Reader(_read_mask, _mask_samples),
    "classes": Reader(
        lambda content: ClassMap.from_file("x", content).class_of("gs 1"),
        lambda: [b"# Ours\nGS * = sclerotic glomerulus > solid\n#ff0000 = ifta\n* = other"],
    ),
    "table": Reader(_read_table, _table_samples),
    "tiff": Reader(_read_tiff, _tiff_samples),
    "model": Reader(_read_model, _model_samples),
}
