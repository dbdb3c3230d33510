"""Turn the labelled crops and some synthetic biopsies into rasters."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import shapely
from shapely import affinity

from nephroloop.annotations.classes import TUBULES, is_a
from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import Shape
from nephroloop.datasets.labelled_slides import LabelledSlide
from nephroloop.slides.box import Box
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import any_look
from starter.arteries.data import read_labels
from starter.rasters import Raster
from starter.sources import LABELS
from starter.tubules.casts import with_casts
from starter.tubules.labels import BETWEEN, RULED_OUT, TUBULE, UNKNOWN

GAP_UM = 2.25
"""Each tubule is learned shrunk by this, so that neighbours part."""

_UM_PER_PX = 1.25
_RIM_UM = 2
_MIRRORED_PX = 72
_ANCHOR_PITCH_PX, _ANCHOR_MARGIN_PX = 32, 64
_SYNTHETIC_BIOPSIES = 24
_SORTED, _GRADED, _DRAWN, _PAINTED, _SYNTHETIC = "sorted", "graded", "drawn", "painted", "synthetic"
_VESSEL = "vessel"
_SHARES = {
    _SORTED: 0.54,
    _GRADED: 0.07,
    _DRAWN: 0.07,
    _PAINTED: 0.08,
    _SYNTHETIC: 0.12,
    _VESSEL: 0.12,
}
_VESSEL_CROP_PX, _COARSEST_VESSEL_UM_PER_PX = 176, 2.1


@dataclass(frozen=True, eq=False)
class Crop:
    source: str
    """How it was labelled (docs/explanation/starter-model.md). It sets its share of the patches."""
    patient: str
    pixels: np.ndarray
    shapes: Sequence[Shape]
    """In µm from its corner."""
    is_complete: bool = True
    """Whether all that no shape covers is background. Otherwise only each tubule's rim is."""


def make_rasters(images: Sequence[LabelledSlide], data: Path) -> list[Raster]:
    crops, random = list(_real(images, data)), np.random.default_rng(0)
    for crop in [crop for crop in crops if crop.source == _SORTED]:
        pixels, shapes = with_casts(crop.pixels, crop.shapes, _UM_PER_PX, random)
        crops.append(replace(crop, source=_PAINTED, pixels=pixels, shapes=shapes))
    crops += (*_vessels(images, data), *_synthetic())
    rasters = [to_raster(crop) for crop in crops]
    # Each source gets its share of the patches, and within it a patient the root of its area.
    counts: Counter[tuple[str, str]] = Counter()
    for crop, raster in zip(crops, rasters, strict=True):
        counts[crop.source, crop.patient] += len(raster.anchors)
    roots = {s: sum(n**0.5 for (source, _), n in counts.items() if source == s) for s in _SHARES}
    for crop, raster in zip(crops, rasters, strict=True):
        own = counts[crop.source, crop.patient] ** 0.5
        raster.anchors[:, 2] = _SHARES[crop.source] / roots[crop.source] / own
    return rasters


def _real(images: Sequence[LabelledSlide], data: Path) -> Iterator[Crop]:
    """The file has each image's crops: a source, a box, and the WKT of each label."""
    labels = json.loads((LABELS / "tubules.json").read_bytes())
    for image in images:
        if not (crops := labels.get(str(image.image.relative_to(data)))):
            continue
        slide = image.open()
        # The tiles come from a few donors, who are not named. Each eighth counts as a patient.
        patient = image.patient + str(int(image.image.stem[0], 16) // 2 if _is_tile(image) else "")
        for crop in crops:
            box = Box(*(round(edge / _UM_PER_PX) for edge in crop["box_um"]))
            shapes = [
                Shape(polygon.buffer(0), label)
                for label, text in crop["outlines"].items()
                for polygon in shapely.get_parts(shapely.from_wkt(text))
            ]
            source = crop["source"]
            yield Crop(source, patient, slide.read(box, _UM_PER_PX), shapes, source == _SORTED)


def _vessels(images: Sequence[LabelledSlide], data: Path) -> Iterator[Crop]:
    """Arteries and arterioles, which look most like tubules. All around them is unknown."""
    for image in images:
        if (slide := image.open()).um_per_px > _COARSEST_VESSEL_UM_PER_PX:
            continue
        for vessel in read_labels(image, slide, data).get("artery", []):
            is_small = vessel.length < 2 * _VESSEL_CROP_PX * _UM_PER_PX
            centre = vessel.centroid.coords[0] if is_small else vessel.exterior.coords[0]
            left, top = (round(own / _UM_PER_PX) - _VESSEL_CROP_PX // 2 for own in centre)
            box = Box(left, top, left + _VESSEL_CROP_PX, top + _VESSEL_CROP_PX)
            shape = Shape(
                affinity.translate(vessel, -left * _UM_PER_PX, -top * _UM_PER_PX), BETWEEN
            )
            yield Crop(_VESSEL, image.patient, slide.read(box, _UM_PER_PX), [shape], False)


def _is_tile(image: LabelledSlide) -> bool:
    return image.image.parent.name == "pas-tiles"


def _synthetic() -> Iterator[Crop]:
    """Of any stain and build, but for a few in the tidy PAS of the demo."""
    for seed in range(2000, 2000 + _SYNTHETIC_BIOPSIES):
        look = any_look(np.random.default_rng(seed)) if seed % 6 else None
        biopsy = draw_biopsy(
            seed, cores=1, length_um=1000, scar_share=0.15, um_per_px=_UM_PER_PX, look=look
        )
        shapes = [
            Shape(shapely.transform(shape.geometry, lambda p: p * _UM_PER_PX), shape.group)
            for shape in biopsy.layer(TUBULES).shapes
            if is_a(shape.group, TUBULE)
        ]
        yield Crop(_SYNTHETIC, "", biopsy.pixels, shapes)


def to_raster(crop: Crop) -> Raster:
    height, width = crop.pixels.shape[:2]
    ruled_out = np.full((height, width), RULED_OUT[BETWEEN] * crop.is_complete, np.uint8)

    def fill(outlines: Sequence[shapely.Geometry], label: str) -> None:
        if outlines := [outline for outline in outlines if outline.area]:
            ruled_out[rasterise(outlines, Box(0, 0, width, height), _UM_PER_PX)] = RULED_OUT[label]

    for label in (BETWEEN, UNKNOWN):
        fill([shape.geometry for shape in crop.shapes if shape.group == label], label)
    tubules = [shape for shape in crop.shapes if shape.group not in (BETWEEN, UNKNOWN)]
    fill([shape.geometry.buffer(_RIM_UM, quad_segs=2) for shape in tubules], BETWEEN)
    # A tubule that the crop cuts goes on beyond it, so it does not shrink from that edge.
    inner = shapely.box(2, 2, width * _UM_PER_PX - 2, height * _UM_PER_PX - 2)
    for label in {shape.group for shape in tubules}:
        outlines = np.array([shape.geometry for shape in tubules if shape.group == label])
        walls = shapely.buffer(shapely.boundary(outlines) & inner, GAP_UM, quad_segs=2)
        fill(list(shapely.difference(outlines, walls)), label)
    anchors, pixels = _anchors(crop, ruled_out), crop.pixels
    if crop.source != _SYNTHETIC:
        # Crops are hardly larger than patches. Two edges stay, as a picture has edges too.
        mirrored = (_MIRRORED_PX, 0), (_MIRRORED_PX, 0)
        pixels, ruled_out = (
            np.pad(pixels, (*mirrored, (0, 0)), "reflect"),
            np.pad(ruled_out, mirrored, "reflect"),
        )
        anchors[:, :2] += 0.75 * _MIRRORED_PX
    return Raster(crop.patient, pixels, ruled_out, _UM_PER_PX, anchors)


def _anchors(crop: Crop, ruled_out: np.ndarray) -> np.ndarray:
    """A grid, away from the edges, over what is labelled and is not bare glass."""
    is_useful = (ruled_out != 0) & (np.ptp(crop.pixels, axis=2) > 12)
    shares = cv2.blur(is_useful.astype(np.float32), (64, 64))
    columns, rows = (
        np.linspace(margin, side - margin, 1 + (side - 2 * margin) // _ANCHOR_PITCH_PX, dtype=int)
        for side in ruled_out.shape[::-1]
        for margin in [min(_ANCHOR_MARGIN_PX, side // 2)]
    )
    x, y = (plane.ravel() for plane in np.meshgrid(columns, rows))
    anchors = np.column_stack([x, y, np.ones(len(x)), np.zeros(len(x))]).astype(np.float32)
    return anchors[shares[y, x] >= min(0.15, shares[y, x].max())]
