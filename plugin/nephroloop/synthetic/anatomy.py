"""Lay out a needle biopsy. Every length here is in micrometres."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon, affinity

from nephroloop.annotations.geometry import polygons_in

_CORE_WIDTH = 850
_CORE_PITCH = 1350
_BORDER = 450
_GLOMERULI_PER_MM2 = 2.6


@dataclass(frozen=True)
class Glomerulus:
    capsule: Polygon
    tuft: Polygon | None
    """None when it is globally sclerotic."""


@dataclass(frozen=True)
class Tubule:
    outline: Polygon
    kind: str


@dataclass(frozen=True)
class Anatomy:
    width_um: float
    height_um: float
    tissue: Geometry
    medulla: Geometry
    scar: Geometry
    glomeruli: tuple[Glomerulus, ...]
    arteries: tuple[Polygon, ...]
    tubules: tuple[Tubule, ...]


def lay_out(random: np.random.Generator, cores: int, length_um: float, scar: float) -> Anatomy:
    """`scar` is about the cortex's scarred share. The last of several cores ends in medulla."""
    width, height = length_um + 2 * _BORDER, cores * _CORE_PITCH + _BORDER
    strips = [
        _core(random, length_um, (row + 0.5) * _CORE_PITCH + _BORDER / 2) for row in range(cores)
    ]
    tissue = shapely.union_all(strips)
    medulla = strips[-1] & shapely.box(0.72 * width, 0, width, height) if cores > 1 else Polygon()
    cortex = tissue - medulla
    scars = Polygon()
    while scars.area < scar * cortex.area:
        x, y = _points_in(random, cortex, 1)[0]
        patch = _blob(random, x, y, random.uniform(200, 420), 0.16)
        scars |= patch & cortex

    glomeruli: list[Glomerulus] = []
    arteries: list[Polygon] = []
    wanted = max(1, round(cortex.area / 1e6 * _GLOMERULI_PER_MM2))
    free = cortex.buffer(-15)
    for x, y in _points_in(random, cortex, 30 * wanted):
        if len(glomeruli) < wanted:
            sclerotic = random.random() < (0.75 if shapely.contains_xy(scars, x, y) else 0.04)
            glomerulus = _glomerulus(random, x, y, sclerotic)
            if free.contains(glomerulus.capsule):
                glomeruli.append(glomerulus)
                free -= glomerulus.capsule.buffer(40)
        elif len(arteries) < cores:
            artery = _blob(random, x, y, random.uniform(55, 90), 0.06)
            if free.contains(artery):
                arteries.append(artery)
                free -= artery.buffer(40)

    solid = shapely.union_all([*(g.capsule for g in glomeruli), *arteries])
    room = tissue - solid.buffer(3)
    tubules = (
        *_pack(random, (room & cortex) - scars, 58, 1.35, 2.5, "proximal tubule", "distal tubule"),
        *_pack(random, room & scars, 52, 1.1, 9, "atrophic tubule"),
        *_pack(random, room & medulla, 40, 4, 5, "distal tubule"),
    )
    return Anatomy(
        width, height, tissue, medulla, scars - solid, (*glomeruli,), (*arteries,), tubules
    )


def _core(random: np.random.Generator, length: float, y: float) -> Polygon:
    slack = 0.06 * length
    ends = _BORDER + random.uniform(0, slack), _BORDER + length - random.uniform(0, slack)
    x = np.linspace(*ends, 40)
    wave = 110 * np.sin(x / random.uniform(700, 1300) + random.uniform(0, 2 * math.pi))
    strip = LineString(np.column_stack([x, y + wave])).buffer(_CORE_WIDTH / 2, cap_style="flat")
    edge = shapely.get_coordinates(strip.buffer(-150).buffer(150).segmentize(45))
    return max(polygons_in(Polygon(edge + random.normal(0, 5, edge.shape))), key=shapely.area)


def _blob(random: np.random.Generator, x: float, y: float, radius: float, wobble: float) -> Polygon:
    angles = np.linspace(0, 2 * math.pi, 48, endpoint=False)
    waves = sum(
        random.uniform(0.3, 1) * 2 / turns * np.sin(turns * angles + random.uniform(0, 2 * math.pi))
        for turns in (2, 3, 5)
    )
    radii = radius * (1 + wobble * waves)
    return Polygon(np.column_stack([x + radii * np.cos(angles), y + radii * np.sin(angles)]))


def _glomerulus(random: np.random.Generator, x: float, y: float, sclerotic: bool) -> Glomerulus:
    radius = random.uniform(48, 72) if sclerotic else random.uniform(70, 112)
    capsule = _blob(random, x, y, radius, 0.07)
    if sclerotic:
        return Glomerulus(capsule, None)
    shift = random.normal(0, 3, 2)
    lobed = affinity.translate(capsule.buffer(-random.uniform(5, 13)), *shift)
    tuft = lobed & _blob(random, x, y, radius * 0.95, 0.08) & capsule.buffer(-2)
    return Glomerulus(capsule, max(polygons_in(tuft), key=shapely.area))


def _pack(
    random: np.random.Generator,
    room: Geometry,
    pitch: float,
    stretch: float,
    gap: float,
    *kinds: str,
) -> list[Tubule]:
    """Fill a space with tubules: rounded Voronoi cells. A second kind is one in five."""
    if room.is_empty:
        return []
    left, top, right, bottom = room.buffer(2 * pitch).bounds
    x, y = np.meshgrid(
        np.arange(left / stretch, right / stretch, pitch), np.arange(top, bottom, pitch)
    )
    x[::2] += pitch / 2
    seeds = np.column_stack([x.ravel(), y.ravel()]) + random.normal(0, pitch / 4, (x.size, 2))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds)))
    cells = shapely.transform(cells, lambda points: points * [stretch, 1])
    shapely.prepare(room)
    cells = cells[shapely.intersects(room, cells)]
    at_edge = ~shapely.contains(room, cells)
    cells[at_edge] = shapely.intersection(cells[at_edge], room)
    rounding = pitch / 4.5 if gap < 5 else 7
    outlines = shapely.buffer(shapely.buffer(cells, -gap - rounding), rounding, quad_segs=4)
    return [
        Tubule(outline, kinds[-1] if random.random() < 0.2 else kinds[0])
        for outline in shapely.get_parts(outlines)
        if outline.area > 150
    ]


def scatter(random: np.random.Generator, area: Geometry, um2_each: float) -> np.ndarray:
    """Random points (count, 2) in an area."""
    return _points_in(random, area, round(area.area / um2_each))


def _points_in(random: np.random.Generator, area: Geometry, count: int) -> np.ndarray:
    shapely.prepare(area)
    points = np.empty((0, 2))
    while len(points) < count:
        tries = random.uniform(area.bounds[:2], area.bounds[2:], (2 * count + 8, 2))
        points = np.vstack([points, tries[shapely.contains_xy(area, tries)]])
    return points[:count]
