"""GeoJSON, as old and new versions of QuPath and other programs write it."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import orjson
import shapely
from shapely import Geometry, Point, Polygon

from nephroloop.annotations.classes import colour_of
from nephroloop.annotations.formats.elements import as_noted, read_elements, shape_of, shapes_from
from nephroloop.annotations.formats.limits import check_shapes
from nephroloop.annotations.geometry import (
    as_one,
    line_from,
    polygon_from,
    polygons_in,
    simple_polygons,
)
from nephroloop.annotations.layer import Layer, Shape, keyed, plain_layer

logger = logging.getLogger(__name__)

_LAYER_KEY, _REVIEW_KEY, _EMPTY_KEY = "nephroloop_layer", "nephroloop_review", "nephroloop_empty"
_PROPOSAL_KEY, _DESCRIPTION_KEY = "nephroloop_proposal", "ANNOTATION_DESCRIPTION"
_CLASS_KEYS = ("classification", "class", "class_name", "label", "group")
_GEOMETRIES = {
    "Point": lambda point: [Point(point[:2])],
    "MultiPoint": lambda points: [Point(point[:2]) for point in points],
    "LineString": lambda points: [line_from(points)],
    "MultiLineString": lambda lines: list(map(line_from, lines)),
    "Polygon": lambda rings: [polygon_from(rings[0], rings[1:])],
    "MultiPolygon": lambda parts: [polygon_from(rings[0], rings[1:]) for rings in parts if rings],
}
_TYPES = ("Feature", "FeatureCollection", "GeometryCollection", *_GEOMETRIES)


def is_geojson(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and first.get("type") in _TYPES


def from_geojson(source: str, document: Any) -> list[Layer]:
    layers: dict[str, list[Shape]] = defaultdict(list)
    notes: dict[str, str] = {}
    unreviewed = set()

    def note(facts: dict[str, str], shapes: list[Shape]) -> list[Shape]:
        name = facts.get(_LAYER_KEY, "")
        layers[name] += shapes
        if _REVIEW_KEY in facts:
            unreviewed.add(name)
        if _PROPOSAL_KEY in facts:
            notes.update([facts[_PROPOSAL_KEY].split()])  # type: ignore[list-item]
        return shapes

    def read(pair: tuple[dict[str, Any], Polygon | None]) -> list[Shape]:
        feature, simple = pair
        properties = feature.get("properties") or {}
        facts = _unquoted(properties.get("metadata")) or {}
        return note(facts, _read_feature(feature["geometry"], simple, properties, facts))

    features = list(_features(document))
    check_shapes(source, len(features))
    simple = simple_polygons([_only_ring(feature.get("geometry")) for feature in features])
    read_elements(source, zip(features, simple, strict=True), read)
    if any((feature.get("properties") or {}).get("measurements") for feature in features):
        logger.warning("%s: its measurements are not read.", source)
    for facts in () if isinstance(document, list) else document.get(_EMPTY_KEY, ()):
        note(facts, [])
    return [
        plain_layer(name, as_noted(shapes, notes), name in unreviewed)
        for name, shapes in layers.items()
    ]


def _features(document: Any) -> Iterator[dict[str, Any]]:
    """QuPath can nest objects in their parents. A bare geometry is a feature with no class."""
    for entry in document if isinstance(document, list) else [document]:
        if entry.get("type") == "FeatureCollection":
            yield from _features(entry["features"])
        elif entry.get("type") == "GeometryCollection":
            yield from _features(entry["geometries"])
        elif entry.get("type") in _GEOMETRIES:
            yield {"geometry": entry}
        else:
            yield entry
            properties = entry.get("properties") or {}
            if isinstance(
                own := properties.get("childObjects") or properties.get("children"), list
            ):
                yield from _features(own)


def _only_ring(geometry: Any) -> Any:
    match geometry:
        case {"type": "Polygon", "coordinates": [ring]}:
            return ring
    return None


def _read_feature(
    geometry: dict[str, Any] | None,
    simple: Polygon | None,
    properties: dict[str, Any],
    facts: dict[str, str],
) -> list[Shape]:
    group = _class_of(next(filter(None, map(properties.get, _CLASS_KEYS)), ""))
    name = str(properties.get("name") or "")
    if not (group or _LAYER_KEY in facts):
        group, name = name, ""
    description = facts.get(_DESCRIPTION_KEY) or properties.get("description") or ""
    # QuPath stars the classes that it leaves out of its own measurements, as in "Ignore*".
    group = group.rstrip("*")
    if simple is not None:
        return [shape_of(simple, group, name, description)]
    parts = _parts(geometry) if geometry else []
    if len(parts) > 1 and (areas := [p for part in parts for p in polygons_in(part)]):
        parts = [as_one(areas)]
    return [shape for part in parts for shape in shapes_from(part, group, name, description)]


def _class_of(value: Any) -> str:
    """A name, a list of a derived class's names, or an object that holds either."""
    value = _unquoted(value)
    if isinstance(value, dict):
        value = value.get("name") or value.get("names") or value.get("value") or ""
    return ": ".join(value) if isinstance(value, list) else str(value)


def _unquoted(value: Any) -> Any:
    """GeoPandas and QGIS write a nested property as JSON text."""
    return json.loads(value) if isinstance(value, str) and value.startswith("{") else value


def _parts(geometry: dict[str, Any]) -> list[Geometry]:
    if geometry["type"] == "GeometryCollection":
        return [part for member in geometry["geometries"] for part in _parts(member)]
    if geometry["type"] not in _GEOMETRIES:
        raise ValueError(f"{geometry['type']!r} is no type of geometry")
    return _GEOMETRIES[geometry["type"]](own) if (own := geometry["coordinates"]) else []


def to_geojson(layers: Sequence[Layer]) -> bytes:
    features = [feature for layer in layers for feature in _features_of(layer)]
    empty = [_facts(layer) for layer in layers if not layer.shapes]
    document = {"type": "FeatureCollection", "features": features}
    return orjson.dumps(document | ({_EMPTY_KEY: empty} if empty else {}))


def _facts(layer: Layer) -> dict[str, str]:
    return {_LAYER_KEY: layer.name} | ({_REVIEW_KEY: "not reviewed"} if layer.awaits_review else {})


def _features_of(layer: Layer) -> Iterator[dict[str, Any]]:
    outlines = shapely.to_geojson([shape.geometry for shape in layer.shapes])
    for shape, outline in zip(keyed(layer.shapes), outlines, strict=True):
        facts = _facts(layer) | ({_DESCRIPTION_KEY: shape.description} if shape.description else {})
        if layer.awaits_review and shape.by_model:
            facts[_PROPOSAL_KEY] = f"{shape.key} {shape.confidence}"
        properties: dict[str, Any] = {"objectType": "annotation", "metadata": facts}
        if shape.group:
            properties["classification"] = {"name": shape.group, "color": colour_of(shape.group)}
        if shape.note:
            properties["name"] = shape.note
        yield {"type": "Feature", "geometry": orjson.Fragment(outline), "properties": properties}
