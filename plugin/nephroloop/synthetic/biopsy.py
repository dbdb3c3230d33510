"""Draw a synthetic biopsy, and save it as a slide with its labels."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.classes import (
    CORTEX,
    GLOMERULUS,
    IFTA,
    LUMEN,
    SCLEROTIC,
    SEGMENTALLY_SCLEROTIC,
    layer_of,
)
from nephroloop.annotations.formats.dsa import to_dsa
from nephroloop.annotations.geometry import polygons_in, rounded, scaled
from nephroloop.annotations.layer import Layer, Shape, sort_into_layers
from nephroloop.saving import prepare_folder, save
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import ArrayPyramid, Slide
from nephroloop.synthetic.anatomy import Anatomy, lay_out, lumen_of
from nephroloop.synthetic.look import Look
from nephroloop.synthetic.painting import paint
from nephroloop.synthetic.scanner import write_slide


@dataclass(frozen=True, eq=False)
class DrawnBiopsy:
    pixels: np.ndarray
    """RGB uint8 (height, width, 3)."""
    um_per_px: float
    layers: list[Layer]
    """Exact labels for every layer."""
    interstitial_nuclei: np.ndarray
    """Centres (count, 2), as x and y in pixels."""

    @cached_property
    def slide(self) -> Slide:
        return Slide("synthetic", ArrayPyramid(self.pixels), Scale(self.um_per_px, "given"))

    def layer(self, name: str) -> Layer:
        return next(layer for layer in self.layers if layer.name == name)

    def save(self, path: Path) -> Path:
        """Write the slide to `path`, a .tif, and its labels beside it as DSA JSON."""
        prepare_folder(path.parent)
        write_slide(path, self.pixels, self.um_per_px)
        save(path.with_suffix(".json"), json.dumps(to_dsa(self.layers)).encode())
        return path


def draw_biopsy(
    seed: int = 0,
    *,
    cores: int = 3,
    length_um: float = 5000,
    scar_share: float = 0.2,
    um_per_px: float = 0.5,
    look: Look | None = None,
) -> DrawnBiopsy:
    """The same seed gives the same tissue at any `um_per_px`."""
    random, look = np.random.default_rng(seed), look or Look()
    anatomy = lay_out(random, cores, length_um, scar_share, look)
    shapes = tuple(
        Shape(polygon, group)
        for group, area in _labels(anatomy)
        for part in polygons_in(area)
        for polygon in rounded(scaled(part, 1 / um_per_px))
    )
    pixels, nuclei = paint(anatomy, look, um_per_px, random)
    structures = [s.geometry for s in shapes if layer_of(s.group) not in (CORTEX, IFTA)]
    _, covered = shapely.STRtree(shapely.points(nuclei)).query(structures, "contains")
    layers = sort_into_layers([Layer("", shapes)])
    return DrawnBiopsy(pixels, um_per_px, layers, np.delete(nuclei, covered, axis=0))


def _labels(anatomy: Anatomy) -> list[tuple[str, Geometry]]:
    labels = [
        ("ifta", anatomy.scar),
        ("cortex", anatomy.tissue - anatomy.medulla),
        ("medulla", anatomy.medulla),
        *((tubule.kind, tubule.outline) for tubule in anatomy.tubules),
        *(("artery", artery) for artery in anatomy.arteries),
        *((LUMEN, lumen_of(artery)) for artery in anatomy.arteries),
    ]
    for glomerulus in anatomy.glomeruli:
        capsule, tuft = glomerulus.capsule, glomerulus.tuft
        if tuft is None:
            labels += [(SCLEROTIC, capsule), ("sclerosis", capsule)]
            continue
        scar, crescent = glomerulus.sclerosis, glomerulus.crescent
        labels += [
            (SEGMENTALLY_SCLEROTIC if scar else GLOMERULUS, capsule),
            ("tuft", tuft - scar),
            ("bowman space", capsule - tuft - crescent),
            ("sclerosis", scar),
            ("crescent", crescent),
        ]
    return labels
