"""GeoJSON, as old and new versions of QuPath write it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import orjson
import shapely
from shapely import GeometryCollection, Point

from nephroloop.annotations.classes import colour_of
from nephroloop.annotations.formats.elements import as_noted, read_elements, shapes_from
from nephroloop.annotations.geometry import polygon_from, polygons_in
from nephroloop.annotations.layer import Layer, Shape, keyed, plain_layer

_LAYER_KEY, _REVIEW_KEY, _EMPTY_KEY = "nephroloop_layer", "nephroloop_review", "nephroloop_empty"
_PROPOSAL_KEY = "nephroloop_proposal"


def is_geojson(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and first.get("type") in ("Feature", "FeatureCollection")


def from_geojson(source: str, document: Any) -> list[Layer]:
    features = document if isinstance(document, list) else document.get("features", [document])
    layers: dict[str, list[Shape]] = defaultdict(list)
    unreviewed = set()

    def note(facts: dict[str, str], shapes: list[Shape]) -> list[Shape]:
        name = facts.get(_LAYER_KEY, "")
        layers[name] += shapes
        if _REVIEW_KEY in facts:
            unreviewed.add(name)
        return shapes

    def read(feature: dict[str, Any]) -> list[Shape]:
        properties = feature.get("properties") or {}
        facts = properties.get("metadata") or {}
        notes = dict([facts[_PROPOSAL_KEY].split()]) if _PROPOSAL_KEY in facts else {}
        shapes = _read_feature(feature["geometry"], properties)
        return note(facts, [as_noted(shape, notes) for shape in shapes])

    read_elements(source, features, read)
    for facts in () if isinstance(document, list) else document.get(_EMPTY_KEY, ()):
        note(facts, [])
    return [plain_layer(name, shapes, name in unreviewed) for name, shapes in layers.items()]


def _read_feature(geometry: dict[str, Any], properties: dict[str, Any]) -> list[Shape]:
    classification = properties.get("classification") or {}
    if isinstance(classification, str):
        classification = {"name": classification}
    name = classification.get("name") or ": ".join(classification.get("names", ()))
    # QuPath stars the classes that it leaves out of its own measurements, as in "Ignore*".
    name = (name or properties.get("name") or "").rstrip("*")
    if geometry["type"] == "Point":
        return shapes_from(Point(geometry["coordinates"][:2]), name)
    polygons = [
        p for rings in _parts(geometry) for p in polygons_in(polygon_from(rings[0], rings[1:]))
    ]
    return shapes_from(GeometryCollection(polygons), name)


def _parts(geometry: dict[str, Any]) -> list[Any]:
    if geometry["type"] == "GeometryCollection":
        return [rings for member in geometry["geometries"] for rings in _parts(member)]
    coordinates = geometry["coordinates"]
    return {"Polygon": [coordinates], "MultiPolygon": coordinates}.get(geometry["type"], [])


def to_geojson(layers: Sequence[Layer]) -> dict[str, Any]:
    features = [_feature(layer, shape) for layer in layers for shape in keyed(layer.shapes)]
    empty = [_facts(layer) for layer in layers if not layer.shapes]
    return {"type": "FeatureCollection", "features": features} | (
        {_EMPTY_KEY: empty} if empty else {}
    )


def _facts(layer: Layer) -> dict[str, str]:
    return {_LAYER_KEY: layer.name} | ({_REVIEW_KEY: "not reviewed"} if layer.awaits_review else {})


def _feature(layer: Layer, shape: Shape) -> dict[str, Any]:
    properties: dict[str, Any] = {"objectType": "annotation", "metadata": _facts(layer)}
    if layer.awaits_review and shape.by_model:
        properties["metadata"][_PROPOSAL_KEY] = f"{shape.key} {shape.confidence}"
    if shape.group:
        properties["classification"] = {"name": shape.group, "color": colour_of(shape.group)}
        properties |= {"name": shape.note} if shape.note else {}
    return {
        "type": "Feature",
        "geometry": orjson.loads(shapely.to_geojson(shape.geometry)),
        "properties": properties,
    }
