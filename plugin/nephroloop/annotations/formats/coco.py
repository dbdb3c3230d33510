"""COCO's JSON, inward: the polygons and run-length masks of one image."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import shapely

from nephroloop.annotations.formats.elements import read_elements, shapes_from
from nephroloop.annotations.formats.fit import copy_step
from nephroloop.annotations.formats.limits import check_inner_mask
from nephroloop.annotations.geometry import as_one, polygon_from, polygons_in, scaled, trace
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.errors import LabelError
from nephroloop.slides.slide import Slide


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations"} <= document.keys()


def from_coco(source: str, document: dict[str, Any], slide: Slide | None) -> list[Layer]:
    image = _image_of(source, document["images"], slide)
    is_sized = image.get("width") and image.get("height")
    step = copy_step(source, image["width"], image["height"], slide) if slide and is_sized else 1
    classes = {category["id"]: category["name"] for category in document["categories"]}

    def read(entry: dict[str, Any]) -> list[Shape]:
        return shapes_from(scaled(_outline(entry), step), classes[entry["category_id"]])

    own = (entry for entry in document["annotations"] if str(entry["image_id"]) == str(image["id"]))
    return [Layer("", read_elements(source, own, read))]


def _image_of(source: str, images: list[dict[str, Any]], slide: Slide | None) -> dict[str, Any]:
    if len(images) == 1:
        return images[0]
    if not slide:
        raise LabelError(source, f"is COCO JSON of {len(images)} images. Choose one with --slide.")
    for part in ("name", "stem"):
        name = getattr(PureWindowsPath(slide.name.casefold()), part)
        own = [
            i for i in images if getattr(PureWindowsPath(i["file_name"].casefold()), part) == name
        ]
        if len(own) == 1:
            return own[0]
    raise LabelError(
        source,
        f"is COCO JSON of {len(images)} images, of which not just one is named {slide.name}. "
        "Give the slide its image's name.",
    )


def _outline(entry: dict[str, Any]) -> shapely.Geometry:
    if not (segmentation := entry.get("segmentation")):
        raise ValueError("it is only a COCO box, with no segmentation to measure")
    if isinstance(segmentation, dict):
        height, width = segmentation["size"]
        check_inner_mask(width, height)
        counts = segmentation["counts"]
        runs = _decompressed(counts) if isinstance(counts, str) else counts
        if sum(runs) != width * height or min(runs) < 0:
            raise ValueError("its run lengths do not fill its mask")
        columns = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height)
        return as_one(trace(np.ascontiguousarray(columns.T)))
    rings = (polygon_from(np.reshape(flat, (-1, 2))) for flat in segmentation)
    return as_one([part for ring in rings for part in polygons_in(ring)])


def _decompressed(text: str) -> Sequence[int]:
    """Each number is signed, in groups of five bits. From the fourth on, it is a difference."""
    runs: list[int] = []
    number = bits = 0
    for code in (ord(letter) - ord("0") for letter in text):
        number, bits = number | (code & 31) << bits, bits + 5
        if bits > 60:
            raise ValueError("its run lengths are damaged")
        if not code & 32:
            number -= bool(code & 16) << bits
            runs.append(number + (runs[-2] if len(runs) > 2 else 0))
            number = bits = 0
    return runs
