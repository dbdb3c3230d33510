"""GeoJSON, as old and new versions of QuPath write it."""

from typing import Any

from shapely import GeometryCollection, Point

from nephroloop.annotations.elements import read_elements, shapes_from
from nephroloop.annotations.geometry import polygon_from, polygons_in
from nephroloop.annotations.layer import Layer, Shape


def is_geojson(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and first.get("type") in ("Feature", "FeatureCollection")


def from_geojson(source: str, document: Any) -> list[Layer]:
    features = document if isinstance(document, list) else document.get("features", [document])
    return [Layer("", read_elements(source, features, _read_feature))]


def _read_feature(feature: dict[str, Any]) -> list[Shape]:
    properties = feature.get("properties") or {}
    classification = properties.get("classification") or {}
    if isinstance(classification, str):
        classification = {"name": classification}
    name = classification.get("name") or ": ".join(classification.get("names", ()))
    # QuPath stars the classes that it leaves out of its own measurements, as in "Ignore*".
    name = (name or properties.get("name") or "").rstrip("*")
    kind, coordinates = feature["geometry"]["type"], feature["geometry"]["coordinates"]
    if kind == "Point":
        return shapes_from(Point(coordinates[:2]), name)
    parts = {"Polygon": [coordinates], "MultiPolygon": coordinates}.get(kind, [])
    polygons = [p for rings in parts for p in polygons_in(polygon_from(rings[0], rings[1:]))]
    return shapes_from(GeometryCollection(polygons), name)
