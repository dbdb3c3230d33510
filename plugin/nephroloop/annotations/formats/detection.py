"""What a label file is, by its content: a name's extension is often wrong."""

import gzip
import io
import zipfile
from typing import Any

from nephroloop.annotations.formats.limits import MAX_BYTES, check_size
from nephroloop.errors import LabelError

_AS_GEOJSON = "In QuPath, choose File > Export objects as GeoJSON."
_AS_PNG = "Save a mask as PNG."
_CONVERT = "Export the outlines as GeoJSON, COCO JSON or a PNG mask."
_BY_FIRST_BYTES = {
    (b"\xac\xed",): ("a QuPath data file", _AS_GEOJSON),
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): ("a TIFF picture", _AS_PNG),
    (b"\xff\xd8\xff",): ("a JPEG picture, which blurs a mask's values", _AS_PNG),
    (b"Iout",): ("an ImageJ ROI", f"Drag it onto the slide in QuPath. {_AS_GEOJSON}"),
    (b"\x93NUMPY",): ("a NumPy array", _AS_PNG),
}
_BY_XML_ELEMENT = {
    "ndpviewstate": "Hamamatsu NDPA",
    "meta": "CVAT XML",
    "object": "Pascal VOC XML",
    "overlays": "Sedeen XML",
}
_BY_JSON_KEY = {
    "_via_settings": "a VGG Image Annotator project",
    "regions": "VGG Image Annotator JSON",
    "createTimestamp": "a QuPath project",
    "objects": "Supervisely JSON",
    "file_upload": "Label Studio JSON",
    "image_id": "a list of COCO detections, which names no classes",
}


def unpacked(source: str, content: bytes) -> bytes:
    """The one file in a gzip or zip archive, as QuPath can write them, or else `content`."""
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    elif content.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
            if len(names) != 1:
                raise LabelError(source, f"is a zip of {len(names)} files. Give one of them.")
            check_size(source, archive.getinfo(names[0]).file_size)
            content = archive.read(names[0])
    check_size(source, len(content))
    for starts, (name, cure) in _BY_FIRST_BYTES.items():
        if content.startswith(starts):
            raise _unread(source, name, cure)
    return content


def refuse_other_xml(source: str, root: Any) -> None:
    for tag, name in _BY_XML_ELEMENT.items():
        if root.find(f".//{tag}") is not None:
            raise _unread(source, name, _CONVERT)


def refuse_other_json(source: str, document: Any) -> None:
    first = document[0] if isinstance(document, list) and document else document
    if not isinstance(first, dict) or "elements" in first or "annotation" in first:
        return
    inner = next(iter(first.values()), None)
    for key, name in _BY_JSON_KEY.items():
        if key in first or (isinstance(inner, dict) and key in inner):
            raise _unread(source, name, _CONVERT)
    raise ValueError("it is JSON, but not DSA's, QuPath's, labelme's or COCO's")


def _unread(source: str, name: str, cure: str) -> LabelError:
    return LabelError(source, f"is {name}, and cannot be read as labels. {cure}")
