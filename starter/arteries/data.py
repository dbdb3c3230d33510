"""Cut the tissue around each labelled vessel and look-alike, and some other tissue, as rasters."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from shapely import Polygon

from nephroloop.annotations import classes
from nephroloop.annotations.geometry import polygons_in, rasterise, scaled, tissue_outline
from nephroloop.datasets.labelled_slides import LabelledSlide
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import Look, any_look
from starter.glomeruli.labels import only
from starter.rasters import Raster, balance
from starter.sources import LABELS

BACKGROUND, ARTERY, ARTERIOLE, LOOK_ALIKE = range(4)
"""The kinds of anchor. The first three are also the Arteries network's outputs."""
UM_PER_PX = 2.0

_SHARES = {BACKGROUND: 0.2, ARTERY: 0.27, ARTERIOLE: 0.2, LOOK_ALIKE: 0.33}
_ARTERY_UM, _ARTERY_WALL_UM, _THIN_WALLED_ARTERY_UM = 70, 10, 100
_BORDERLINE = 0.12
_CONTEXT_UM = 220
_ANCHOR_SPACING_UM = 300
_DEEP_LUMEN_UM = 60
_BACKGROUND_SITES = 4  # For each root of a mm² of tissue.
_SYNTHETIC_BIOPSIES = 16

Outlines = dict[str, list[Polygon]]
"""In micrometres. See `read_labels` for the keys."""


@dataclass(frozen=True, eq=False)
class Site:
    vessels: Raster
    lumens: Raster
    """The same pixels. Bit 1 rules out lumen, and only vessels and their rims are known."""


def read_labels(image: LabelledSlide, slide: Slide, data: Path) -> Outlines:
    """`artery` has vessels of every size, and `lumen` their lumens, but for those `unparted`.

    `other` has look-alikes that are no vessel, and `ignore` what may be one.
    """
    labels = json.loads((LABELS / "arteries.json").read_bytes())
    return {
        group: [
            polygon
            for part in shapely.get_parts(shapely.from_wkt(text))
            for polygon in polygons_in(scaled(part.buffer(0), slide.um_per_px))
        ]
        for group, text in labels.get(str(image.image.relative_to(data)), {}).items()
    }


def make_sites(images: Sequence[LabelledSlide], data: Path) -> list[Site]:
    sites: list[tuple[str, Site]] = []
    random = np.random.default_rng(0)
    for image in images:
        slide = image.open()
        sites += [(image.patient, s) for s in _cut(slide, read_labels(image, slide, data), random)]
    for seed in range(2000, 2000 + _SYNTHETIC_BIOPSIES):
        look = any_look(random) if seed % 3 else Look()
        look = replace(look, lesion_share=0.2, cast_share=random.uniform(0, 0.1))
        biopsy = draw_biopsy(seed, cores=1, length_um=1200, um_per_px=1, look=look)
        shapes = [shape for layer in biopsy.layers for shape in layer.shapes]
        groups = {"artery": classes.ARTERY, "lumen": classes.LUMEN}
        outlines = {k: [s.geometry for s in shapes if s.group == g] for k, g in groups.items()}
        outlines["other"] = [shape.geometry for shape in biopsy.layer("Glomeruli").shapes]
        sites += [("synthetic", site) for site in _cut(biopsy.slide, outlines, random)]
    balance([(patient, site.vessels) for patient, site in sites], _SHARES)
    return [site for _, site in sites]


def kind_of(vessel: Polygon, lumens: Sequence[Polygon], zoom: float = 1) -> int:
    """An artery is 70 µm wide with a wall of two layers of muscle, or else 100 µm wide."""
    width = 2 * shapely.maximum_inscribed_circle(vessel).length * zoom
    lumen = shapely.union_all([own for own in lumens if vessel.contains(own.centroid)])
    wall = 2 * (vessel.area - lumen.area) / (vessel.length + lumen.length) * zoom
    least = _ARTERY_UM if wall >= _ARTERY_WALL_UM else _THIN_WALLED_ARTERY_UM
    return ARTERY if width >= least else ARTERIOLE


def _cut(slide: Slide, outlines: Outlines, random: np.random.Generator) -> Iterator[Site]:
    """Places that lie close together share a site."""
    lumens, tissue = outlines.get("lumen", []), scaled(tissue_outline(slide), slide.um_per_px)
    places = [(vessel, kind_of(vessel, lumens)) for vessel in outlines.get("artery", [])]
    places += [(other, LOOK_ALIKE) for other in outlines.get("other", [])]
    if count := int(_BACKGROUND_SITES * tissue.area**0.5 / 1000 + random.random()):
        points = shapely.points(random.uniform(*np.reshape(tissue.bounds, (2, 2)), (9 * count, 2)))
        places += [(p.buffer(40), BACKGROUND) for p in points[tissue.intersects(points)][:count]]
    while places:
        reach = places[0][0].envelope.buffer(100)
        own = [place for place in places if reach.contains(place[0])]
        places = [place for place in places if place not in own]
        near = shapely.union_all([outline for outline, _ in own]).buffer(_CONTEXT_UM)
        box = Box(*(round(edge / UM_PER_PX) for edge in near.bounds))
        yield _site(slide, box.clipped(slide.extent(UM_PER_PX)), own, outlines)


def _site(
    slide: Slide, box: Box, places: Sequence[tuple[Polygon, int]], outlines: Outlines
) -> Site:
    def covered(polygons: Sequence[Polygon], margin_um: float = 0) -> np.ndarray:
        return rasterise([p.buffer(margin_um, 2) for p in within(polygons)], box, UM_PER_PX)

    within = _touching(scaled(shapely.box(*box), UM_PER_PX))
    vessels, lumens = (within(outlines.get(group, [])) for group in ("artery", "lumen"))
    kinds = np.full((box.height, box.width), only(BACKGROUND), np.uint8)
    kinds[covered(outlines.get("ignore", [])) | covered(vessels, UM_PER_PX)] = 0
    for vessel in vessels:  # One near the limit of size may be either kind.
        small, large = (kind_of(vessel, lumens, 1 + sign * _BORDERLINE) for sign in (-1, 1))
        kinds[covered([vessel])] = only(small) & only(large)
    kinds[covered(lumens, -_DEEP_LUMEN_UM)] = 0  # It looks like glass. Segment fills it in.
    parts = np.where(covered(vessels, 6), 0b10, 0).astype(np.uint8)
    parts[covered(lumens)] = 0b01
    parts[covered(outlines.get("unparted", []))] = 0
    anchors = np.array([row for outline, kind in places for row in _anchors(outline, kind)])
    anchors[:, :2] = anchors[:, :2] / UM_PER_PX - box[:2]
    raster = Raster(slide.name, slide.read(box, UM_PER_PX), kinds, UM_PER_PX, anchors)
    return Site(raster, replace(raster, ruled_out=parts))


def _touching(area: Polygon) -> Callable[[Sequence[Polygon]], list[Polygon]]:
    return lambda polygons: [polygon for polygon in polygons if area.intersects(polygon)]


def _anchors(outline: Polygon, kind: int) -> list[tuple[float, float, float, int]]:
    """The centre of a small outline, or places along a large one."""
    count = int(outline.length / _ANCHOR_SPACING_UM)
    along = outline.exterior.interpolate(np.linspace(0, 1, count, endpoint=False), normalized=True)
    points = shapely.get_coordinates(along if count > 2 else outline.centroid)
    return [(x, y, len(points) ** -0.6, kind) for x, y in points]
