"""Tell tissue from glass, scanner borders and pen marks, on an overview of the slide."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from nephroloop.slides.box import Box
from nephroloop.slides.glass import estimate_glass
from nephroloop.slides.ink import find_ink, has_ink_colour, without_borders
from nephroloop.slides.morphology import count_by_label, disc, label_pieces

_FINEST_UM_PER_PX, USUAL_UM_PER_PX = 2.0, 16.0
_OVERVIEW_MIN_PX, _OVERVIEW_MAX_PX = 192, 3000
_SMALLEST_PIECE_UM2 = 10_000.0
# Lumens, Bowman's spaces and small vessels are part of the tissue around them.
_LARGEST_GAP_UM2 = 100_000.0
# A gap at the picture's edge is glass, unless it is as small as a tubule's lumen.
_WIDEST_CUT_LUMEN_UM, _LARGEST_CUT_LUMEN_UM2 = 120.0, 10_000.0
# The least staining that counts as tissue lies between these, in grey levels.
_FLOOR, _CEILING = 5.0, 14.0
_SPARE_PX = 1
_ROUGH = 12
"""Tissue varies by more grey levels than this from one cell to the next. Glass and ink do not."""


@dataclass(frozen=True, eq=False)
class Tissue:
    mask: np.ndarray
    """bool (height, width)."""
    overview: np.ndarray
    """RGB uint8 (height, width, 3)."""
    um_per_px: float
    glass: tuple[float, ...]
    """The glass's typical red, green and blue."""
    ink: np.ndarray
    """bool (height, width): the pen marks that were kept out of `mask`."""

    @property
    def glass_green(self) -> float:
        return self.glass[1]

    @property
    def area_mm2(self) -> float:
        return np.count_nonzero(self.mask) * self.um_per_px**2 / 1e6

    def part_of(self, box: Box, um_per_px: float) -> Box:
        """`box`, in pixels of that size, shrunk onto the tissue and a little glass around it."""
        step = self.um_per_px / um_per_px
        cells = Box(*(math.floor(edge / step) for edge in box)).grown(_SPARE_PX + 1)
        cells = cells.clipped(Box(0, 0, *self.mask.shape[::-1]))
        if cells.is_empty or not (mask := self.mask[cells.slices]).any():
            return Box(0, 0, 0, 0)
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        held = Box(left, top, left + width, top + height).moved(*cells[:2]).grown(_SPARE_PX)
        return Box(*(round(edge * step) for edge in held)).clipped(box)

    def smoothed(self) -> np.ndarray:
        """float32 (height, width): the mask, blurred so that its 0.5 contour has no steps."""
        return cv2.GaussianBlur(self.mask.astype(np.float32), (0, 0), 1.2)


def overview_um_per_px(side_um: float) -> float:
    """The overview's scale: finer on a small field, and coarser on a huge slide to bound memory."""
    usual = USUAL_UM_PER_PX
    while usual > _FINEST_UM_PER_PX and side_um / usual < _OVERVIEW_MIN_PX:
        usual /= 2
    return max(usual, side_um / _OVERVIEW_MAX_PX)


def find_tissue(overview: np.ndarray, um_per_px: float) -> Tissue:
    """Tissue is what is coloured, dark or textured beside this slide's glass, and is not ink."""
    gray = cv2.cvtColor(overview, cv2.COLOR_RGB2GRAY)
    glass = estimate_glass(overview, gray, _roughness(gray, um_per_px))
    balanced = cv2.divide(overview, cv2.resize(glass, gray.shape[::-1]), scale=255)
    roughness = _roughness(cv2.cvtColor(balanced, cv2.COLOR_RGB2GRAY), um_per_px)
    red, green, blue = cv2.split(balanced)
    brightest = cv2.max(cv2.max(red, green), blue)
    chroma = brightest - cv2.min(cv2.min(red, green), blue)
    # Pale silver has little colour. Texture tells it from the shadow of a bubble or of dust.
    dark_below = np.where(roughness > _ROUGH, np.uint8(220), np.uint8(190))
    stain = cv2.max(chroma, cv2.subtract(dark_below, brightest))

    inky = has_ink_colour(red, green, blue) | ((brightest < 90) & (chroma < 22))
    ink = find_ink(balanced, inky, roughness < _ROUGH, stain < _CEILING, um_per_px)
    stain[ink] = 0
    threshold = _threshold(stain[~inky])
    if um_per_px < USUAL_UM_PER_PX:
        # Cells show at this scale, so what is flat and only tinted is glass in uneven light.
        stain[(roughness < _ROUGH / 2) & (stain < 2.5 * threshold) & (threshold == _CEILING)] = 0
    mask: np.ndarray = (stain > threshold).view(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc(max(2, 16 / um_per_px)))
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(8 / um_per_px))
    mask, thin_ink = _without_debris(_with_lumens(mask, um_per_px), inky, roughness, um_per_px)
    pen = without_borders((ink | thin_ink) & inky, chroma < 22, gray)
    return Tissue(mask, overview, um_per_px, tuple(np.median(glass, axis=(0, 1)).tolist()), pen)


def _roughness(gray: np.ndarray, um_per_px: float) -> np.ndarray:
    """The range of brightness around each pixel, less a small field's steep shading."""
    planes = [gray]
    if um_per_px < USUAL_UM_PER_PX:
        planes.append(cv2.addWeighted(gray, 1, cv2.blur(gray, disc(12 / um_per_px).shape), -1, 128))
    return np.min([cv2.morphologyEx(p, cv2.MORPH_GRADIENT, disc(8 / um_per_px)) for p in planes], 0)


def _threshold(stain: np.ndarray) -> float:
    """A share of the slide's typical staining, so that faint sections are kept."""
    stained = stain[stain > _FLOOR]
    return float(np.clip(0.3 * np.median(stained), _FLOOR, _CEILING)) if stained.size else _CEILING


def _with_lumens(mask: np.ndarray, um_per_px: float) -> np.ndarray:
    gaps, gap_px = label_pieces(1 - mask)
    edge = np.concatenate([gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]])
    edge_um = np.bincount(edge, minlength=len(gap_px)) * um_per_px
    largest_um2 = np.where(edge_um, _LARGEST_CUT_LUMEN_UM2, _LARGEST_GAP_UM2)
    is_lumen = (gap_px * um_per_px**2 < largest_um2) & (edge_um < _WIDEST_CUT_LUMEN_UM)
    return mask | (is_lumen & mask.any())[gaps]


def _without_debris(
    mask: np.ndarray, inky: np.ndarray, roughness: np.ndarray, um_per_px: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mask without specks or strokes too thin to look flat, and those strokes of ink."""
    pieces, piece_px = label_pieces(mask)
    inner = cv2.erode(mask, disc(3)).view(bool)
    is_textured = count_by_label(pieces, inner & (roughness > _ROUGH)) > 0.3 * piece_px
    is_ink = (count_by_label(pieces, inky) >= 0.6 * piece_px) & ~is_textured
    kept = (piece_px >= min(_SMALLEST_PIECE_UM2 / um_per_px**2, 0.02 * mask.size)) & ~is_ink
    kept[0] = is_ink[0] = False
    return kept[pieces], is_ink[pieces]
