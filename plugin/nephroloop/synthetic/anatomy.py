"""Lay out a needle biopsy. Every length here is in micrometres."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon, affinity

from nephroloop.annotations.geometry import polygons_in
from nephroloop.synthetic.look import Look

_CORE_WIDTH = 850
_CORE_PITCH = 1350
_BORDER = 450


@dataclass(frozen=True)
class Glomerulus:
    capsule: Polygon
    tuft: Polygon | None
    """None when it is globally sclerotic."""
    crescent: Geometry = Polygon()
    sclerosis: Geometry = Polygon()
    """A segment of the tuft."""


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


def lay_out(
    random: np.random.Generator, cores: int, length_um: float, scar: float, look: Look
) -> Anatomy:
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
    wanted = max(1, round(cortex.area / 1e6 * look.glomeruli_per_mm2))
    free = cortex.buffer(-15)
    for x, y in _points_in(random, cortex, 30 * wanted):
        if len(glomeruli) < wanted:
            sclerotic = random.random() < (0.75 if shapely.contains_xy(scars, x, y) else 0.04)
            glomerulus = _glomerulus(random, x, y, sclerotic, look)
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
    scarred = replace(look, tubule_um=52, stretch=1.1, gap_um=9)
    straight = replace(look, tubule_um=40, stretch=4, gap_um=5)
    tubules = [
        *_pack(random, (room & cortex) - scars, look, "proximal tubule", "distal tubule"),
        *_pack(random, room & scars, scarred, "atrophic tubule"),
        *_pack(random, room & medulla, straight, "distal tubule"),
    ]
    if look.lesion_share:
        glomeruli = [_injured(random, glomerulus, look) for glomerulus in glomeruli]
        tubules = [_inflamed(random, tubule, look) for tubule in tubules]
    return Anatomy(
        width, height, tissue, medulla, scars - solid, (*glomeruli,), (*arteries,), (*tubules,)
    )


def _injured(random: np.random.Generator, glomerulus: Glomerulus, look: Look) -> Glomerulus:
    capsule, tuft = glomerulus.capsule, glomerulus.tuft
    if tuft is None or random.random() > 2 * look.lesion_share:
        return glomerulus
    angle, radius = random.uniform(0, 2 * math.pi), math.sqrt(capsule.area / math.pi)
    aside = affinity.translate(capsule, *(radius * np.array([math.cos(angle), math.sin(angle)])))
    if random.random() < 0.5:
        return replace(glomerulus, sclerosis=(tuft & aside).buffer(-12).buffer(12) & tuft)
    spared = affinity.translate(
        capsule, 0.5 * radius * math.cos(angle), 0.5 * radius * math.sin(angle)
    )
    crescent = (capsule - spared).buffer(-4).buffer(4) & capsule
    return Glomerulus(capsule, max(polygons_in(tuft - crescent), key=shapely.area), crescent)


def _inflamed(random: np.random.Generator, tubule: Tubule, look: Look) -> Tubule:
    if tubule.kind != "proximal tubule" or random.random() > look.lesion_share:
        return tubule
    return replace(tubule, kind="tubulitis" if random.random() < 0.5 else "degenerated tubule")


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


def _glomerulus(
    random: np.random.Generator, x: float, y: float, sclerotic: bool, look: Look
) -> Glomerulus:
    radius = random.uniform(48, 72) if sclerotic else random.uniform(70, 112)
    capsule = _blob(random, x, y, radius, 0.07)
    if sclerotic:
        return Glomerulus(capsule, None)
    shift = random.normal(0, 3, 2) * look.space
    lobed = affinity.translate(capsule.buffer(-random.uniform(5, 13) * look.space), *shift)
    tuft = (
        lobed & _blob(random, x, y, radius * (1.1 - 0.15 * look.space), 0.08) & capsule.buffer(-2)
    )
    return Glomerulus(capsule, max(polygons_in(tuft), key=shapely.area))


def _pack(random: np.random.Generator, room: Geometry, look: Look, *kinds: str) -> list[Tubule]:
    """Fill a space with tubules: rounded Voronoi cells. A second kind is one in five."""
    if room.is_empty:
        return []
    pitch, stretch, gap = look.tubule_um, look.stretch, look.gap_um
    left, top, right, bottom = room.buffer(2 * pitch).bounds
    x, y = np.meshgrid(
        np.arange(left / stretch, right / stretch, pitch), np.arange(top, bottom, pitch)
    )
    x[::2] += pitch / 2
    seeds = np.column_stack([x.ravel(), y.ravel()]) + random.normal(0, pitch / 4, (x.size, 2))
    if look.untidiness:
        extra = seeds[random.random(len(seeds)) < 0.3]
        seeds = np.vstack([seeds, extra + random.normal(0, pitch / 2, extra.shape)])
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds)))
    cells = shapely.transform(cells, lambda points: points * [stretch, 1])
    shapely.prepare(room)
    cells = cells[shapely.intersects(room, cells)]
    if look.untidiness:
        cells = _wound(random, cells, look)
    at_edge = ~shapely.contains(room, cells)
    cells[at_edge] = shapely.intersection(cells[at_edge], room)
    rounding = pitch / (4.5 + 1.5 * look.untidiness) if gap < 5 else 7
    outlines = shapely.buffer(shapely.buffer(cells, -gap - rounding), rounding, quad_segs=4)
    return [
        Tubule(outline, kinds[-1] if random.random() < 0.2 else kinds[0])
        for outline in shapely.get_parts(outlines)
        if outline.area > 150
    ]


def _wound(random: np.random.Generator, cells: np.ndarray, look: Look) -> np.ndarray:
    """Join some neighbours, as where a tubule is cut along a bend, and bend them all."""
    first, second = shapely.STRtree(cells).query(cells, "touches")
    is_free, joined = np.ones(len(cells), bool), []
    for pair in random.permutation(len(first))[: round(0.3 * look.untidiness * len(cells))]:
        members = [first[pair], second[pair]]
        members += [n for n in random.permutation(second[first == members[1]])[:1] if pair % 2]
        if is_free[members].all():
            is_free[members] = False
            joined.append(shapely.union_all(cells[members]))
    waves, phases = random.normal(0, 1 / 45, (2, 6)), random.uniform(0, 2 * math.pi, 6)
    sizes = random.normal(0, 4 * look.untidiness, (6, 2))
    fine = shapely.segmentize([*cells[is_free], *joined], 8)
    return shapely.buffer(
        shapely.transform(fine, lambda p: p + np.sin(p @ waves + phases) @ sizes), 0
    )


def lumen_of(artery: Polygon) -> Geometry:
    return artery.buffer(-0.6 * (artery.length / 6.3) - 2.5)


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
