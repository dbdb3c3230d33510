"""Stain a laid-out biopsy. Every length here is in micrometres."""

import cv2
import numpy as np
import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.classes import Colour
from nephroloop.annotations.geometry import polygons_in
from nephroloop.synthetic.anatomy import Anatomy, Glomerulus, Tubule, lumen_of, scatter
from nephroloop.synthetic.look import Look

GLASS = (243, 241, 244)
_SUBPIXEL_BITS = 4


class _Painter:
    def __init__(
        self, anatomy: Anatomy, look: Look, um_per_px: float, random: np.random.Generator
    ) -> None:
        shape = round(anatomy.height_um / um_per_px), round(anatomy.width_um / um_per_px), 3
        self.pixels = np.empty(shape, np.uint8)
        cv2.rectangle(self.pixels, (0, 0), (shape[1], shape[0]), GLASS, cv2.FILLED)
        self.look, self.um_per_px, self.random = look, um_per_px, random
        self.nuclei = np.empty((0, 2))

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

    def interstitial_nuclei(self, centres: np.ndarray, radius: float, stretch: float) -> None:
        self.nuclei = np.vstack([self.nuclei, centres / self.um_per_px])
        self.dots(centres, radius, self.look.stain.nucleus, stretch)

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


def paint(
    anatomy: Anatomy, look: Look, um_per_px: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """RGB uint8 (height, width, 3), and the interstitium's nuclei before anything covered them."""
    painter, stain = _Painter(anatomy, look, um_per_px, random), look.stain
    inner = anatomy.tissue.buffer(-6)
    painter.fill(anatomy.tissue, stain.interstitium)
    painter.fill(anatomy.scar, stain.fibrosis)
    painter.dots(scatter(random, inner, 500), 3.2, stain.lumen, 1.5)
    painter.dots(scatter(random, anatomy.scar & inner, 110), 2.2, stain.brush_border, 3)
    painter.interstitial_nuclei(scatter(random, inner, 550), 2.2, 1.6)
    painter.interstitial_nuclei(scatter(random, anatomy.scar & inner, 260), 2.6, 1.1)
    if look.untidiness:
        painter.dots(scatter(random, inner, 150), 2.5, stain.fibrosis, 3.5)
        painter.dots(scatter(random, inner, random.uniform(250, 1500)), 4.5, stain.lumen, 1.6)
        painter.dots(scatter(random, inner, random.uniform(300, 3000)), 2.6, stain.blood, 1.4)
        painter.interstitial_nuclei(scatter(random, inner, random.uniform(150, 900)), 2.4, 1.5)
    for tubule in anatomy.tubules:
        _paint_tubule(painter, tubule)
    for artery in anatomy.arteries:
        _paint_artery(painter, artery)
    for glomerulus in anatomy.glomeruli:
        _paint_glomerulus(painter, glomerulus)
    _add_grain(painter)
    return painter.pixels, painter.nuclei


def _paint_tubule(painter: _Painter, tubule: Tubule) -> None:
    outline, kind, random, look = tubule.outline, tubule.kind, painter.random, painter.look
    stain, atrophic = look.stain, kind == "atrophic tubule"
    proximal = kind in ("proximal tubule", "tubulitis")
    cytoplasm = stain.atrophic if atrophic else stain.distal if "distal" in kind else stain.proximal
    membrane = 3 if atrophic else look.membrane_um
    height = random.uniform(10, 15) if proximal else random.uniform(5, 8)
    wall = membrane + height * look.epithelium
    painter.fill(outline, stain.membrane, 0.08)
    painter.fill(inside := outline.buffer(-membrane), cytoplasm, 0.08)
    if proximal:
        painter.fill(outline.buffer(3 - wall), stain.brush_border, 0.08)
    lumen = outline.buffer(-wall)
    painter.fill(lumen, stain.hyaline if atrophic and random.random() < 0.35 else stain.lumen)
    painter.dots(painter.along(lumen, 11), 2, stain.lumen if proximal else cytoplasm)
    if look.untidiness:
        painter.dots(painter.along(lumen, 9), random.uniform(1.5, 4), cytoplasm)
        painter.dots(scatter(random, lumen, random.choice([20, 60, 900])), 1.6, cytoplasm, 1.8)
        clefts = scatter(random, outline.buffer(-8), random.choice([60, 200, 2000]))
        painter.dots(clefts, 1.6, stain.lumen, random.uniform(1, 3))
    if look.cast_share and random.random() < look.cast_share:
        painter.fill(outline.buffer(-membrane - random.uniform(2, 6)), stain.hyaline, 0.2)
    if kind == "degenerated tubule":
        painter.dots(scatter(random, inside.buffer(-3), 45), 2.3, stain.lumen)
        painter.dots(scatter(random, lumen, 160), 3.5, cytoplasm)
    if kind == "tubulitis":
        painter.dots(painter.along(outline.buffer(-7), 7), 2.1, _darker(stain.nucleus), 1)
    nuclei = painter.along(outline.buffer(-membrane - 4), 24 if proximal else 12)
    if look.untidiness:
        nuclei += random.normal(0, 1.2, nuclei.shape)
    painter.dots(nuclei, 3, stain.nucleus, 1.1)


def _darker(colour: Colour) -> Colour:
    return colour[0] // 2, colour[1] // 2, colour[2] * 2 // 3


def _paint_artery(painter: _Painter, artery: Polygon) -> None:
    radius, stain = artery.length / 6.3, painter.look.stain
    painter.fill(artery, stain.fibrosis)
    for depth in np.arange(5, radius * 0.55, 6):
        painter.fill(artery.buffer(-depth), stain.mesangium)
        painter.fill(artery.buffer(-depth - 1.3), stain.interstitium, 0.08)
        painter.dots(painter.along(artery.buffer(-depth - 3), 45), 2.1, stain.nucleus, 1.6)
    painter.fill(artery.buffer(-radius * 0.6), stain.membrane)
    painter.fill(lumen_of(artery), stain.lumen)


def _paint_glomerulus(painter: _Painter, glomerulus: Glomerulus) -> None:
    capsule, tuft, random = glomerulus.capsule, glomerulus.tuft, painter.random
    look, stain = painter.look, painter.look.stain
    painter.fill(capsule, stain.membrane)
    if tuft is None:
        painter.fill(capsule.buffer(-1.5), stain.fibrosis, 0.06)
        painter.fill(capsule.buffer(-9), stain.hyaline, 0.06)
        painter.dots(scatter(random, capsule.buffer(-16), 130), 3.5, stain.mesangium, 1.8)
        painter.dots(scatter(random, capsule.buffer(-12), 900), 1.6, stain.interstitium, 2.5)
        painter.dots(scatter(random, capsule.buffer(-6), 1100), 2, stain.nucleus, 1.4)
        return
    painter.fill(capsule.buffer(-2.2), stain.lumen)
    painter.dots(painter.along(capsule.buffer(-3.5), 45), 1.8, stain.nucleus, 1.4)
    painter.fill(tuft, stain.mesangium, 0.06)
    for centre in scatter(random, tuft.buffer(-4), 95):
        loop = shapely.Point(centre).buffer(random.uniform(3, 6), quad_segs=4)
        painter.fill(loop, stain.membrane, 0.06)
        painter.fill(
            loop.buffer(-look.capillary_wall_um),
            stain.lumen if random.random() < 0.6 else stain.interstitium,
            0.1,
        )
    painter.dots(scatter(random, tuft.buffer(-3), 190), 2.7, stain.nucleus)
    if look.untidiness:
        painter.dots(scatter(random, tuft, random.uniform(500, 4000)), 4, stain.lumen, 3)
        painter.dots(scatter(random, tuft, random.uniform(300, 5000)), 2.6, stain.blood)
    if scar := glomerulus.sclerosis:
        painter.fill(scar, stain.hyaline, 0.06)
        painter.dots(scatter(random, scar.buffer(-4), 130), 3.5, stain.mesangium, 1.8)
    if crescent := glomerulus.crescent & capsule.buffer(-2.2):
        painter.fill(crescent, stain.distal, 0.06)
        painter.dots(scatter(random, crescent.buffer(-2), 70), 2.8, stain.nucleus, 1.5)


def _add_grain(painter: _Painter) -> None:
    """The optics' blur, and a mottle that is as strong as the stain under it."""
    side = 512
    noise: np.ndarray = painter.random.normal(0, 1, (side, side)).astype(np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), max(0.5, 1.1 / painter.um_per_px))
    noise = noise / noise.std()
    if painter.look.untidiness:
        cloud = cv2.resize(painter.random.normal(0, 1, (48, 48)), (side, side))
        noise = (noise * painter.random.uniform(0.6, 2) + 0.7 * cloud).astype(np.float32)
    noise = np.repeat((1 + 0.09 * noise)[..., None], 3, axis=2)
    pixels = painter.pixels
    cv2.GaussianBlur(pixels, (0, 0), 0.6, pixels)
    for top in range(0, len(pixels), side):
        for left in range(0, pixels.shape[1], side):
            tile = pixels[top : top + side, left : left + side]
            mottle = noise[: len(tile), : tile.shape[1]]
            tile[:] = 255 - cv2.multiply(255 - tile, mottle, dtype=cv2.CV_8U)
