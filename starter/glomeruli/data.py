"""Turn the public images, their labels and some synthetic biopsies into rasters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from nephroloop.annotations import classes
from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import Shape
from nephroloop.datasets.labelled_slides import LabelledSlide
from nephroloop.slides.slide import Slide
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import Look, any_look
from starter.glomeruli.labels import BACKGROUND, GLOMERULUS, LOOK_ALIKE, SCLEROTIC, UNKNOWN, only
from starter.rasters import Raster, balance
from starter.sources import added_shapes

CLASSES = classes.GLOMERULUS, classes.SCLEROTIC
SYNTHETIC = "synthetic"

_FINEST_UM_PER_PX = 2.0
_KINDS = {
    classes.GLOMERULUS: GLOMERULUS,
    classes.SEGMENTALLY_SCLEROTIC: GLOMERULUS,
    classes.SCLEROTIC: SCLEROTIC,
} | dict.fromkeys(("artery", "cast", "atrophic tubule", "other"), LOOK_ALIKE)
_OBJECTS = [group for group, kind in _KINDS.items() if kind != LOOK_ALIKE]
_SHARES = {BACKGROUND: 0.27, GLOMERULUS: 0.38, SCLEROTIC: 0.14, LOOK_ALIKE: 0.21}
_OTHER_WEIGHT = 0.25  # Of a look-alike with no name, such as fat, beside that of an artery or cast.
_CELL_PX = 64
_CONTEXT_CELLS = 3
_FAR_SHARE = 0.2  # Of the tissue that lies far from every label. The rest is left out, for size.
_SYNTHETIC_BIOPSIES = 40


def make_rasters(images: Sequence[LabelledSlide], data: Path) -> list[Raster]:
    rasters, patients = [], []
    for image in images:
        slide, name = image.open(), str(image.image.relative_to(data))
        layers = image.layers(slide, CLASSES) if image.labels else []
        shapes = [shape for layer in layers for shape in layer.shapes]
        rasters.append(_raster(name, slide, shapes, added_shapes(name)))
        patients.append(image.patient)
    rasters += _synthetic()
    patients += [SYNTHETIC] * _SYNTHETIC_BIOPSIES
    balance(list(zip(patients, rasters, strict=True)), _SHARES)
    return rasters


def _synthetic() -> Iterator[Raster]:
    """Of any stain and build, and diseased, but for some in the tidy PAS of the demo."""
    for seed in range(2000, 2000 + _SYNTHETIC_BIOPSIES):
        random = np.random.default_rng(seed)
        look = replace(
            any_look(random),
            lesion_share=0.3,
            cast_share=random.uniform(0, 0.15),
            capillary_wall_um=random.uniform(1, 4),
        )
        tidy = Look(lesion_share=0.2 * (seed % 2))
        biopsy = draw_biopsy(
            seed, cores=1, length_um=2400, um_per_px=1, look=look if seed % 3 else tidy
        )
        shapes = [shape for layer in biopsy.layers for shape in layer.shapes]
        shapes = [shape for shape in shapes if shape.group != "atrophic tubule"]
        yield _raster(f"{SYNTHETIC}/{seed}", biopsy.slide, shapes, [])


def _raster(name: str, slide: Slide, given: Sequence[Shape], added: Sequence[Shape]) -> Raster:
    """All that no shape covers is background. Added shapes overrule those of the data set."""
    um_per_px = max(slide.um_per_px, _FINEST_UM_PER_PX)
    extent, step = slide.extent(um_per_px), um_per_px / slide.um_per_px
    pixels = slide.read(extent, um_per_px)
    ruled_out = np.full(pixels.shape[:2], only(BACKGROUND), np.uint8)
    values = {classes.IGNORE: UNKNOWN, "artery": only(BACKGROUND)}
    values |= {group: only(_KINDS[group]) for group in _OBJECTS}
    for shapes in (given, added):
        for group, value in values.items():
            if outlines := [shape.geometry for shape in shapes if shape.group == group]:
                ruled_out[rasterise(outlines, extent, step)] = value
    anchors = [
        (x / step, y / step, _OTHER_WEIGHT if shape.group == "other" else 1, _KINDS[shape.group])
        for shape in (*given, *added)
        if shape.group in _KINDS
        for x, y in shape.geometry.centroid.coords
    ]
    labelled = np.array(anchors).reshape(-1, 4)
    return Raster(name, pixels, ruled_out, um_per_px, _keep_useful(pixels, ruled_out, labelled))


def _keep_useful(pixels: np.ndarray, ruled_out: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Blank most of a large section's tissue that is far from a label, and return all anchors."""
    height, width = ruled_out.shape
    grid = -(-width // _CELL_PX), -(-height // _CELL_PX)
    colours = cv2.resize(pixels[::4, ::4], grid, interpolation=cv2.INTER_AREA).astype(int)
    is_kept = np.ones(grid[::-1], bool)
    if min(grid) > 40:
        seeds = np.random.default_rng(0).random(grid[::-1]) < _FAR_SHARE / 49
        seeds[*(labelled[:, 1::-1] // _CELL_PX).astype(int).T] = True
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _CONTEXT_CELLS - 1,) * 2)
        is_kept = cv2.dilate(seeds.view(np.uint8), disc) > 0
        is_blank = ~is_kept.repeat(_CELL_PX, 0).repeat(_CELL_PX, 1)[:height, :width]
        pixels[is_blank], ruled_out[is_blank] = 240, only(BACKGROUND)
    rows, columns = np.nonzero(is_kept & (np.ptp(colours, axis=2) > 12))
    centres = (np.column_stack([columns, rows]) + 0.5) * [width / grid[0], height / grid[1]]
    background = np.column_stack([centres, np.tile([1, BACKGROUND], (len(centres), 1))])
    return np.vstack([labelled, background])
