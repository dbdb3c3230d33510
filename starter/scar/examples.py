"""What IFTA and Cortex learn from: real images with the teacher's labels, and synthetic ones."""

import csv
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import shapely
import torch

from nephroloop.annotations.classes import CORTEX, GLOMERULI, GLOMERULUS, IFTA, SCLEROTIC, TUBULES
from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import Shape
from nephroloop.datasets.labelled_slides import LabelledSlide
from nephroloop.models.model import LayerModel
from nephroloop.slides.box import Box
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import any_look
from starter.rasters import Raster
from starter.scar.features import TOKEN_PX, TOKEN_UM, UM_PER_PX, dino_tokens, tubule_probabilities
from starter.scar.students import IFTA_KNOWN, SYNTHETIC, VESSEL, ZONES, Example
from starter.scar.targets import ifta_targets
from starter.scar.teacher import Square, describe, token_probabilities
from starter.sources import LABELS, added_shapes

TILES = "pas-tiles"

_ADVENTITIA = 0.6  # Times an artery's radius. Its collagen is normal.
_CONTEXT_TOKENS = 5
_TUBULE_GAP_UM = 2.25
_NO_ANCHORS = np.zeros((0, 4), np.float32)


@dataclass(frozen=True, eq=False)
class Reading:
    """A real image, with its labels and what the teacher needs of it."""

    image: LabelledSlide
    pixels: np.ndarray
    labels: np.ndarray
    """uint8, for each token: as a raster's `ruled_out`."""
    tubules: np.ndarray
    spared: np.ndarray
    """bool: open glomeruli, and arteries with their adventitia, which are never IFTA."""
    features: np.ndarray
    squares: list[Square]


def read_images(images: Sequence[LabelledSlide], data: Path, tubules: LayerModel) -> list[Reading]:
    """Those of the images that have zones or graded squares. It takes about 5 CPU-minutes."""
    zones, squares = json.loads((LABELS / "zones.json").read_bytes()), _graded_squares()
    named = ((image, image.image.relative_to(data).as_posix()) for image in images)
    return [
        _read(image, zones.get(name, {}), squares[name], added_shapes(name), tubules)
        for image, name in named
        if name in zones or squares[name]
    ]


def real_examples(readings: Sequence[Reading], teacher: torch.nn.Module) -> list[Example]:
    """The PAS tiles are smaller than a patch, so they are joined into one mosaic."""
    examples = [_example(reading, teacher) for reading in readings]
    tiles = [example for example in examples if example.patient == TILES]
    return [e for e in examples if e.patient != TILES] + ([_mosaic(tiles)] if tiles else [])


def synthetic_example(seed: int) -> Example:
    """Of any stain and build, but for every third, which is tidy PAS."""
    random = np.random.default_rng(seed)
    look = any_look(random) if seed % 3 else None
    share = random.uniform(0.05, 0.5)
    cores = 1 + seed % 2  # Only the last of several ends in medulla.
    biopsy = draw_biopsy(
        seed, cores=cores, length_um=2200, scar_share=share, um_per_px=1.25, look=look
    )
    box = biopsy.slide.extent(UM_PER_PX)

    def mask(layer: str, *groups: str, shrink_um: float = 0) -> np.ndarray:
        outlines = [shape.geometry for shape in biopsy.layer(layer).of(*groups)]
        outlines = shapely.buffer(outlines, -shrink_um / biopsy.um_per_px)
        return rasterise(outlines, box, UM_PER_PX / biopsy.um_per_px).astype(np.uint8)

    labels = mask(CORTEX, "cortex") * (ZONES["cortex"] | IFTA_KNOWN)
    labels = np.where(mask(CORTEX, "medulla"), ZONES["medulla"], labels)
    kinds = {s.group for s in biopsy.layer(TUBULES).shapes if "tubul" in s.group}
    tubules = mask(TUBULES, *kinds, shrink_um=_TUBULE_GAP_UM)
    pixels = biopsy.slide.read(box, UM_PER_PX)
    raster = Raster(f"synthetic-{seed}", pixels, labels, UM_PER_PX, _NO_ANCHORS)
    spared = mask(GLOMERULI, GLOMERULUS)
    ifta = 255 * mask(IFTA, "ifta") * (1 - spared)
    return Example(raster, SYNTHETIC, ifta, 255 * tubules, np.full_like(tubules, 255))


def _graded_squares() -> defaultdict[str, list[Square]]:
    squares = defaultdict(list)
    with (LABELS / "ifta-grades.csv").open() as file:
        for row in csv.DictReader(file):
            place = (round(int(row[key]) / TOKEN_UM) for key in ("y_um", "x_um", "side_um"))
            squares[row["image"]].append(Square(*place, grade=int(row["grade"])))  # type: ignore[misc]
    return squares


def _read(
    image: LabelledSlide,
    zones: dict[str, str],
    squares: list[Square],
    added: list[Shape],
    layer: LayerModel,
) -> Reading:
    slide = image.open()
    extent = slide.extent(UM_PER_PX)
    grid = Box(0, 0, extent.width // TOKEN_PX, extent.height // TOKEN_PX)
    labels = np.full((grid.height, grid.width), 0 if zones else IFTA_KNOWN, np.uint8)
    for zone, outline in zones.items():
        inside = rasterise([shapely.from_wkt(outline)], grid, TOKEN_UM / slide.um_per_px)
        labels[inside] = ZONES[zone] | (0 if zone == "neither" else IFTA_KNOWN)
    pixels, wanted = slide.read(grid.scaled(TOKEN_PX), UM_PER_PX), _spread(labels >= IFTA_KNOWN)
    tubules = tubule_probabilities(layer, pixels, wanted)
    features = describe(dino_tokens(pixels, wanted), tubules)
    given = image.layers(slide, (GLOMERULUS, SCLEROTIC)) if image.labels else []
    shapes = [*added, *(shape for own in given for shape in own.shapes)]
    arteries = np.array([shape.geometry for shape in shapes if shape.group == "artery"], object)
    radii = shapely.length(shapely.maximum_inscribed_circle(arteries))
    vessels = shapely.buffer(arteries, _ADVENTITIA * radii)
    labels[
        rasterise(vessels, grid, TOKEN_UM / slide.um_per_px) & wanted[::TOKEN_PX, ::TOKEN_PX]
    ] |= VESSEL
    outlines = [*vessels, *(shape.geometry for shape in shapes if shape.group == GLOMERULUS)]
    spared = rasterise(outlines, grid.scaled(TOKEN_PX), UM_PER_PX / slide.um_per_px)
    return Reading(image, pixels, labels, tubules, spared, features, squares)


def _example(reading: Reading, teacher: torch.nn.Module) -> Example:
    """Cut down to its labels and their context. The rest is made white, which packs small."""
    side = 2 * _CONTEXT_TOKENS + 1
    near = cv2.dilate(reading.labels, np.ones((side, side), np.uint8)) > 0
    left, top, width, height = cv2.boundingRect(near.view(np.uint8))
    box = Box(left, top, left + width, top + height)
    own, is_near = box.scaled(TOKEN_PX).slices, _spread(near[box.slices])
    pixels, tubules = reading.pixels[own].copy(), reading.tubules[own] * is_near
    pixels[~is_near] = 255
    graded = token_probabilities(teacher, reading.features[box.slices])
    ifta, agreement = ifta_targets(graded, tubules, reading.spared[own] | _wide_glass(pixels))
    labels = _spread(reading.labels[box.slices])
    raster = Raster(reading.image.image.stem, pixels, labels, UM_PER_PX, _NO_ANCHORS)
    return Example(raster, reading.image.patient, ifta, tubules, agreement)


def _wide_glass(pixels: np.ndarray) -> np.ndarray:
    """Glass that is wider than a tubule's lumen."""
    is_glass = cv2.inRange(pixels, np.full(3, 205), np.full(3, 255))
    return cv2.morphologyEx(is_glass, cv2.MORPH_OPEN, np.ones((21, 21), np.uint8)) > 0


def _spread(tokens: np.ndarray) -> np.ndarray:
    return tokens.repeat(TOKEN_PX, 0).repeat(TOKEN_PX, 1)


def _mosaic(tiles: Sequence[Example]) -> Example:
    """Tiles of like colour lie side by side. The first ones come again to fill the last row."""
    ordered = sorted(tiles, key=lambda tile: np.divide(*tile.raster.pixels.mean((0, 1))[::2]))
    side = int(np.ceil(len(tiles) ** 0.5))

    def joined(planes: Sequence[np.ndarray]) -> np.ndarray:
        rows = [[planes[(r * side + c) % len(planes)] for c in range(side)] for r in range(side)]
        return np.vstack([np.hstack(row) for row in rows])

    raster = replace(
        tiles[0].raster,
        name=TILES,
        pixels=joined([tile.raster.pixels for tile in ordered]),
        ruled_out=joined([tile.raster.ruled_out for tile in ordered]),
    )
    planes = zip(*((t.ifta, t.tubules, t.agreement) for t in ordered), strict=True)
    return Example(raster, TILES, *map(joined, planes))
