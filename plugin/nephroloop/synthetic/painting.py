"""Stain a laid-out biopsy with PAS. Every length here is in micrometres."""

import cv2
import numpy as np
import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.vocabulary import Colour
from nephroloop.synthetic.anatomy import Anatomy, Glomerulus, Tubule, scatter

GLASS = (243, 241, 244)
_LUMEN = (240, 232, 241)
_INTERSTITIUM = (219, 170, 208)
_FIBROSIS = (212, 150, 196)
_MEMBRANE = (172, 58, 142)
_MESANGIUM = (178, 78, 154)
_BRUSH_BORDER = (197, 108, 174)
_HYALINE = (204, 104, 170)
_NUCLEUS = (84, 54, 132)
_CYTOPLASM = {
    "proximal tubule": (212, 156, 203),
    "distal tubule": (218, 186, 220),
    "atrophic tubule": (208, 168, 210),
}
_SUBPIXEL_BITS = 4


class _Painter:
    def __init__(self, anatomy: Anatomy, um_per_px: float, random: np.random.Generator) -> None:
        shape = round(anatomy.height_um / um_per_px), round(anatomy.width_um / um_per_px), 3
        self.pixels = np.empty(shape, np.uint8)
        cv2.rectangle(self.pixels, (0, 0), (shape[1], shape[0]), GLASS, cv2.FILLED)
        self.um_per_px, self.random = um_per_px, random

    def fill(self, area: Geometry, colour: Colour, variation: float = 0) -> None:
        shade = self._vary(colour, variation)
        for polygon in polygons_in(area):
            rings = [self._fixed(shapely.get_coordinates(r)) for r in shapely.get_rings(polygon)]
            cv2.fillPoly(self.pixels, rings, shade, cv2.LINE_AA, _SUBPIXEL_BITS)

    def dots(
        self, centres: np.ndarray, radius: float, colour: Colour, stretch: float = 1.2
    ) -> None:
        count = len(centres)
        radii = self.random.uniform(0.75, 1.25, (count, 1)) * [radius * stretch, radius / stretch]
        axes = (radii / self.um_per_px * 2**_SUBPIXEL_BITS).astype(int).tolist()
        shades = (colour + self.random.normal(0, 9, (count, 1))).tolist()
        angles = self.random.uniform(0, 180, count).tolist()
        for dot in zip(self._fixed(centres).tolist(), axes, angles, shades, strict=True):
            cv2.ellipse(self.pixels, *dot[:3], 0, 360, dot[3], -1, cv2.LINE_AA, _SUBPIXEL_BITS)

    def along(self, area: Geometry, spacing: float) -> np.ndarray:
        """Points (count, 2) spread unevenly around an outline."""
        count = int(area.length / spacing)
        if not count:
            return np.empty((0, 2))
        shares = (np.arange(count) + self.random.uniform(0, 0.7, count)) / count
        return shapely.get_coordinates(
            shapely.line_interpolate_point(area.boundary, shares, normalized=True)
        )

    def _fixed(self, points: np.ndarray) -> np.ndarray:
        return ((points / self.um_per_px - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)

    def _vary(self, colour: Colour, variation: float) -> list[float]:
        return (255 - (255 - np.array(colour)) * self.random.normal(1, variation)).tolist()


def paint(anatomy: Anatomy, um_per_px: float, random: np.random.Generator) -> np.ndarray:
    """RGB uint8 (height, width, 3)."""
    painter = _Painter(anatomy, um_per_px, random)
    inner = anatomy.tissue.buffer(-6)
    painter.fill(anatomy.tissue, _INTERSTITIUM)
    painter.fill(anatomy.scar, _FIBROSIS)
    painter.dots(scatter(random, inner, 500), 3.2, _LUMEN, 1.5)
    painter.dots(scatter(random, anatomy.scar & inner, 110), 2.2, _BRUSH_BORDER, 3)
    painter.dots(scatter(random, inner, 550), 2.2, _NUCLEUS, 1.6)
    painter.dots(scatter(random, anatomy.scar & inner, 260), 2.6, _NUCLEUS, 1.1)
    for tubule in anatomy.tubules:
        _paint_tubule(painter, tubule)
    for artery in anatomy.arteries:
        _paint_artery(painter, artery)
    for glomerulus in anatomy.glomeruli:
        _paint_glomerulus(painter, glomerulus)
    _add_grain(painter)
    return painter.pixels


def _paint_tubule(painter: _Painter, tubule: Tubule) -> None:
    outline, random = tubule.outline, painter.random
    atrophic, proximal = tubule.kind == "atrophic tubule", tubule.kind == "proximal tubule"
    membrane = 3 if atrophic else 1.2
    wall = membrane + (random.uniform(10, 15) if proximal else random.uniform(5, 8))
    painter.fill(outline, _MEMBRANE, 0.08)
    painter.fill(outline.buffer(-membrane), _CYTOPLASM[tubule.kind], 0.08)
    if proximal:
        painter.fill(outline.buffer(3 - wall), _BRUSH_BORDER, 0.08)
    lumen = outline.buffer(-wall)
    painter.fill(lumen, _HYALINE if atrophic and random.random() < 0.35 else _LUMEN)
    painter.dots(painter.along(lumen, 11), 2, _LUMEN if proximal else _CYTOPLASM[tubule.kind])
    nuclei = painter.along(outline.buffer(-membrane - 4), 24 if proximal else 12)
    painter.dots(nuclei, 3, _NUCLEUS, 1.1)


def _paint_artery(painter: _Painter, artery: Polygon) -> None:
    radius = artery.length / 6.3
    painter.fill(artery, _FIBROSIS)
    for depth in np.arange(5, radius * 0.55, 6):
        painter.fill(artery.buffer(-depth), _MESANGIUM)
        painter.fill(artery.buffer(-depth - 1.3), _INTERSTITIUM, 0.08)
        painter.dots(painter.along(artery.buffer(-depth - 3), 45), 2.1, _NUCLEUS, 1.6)
    painter.fill(artery.buffer(-radius * 0.6), _MEMBRANE)
    painter.fill(artery.buffer(-radius * 0.6 - 2.5), _LUMEN)


def _paint_glomerulus(painter: _Painter, glomerulus: Glomerulus) -> None:
    capsule, tuft, random = glomerulus.capsule, glomerulus.tuft, painter.random
    painter.fill(capsule, _MEMBRANE)
    if tuft is None:
        painter.fill(capsule.buffer(-1.5), _FIBROSIS, 0.06)
        painter.fill(capsule.buffer(-9), _HYALINE, 0.06)
        painter.dots(scatter(random, capsule.buffer(-16), 130), 3.5, _MESANGIUM, 1.8)
        painter.dots(scatter(random, capsule.buffer(-12), 900), 1.6, _INTERSTITIUM, 2.5)
        painter.dots(scatter(random, capsule.buffer(-6), 1100), 2, _NUCLEUS, 1.4)
        return
    painter.fill(capsule.buffer(-2.2), _LUMEN)
    painter.dots(painter.along(capsule.buffer(-3.5), 45), 1.8, _NUCLEUS, 1.4)
    painter.fill(tuft, _MESANGIUM, 0.06)
    for centre in scatter(random, tuft.buffer(-4), 95):
        loop = shapely.Point(centre).buffer(random.uniform(3, 6), quad_segs=4)
        painter.fill(loop, _MEMBRANE, 0.06)
        painter.fill(loop.buffer(-1.1), _LUMEN if random.random() < 0.6 else _INTERSTITIUM, 0.1)
    painter.dots(scatter(random, tuft.buffer(-3), 190), 2.7, _NUCLEUS)


def _add_grain(painter: _Painter) -> None:
    """The optics' blur, and a mottle that is as strong as the stain under it."""
    side = 512
    noise: np.ndarray = painter.random.normal(0, 1, (side, side)).astype(np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), max(0.5, 1.1 / painter.um_per_px))
    noise = np.repeat((1 + 0.09 * noise / noise.std())[..., None], 3, axis=2)
    pixels = painter.pixels
    cv2.GaussianBlur(pixels, (0, 0), 0.6, pixels)
    for top in range(0, len(pixels), side):
        for left in range(0, pixels.shape[1], side):
            tile = pixels[top : top + side, left : left + side]
            mottle = noise[: len(tile), : tile.shape[1]]
            tile[:] = 255 - cv2.multiply(255 - tile, mottle, dtype=cv2.CV_8U)
