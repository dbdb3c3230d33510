"""Between polygons and pixels. Pixel (0, 0) covers 0 to 1 on both axes."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import contourpy
import cv2
import numpy as np
import shapely
from shapely import Geometry, LineString, MultiPolygon, Point, Polygon, affinity

from nephroloop.annotations.scanlines import covered_centres
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

_FARTHEST_PX = 1e8
_MOST_WINDING = 100
_CONTOURS: dict = {
    "corner_mask": False,
    "line_type": contourpy.LineType.Separate,
    "fill_type": contourpy.FillType.OuterOffset,
    "quad_as_tri": False,
    "z_interp": contourpy.ZInterp.Linear,
}
_NOTHING = MultiPolygon()
_OUTLINES: WeakKeyDictionary[Slide, Geometry] = WeakKeyDictionary()


def polygons_in(geometry: Geometry) -> list[Polygon]:
    """The valid polygons that cover a geometry. A bow tie gives both of its lobes."""
    if not geometry.is_valid:
        geometry = shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    if isinstance(geometry, Polygon):
        return [geometry] if geometry.area > 0 else []
    parts = shapely.get_parts(geometry)
    parts = parts if isinstance(geometry, MultiPolygon) else shapely.get_parts(parts)
    return parts[shapely.area(parts) > 0].tolist()


def solid(geometry: Geometry) -> MultiPolygon:
    """Without the points and lines that shapes leave where they touch.

    GEOS 3.14 can fail on an overlay of such a mixture, so keep to areas between overlays.
    """
    parts = polygons_in(geometry)
    return shapely.multipolygons(np.array(parts, object)) if parts else _NOTHING


def as_one(parts: Sequence[Polygon]) -> Geometry:
    """One object's outline, from its valid parts, which may overlap."""
    return parts[0] if len(parts) == 1 else shapely.union_all(parts) if parts else Polygon()


def mended(geometry: Geometry) -> Geometry:
    """A valid outline of the same object, in several parts if it must be."""
    return as_one(polygons_in(geometry))


def single_ring(outline: MultiPolygon) -> np.ndarray:
    """An outline in several parts as one ring, for the formats that have no other way to hold it.

    The ring goes out from part to part, and comes back along the same lines. Those enclose nothing,
    so `mended` gives the parts back.
    """
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(outline)))
    path, anchors = [], [shapely.get_coordinates(rings[0])[0]]
    for points in (shapely.get_coordinates(ring)[:-1] for ring in rings):
        nearest = np.linalg.norm(points - anchors[-1], axis=1).argmin()
        anchors.append(points[nearest])
        path += [*np.roll(points, -nearest, axis=0), points[nearest]]
    return np.array([*path, *anchors[-2:0:-1]])


def rounded(geometry: Geometry) -> list[Polygon]:
    """Polygons that are valid with their points rounded to a tenth of a pixel."""
    # The second call clears the grid, which shapely would otherwise apply to later operations.
    return polygons_in(shapely.set_precision(shapely.set_precision(solid(geometry), 0.1), 0))


def polygon_from(outline: Iterable, holes: Iterable[Iterable] = ()) -> Polygon:
    """A polygon from a file's rings of points, which need not be valid. Z is dropped."""
    rings = [np.array([point[:2] for point in ring], float) for ring in (outline, *holes)]
    for ring in rings:
        _check_near(ring)
    if len(rings[0]) < 3:
        return Polygon()
    holes = [ring for ring in rings[1:] if len(ring) >= 3]
    polygon = Polygon(rings[0], holes) if holes else shapely.polygons(rings[0])
    if sum(map(len, rings)) > _MOST_WINDING:
        _check_mendable(polygon)
    return polygon


def simple_polygons(rings: Sequence[Any]) -> list[Polygon | None]:
    """What `polygon_from` gives for each ring that needs no mending, in a tenth of the time.

    Anything else gets None, and is left for `polygon_from` to read or refuse.
    """
    polygons = np.full(len(rings), None)
    counts = np.array([len(ring) if isinstance(ring, list) else 0 for ring in rings], int)
    chosen = np.flatnonzero(counts > 3)
    try:
        points = np.array(list(chain.from_iterable(rings[i] for i in chosen.tolist())), float)
        made = polygons_of_rings(points[:, :2], counts[chosen])
    except (ArithmeticError, IndexError, TypeError, ValueError):
        return polygons.tolist()
    is_simple = shapely.is_valid(made) & (shapely.area(made) > 0)
    polygons[chosen[is_simple]] = made[is_simple]
    return polygons.tolist()


def polygons_of_rings(points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A polygon with no holes from each run of `points` (count, 2). It need not be valid."""
    _check_near(points)
    owners = np.repeat(np.arange(len(counts)), counts)
    return shapely.polygons(shapely.linearrings(points, indices=owners))


def has_one_ring(geometries: Sequence[Geometry] | np.ndarray) -> np.ndarray:
    """bool for each: it is a polygon in one piece, with no holes."""
    is_polygon = shapely.get_type_id(geometries) == shapely.GeometryType.POLYGON
    is_whole = shapely.get_num_interior_rings(geometries) == 0
    return is_polygon & is_whole & ~shapely.is_empty(geometries)


def line_from(points: Sequence) -> Geometry:
    """An open line or, if it ends where it began, the polygon that it encloses."""
    if len(points) > 3 and list(points[0][:2]) == list(points[-1][:2]):
        return polygon_from(points)
    coordinates = np.array([point[:2] for point in points], float)
    _check_near(coordinates)
    return LineString(coordinates) if np.ptp(coordinates, axis=0).any() else Point(coordinates[0])


def _check_mendable(outline: Geometry) -> None:
    """Mending takes time as the square of how often it crosses itself."""
    if outline.length > _MOST_WINDING * outline.envelope.length and not outline.is_valid:
        raise ValueError("its outline is a scribble that crosses itself all over")


def checked(geometries: Sequence[Geometry]) -> list[Geometry]:
    """Valid geometry from a file's. Even ours may touch itself, once it has been rounded."""
    _check_near(shapely.get_coordinates(geometries))
    valid = list(geometries)
    for index in np.flatnonzero(~shapely.is_valid(geometries)):
        _check_mendable(valid[index])
        valid[index] = mended(valid[index])
    return valid


def _check_near(coordinates: np.ndarray) -> None:
    if not (np.abs(coordinates) < _FARTHEST_PX).all():
        raise ValueError("a coordinate is not a number, or is far outside any slide")


def ellipse(x: float, y: float, width: float, height: float, radians: float = 0) -> Polygon:
    disc = shapely.Point(0, 0).buffer(0.5, quad_segs=32)
    return _placed(disc, x, y, width, height, radians)


def rectangle(x: float, y: float, width: float, height: float, radians: float = 0) -> Polygon:
    """A rectangle by its centre."""
    return _placed(shapely.box(-0.5, -0.5, 0.5, 0.5), x, y, width, height, radians)


def _placed(
    unit: Polygon, x: float, y: float, width: float, height: float, radians: float
) -> Polygon:
    _check_near(np.array([x, y, width, height], float))
    cos, sin = math.cos(radians), math.sin(radians)
    matrix = [width * cos, -height * sin, width * sin, height * cos, x, y]
    return affinity.affine_transform(unit, matrix)


def scaled(geometry: Geometry, factor: float) -> Geometry:
    return shapely.transform(geometry, lambda points: points * factor)


def trace(field: np.ndarray, left: float = 0, top: float = 0) -> list[Polygon]:
    """The polygons, with their holes, where `field` (height, width) is over one half.

    A mask gives its outline. Probabilities give an outline finer than their pixels.
    """
    x, y, width, height = cv2.boundingRect((field > 0.5).view(np.uint8))
    box = Box(x, y, x + width, y + height).grown(1).clipped(Box(0, 0, *field.shape[::-1]))
    padded = np.zeros((box.height + 2, box.width + 2))
    padded[1:-1, 1:-1], left, top = field[box.slices], left + box.left, top + box.top
    # contourpy's own factory would take longer than the tracing, to look for values to mask.
    rows, columns = np.indices(padded.shape, np.float64)
    generator = contourpy.SerialContourGenerator(columns, rows, padded, None, **_CONTOURS)  # type: ignore[arg-type]
    polygons = []
    for points, offsets in zip(*generator.filled(0.5, 2), strict=True):
        outline, *holes = np.split(np.asarray(points) + np.array([left, top]) - 0.5, offsets[1:-1])
        if len(outline) >= 3:
            polygons += polygons_in(Polygon(outline, [hole for hole in holes if len(hole) >= 3]))
    return polygons


def filled(area: Geometry) -> Geometry:
    """Without its holes."""
    return shapely.union_all([Polygon(), *(Polygon(part.exterior) for part in polygons_in(area))])


def diameters_px(outlines: Geometry | np.ndarray) -> np.ndarray:
    """The widest circle that fits in each, which a slanted cut does not enlarge."""
    tolerance = np.sqrt(shapely.area(outlines)) / 40
    return 2 * shapely.length(shapely.maximum_inscribed_circle(outlines, tolerance))


def rasterise(geometries: Iterable[Geometry], box: Box, step: float = 1) -> np.ndarray:
    """bool (height, width): the pixels of `box`, each `step` wide, whose centres are covered."""
    mask = np.zeros((box.height, box.width), bool)
    for geometry in geometries:
        if geometry.is_empty:
            continue
        left, top, right, bottom = (edge / step for edge in geometry.bounds)
        near = Box(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))
        near = near.clipped(box)
        if not near.is_empty:
            mask[near.within(box)] |= covered_centres(geometry, near, step)
    return mask


def tissue_outline(slide: Slide) -> Geometry:
    """The slide's tissue, in full-resolution pixels."""
    if slide not in _OUTLINES:
        tissue = slide.tissue
        # The margin keeps the corners square where tissue runs off the picture.
        traced = trace(np.pad(tissue.smoothed(), 1, mode="edge"), -1, -1)
        pieces = scaled(shapely.union_all(traced), tissue.um_per_px / slide.um_per_px)
        _OUTLINES[slide] = solid(pieces & shapely.box(0, 0, slide.width, slide.height))
    return _OUTLINES[slide]
