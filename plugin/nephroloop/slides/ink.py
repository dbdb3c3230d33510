"""Find pen marks and black borders on an overview, so that they are not taken for tissue."""

import cv2
import numpy as np

from nephroloop.slides.box import Box
from nephroloop.slides.morphology import count_by_label, disc, label_pieces

_MOSTLY_FLAT, _ON_GLASS = 0.7, 0.35
_SMALLEST_STROKE_UM2 = 20_000
# A colour is a stain's if this share of the textured tissue is within so many levels of it.
_COMMON, _ALIKE = 0.02, 20
_PURE_BLACK, _PURE_GREEN = 12, 25


def has_ink_colour(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> np.ndarray:
    """Green, blue or red. Eosin and trichrome can be as pure, but they have texture."""
    redness = cv2.subtract(red, green)
    return (
        ((cv2.subtract(green, red) > 20) & (cv2.subtract(blue, green) < 15))
        | (cv2.subtract(blue, red) > 85)
        | ((redness > 60) & (cv2.subtract(blue, green) < redness // 2))
    )


def find_ink(
    colours: np.ndarray,
    inky: np.ndarray,
    is_flat: np.ndarray,
    is_glass: np.ndarray,
    um_per_px: float,
) -> np.ndarray:
    """Flat, ink-coloured regions, with their blurred rims.

    Dense collagen and casts are flat too, so ink must lie on glass or have no stain's colour.
    """
    core, rim = disc(max(2, 24 / um_per_px)), disc(max(4, 40 / um_per_px))
    inner = cv2.erode(inky.view(np.uint8), core)
    ink = np.zeros_like(inky)
    if not inner.any():
        return ink
    regions, region_px = label_pieces(inner)
    flat_px = count_by_label(regions, is_flat & inner.view(bool))
    mostly_flat = (flat_px > _MOSTLY_FLAT * region_px)[regions]
    # Tissue shows through a stroke that crosses it, which is then flat only on the glass.
    # Ink is mottled, so specks do not count. Nor does any texture in pure green, which no stain is.
    red, green, blue = cv2.split(colours)
    is_even = cv2.medianBlur(is_flat.view(np.uint8), 5).view(bool)
    is_even |= cv2.subtract(green, cv2.max(red, blue)) > _PURE_GREEN
    seeds = mostly_flat | cv2.erode((inky & is_even).view(np.uint8), core).view(bool)
    textured = colours[::3, ::3][~(is_flat | is_glass)[::3, ::3]].astype(np.int16)[::4]
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(seeds.view(np.uint8))
    for label, (left, top, width, height, area_px) in enumerate(statistics[1:].tolist(), 1):
        box = Box(left, top, left + width, top + height).grown(len(rim) + len(core))
        near = box.clipped(Box(0, 0, *ink.shape[::-1])).slices
        seed = labels[near] == label
        is_whole = mostly_flat[near][seed].any()
        if not is_whole and area_px * um_per_px**2 < _SMALLEST_STROKE_UM2:
            continue
        stroke = cv2.dilate(seed.view(np.uint8), rim)
        stroke[inky[near]] = cv2.dilate(stroke, core)[inky[near]]
        around = cv2.dilate(stroke, core) > stroke
        if is_glass[near][around].sum() >= _ON_GLASS * around.sum() or (
            is_whole and not _is_common(np.median(colours[near][seed], axis=0), textured)
        ):
            ink[near] |= stroke.view(bool)
    return ink


def _is_common(colour: np.ndarray, textured: np.ndarray) -> bool:
    """Grey is left out: the edges of a black border are textured, and no stain is so dull."""
    alike = np.abs(textured - colour.astype(np.int16)).max(1, initial=0) <= _ALIKE
    return bool(np.ptp(colour) > _ALIKE and alike.sum() > _COMMON * len(textured))


def without_borders(ink: np.ndarray, is_grey: np.ndarray, gray: np.ndarray) -> np.ndarray:
    """A scanner's border is pure black, and the dark around a photo reaches the picture's edge."""
    if not ink.any():
        return ink
    pieces, piece_px = label_pieces(ink.view(np.uint8))
    is_border = count_by_label(pieces, ink & (gray < _PURE_BLACK)) > piece_px / 2
    at_edge = np.concatenate([pieces[0], pieces[-1], pieces[:, 0], pieces[:, -1]])
    is_border[at_edge] |= (count_by_label(pieces, ink & is_grey) > piece_px / 2)[at_edge]
    return ink & ~is_border[pieces]
