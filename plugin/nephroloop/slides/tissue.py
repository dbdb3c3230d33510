"""Tell tissue from glass, scanner borders and pen marks, on an overview of the slide."""

from dataclasses import dataclass

import cv2
import numpy as np

_OVERVIEW_UM_PER_PX = 16.0
_OVERVIEW_MAX_PX = 3000
_SMALLEST_PIECE_UM2 = 10_000.0
# Lumens, Bowman's spaces and small vessels are part of the tissue around them.
_LARGEST_GAP_UM2 = 100_000.0


@dataclass(frozen=True, eq=False)
class Tissue:
    mask: np.ndarray
    """bool (height, width)."""
    overview: np.ndarray
    """RGB uint8 (height, width, 3)."""
    um_per_px: float
    glass_green: float
    """The glass's brightness in the green channel."""


def overview_um_per_px(side_um: float) -> float:
    """The overview's scale: coarser on a huge slide, so that its memory is bounded."""
    return max(_OVERVIEW_UM_PER_PX, side_um / _OVERVIEW_MAX_PX)


def find_tissue(overview: np.ndarray, um_per_px: float) -> Tissue:
    """Tissue is what is coloured or dark beside this slide's own glass, and is not ink."""
    gray = cv2.cvtColor(overview, cv2.COLOR_RGB2GRAY)
    roughness = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, _disc(1))
    gain = 255 / _glass_colour(overview, gray, roughness)
    balanced = cv2.transform(overview, np.diag(gain))
    red, green, blue = cv2.split(balanced)
    brightest = cv2.max(cv2.max(red, green), blue)
    chroma = brightest - cv2.min(cv2.min(red, green), blue)
    stain = cv2.max(chroma, cv2.subtract(np.full_like(brightest, 190), brightest))

    inky = _has_ink_colour(red, green, blue) | ((brightest < 90) & (chroma < 22))
    flat_ink = cv2.morphologyEx((inky & (roughness < 12)).view(np.uint8), cv2.MORPH_OPEN, _disc(1))
    stain[cv2.dilate(flat_ink, _disc(3)) > 0] = 0

    mask: np.ndarray = (stain > _threshold(stain[~inky])).view(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _disc(2))
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _disc(1))
    gaps, gap_px = _pieces(1 - mask)
    mask[(gap_px * um_per_px**2 < _LARGEST_GAP_UM2)[gaps] & mask.any()] = 1
    pieces, piece_px = _pieces(mask)
    ink_px = np.bincount(pieces[inky], minlength=len(piece_px))
    kept = (piece_px * um_per_px**2 >= _SMALLEST_PIECE_UM2) & (ink_px < 0.6 * piece_px)
    kept[0] = False
    return Tissue(kept[pieces], overview, um_per_px, float(255 / gain[1]))


def _glass_colour(overview: np.ndarray, gray: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """The median of what is bright, flat and nearly gray. Pure white is a tile never scanned."""
    flat = (gray > 170) & (gray < 254) & (roughness < 4)
    samples = overview[::3, ::3][flat[::3, ::3]]
    samples = samples[np.ptp(samples, axis=1) < 30]
    if len(samples) < 0.002 * gray.size:
        return np.full(3, 255.0)
    return np.median(samples, axis=0)


def _has_ink_colour(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> np.ndarray:
    """Green, blue or red, each purer than any stain is over a whole piece of tissue."""
    return (
        ((cv2.subtract(green, red) > 20) & (cv2.subtract(blue, green) < 15))
        | (cv2.subtract(blue, red) > 85)
        | ((cv2.subtract(red, blue) > 120) & (cv2.subtract(blue, green) < 25))
    )


def _threshold(stain: np.ndarray) -> float:
    """A share of the slide's typical staining, so that faint sections are kept."""
    floor, ceiling = 5.0, 14.0
    stained = stain[stain > floor]
    return float(np.clip(0.3 * np.median(stained), floor, ceiling)) if stained.size else ceiling


def _pieces(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Connected pieces' labels, and each label's size in pixels."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask)
    return labels, statistics[:, cv2.CC_STAT_AREA]


def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
