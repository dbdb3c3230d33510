"""Copy-paste augmentation: set a rare object, or a piece of a region, into other tissue.

The labelled sclerotic glomeruli all lie in inflamed scar, in H&E. A network that sees them only
there learns the setting, and misses those that lie among healthy tubules in PAS.
"""

import cv2
import numpy as np

Patch = tuple[np.ndarray, np.ndarray]
"""RGB uint8 (side, side, 3), and the ruled-out bits (side, side)."""

_NOT_BACKGROUND = 1
_SMOOTH = cv2.INTER_CUBIC


def object_at_centre(patch: Patch) -> np.ndarray | None:
    """The bool mask of the object in the middle of a patch, unless the patch cuts it."""
    _, pieces = cv2.connectedComponents((patch[1] & _NOT_BACKGROUND).astype(np.uint8))
    piece = pieces[len(pieces) // 2, len(pieces) // 2]
    mask = pieces == piece
    return mask if piece and mask.sum() == mask[1:-1, 1:-1].sum() else None


def paste_object(host: Patch, donor: Patch, mask: np.ndarray, random: np.random.Generator) -> None:
    """Copy the donor's `mask` into the host's known background, in the host's colours."""
    shrink_px = int(random.integers(4))  # Labels are often loose, and hold a ring of their setting.
    mask = cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8), iterations=shrink_px) > 0
    (pixels, ruled_out), (donor_pixels, donor_ruled_out) = host, donor
    under = ruled_out[mask]
    if mask.sum() < 100 or (under == 0).any() or (under & _NOT_BACKGROUND).any():
        return
    around, own = _density(pixels).mean((0, 1)), _density(donor_pixels)
    mean = own[mask].mean(0)
    # Hyaline is paler than its surroundings in H&E. In PAS it is darker, and more magenta.
    wanted = around * random.uniform(0.75, 1.7) * [1, random.uniform(1, 1.3), 1]
    restained = wanted + (own - mean) * (wanted / mean) ** random.uniform(0.2, 1)
    weight = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), random.uniform(0.7, 2))[..., None]
    pixels[:] = (weight * 255 * np.exp(-restained.clip(min=0)) + (1 - weight) * pixels).round()
    ruled_out[mask] = donor_ruled_out[mask]


def paste_region(host: Patch, donor: Patch, random: np.random.Generator) -> None:
    """Copy a random piece of the donor into the host, in the host's colours.

    Regions are labelled far from their borders, and this is where a network sees any.
    """
    (pixels, ruled_out), (donor_pixels, donor_ruled_out) = host, donor
    cells = int(random.integers(2, 5))
    cloud = cv2.resize(random.normal(size=(cells, cells)), ruled_out.shape, None, 0, 0, _SMOOTH)
    mask = (cloud > np.quantile(cloud, random.uniform(0.4, 0.85))) & (donor_ruled_out != 0)
    around, own = _density(pixels), _density(donor_pixels)
    is_stained = around[..., 1] > 0.1
    if mask.sum() < 100 or is_stained.mean() < 0.2:
        return
    gain = (around[is_stained].mean(0) / own[mask].mean(0)).clip(0.4, 2.5)
    weight = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), random.uniform(1, 3))[..., None]
    pixels[:] = (weight * 255 * np.exp(-own * gain) + (1 - weight) * pixels).round()
    ruled_out[mask] = donor_ruled_out[mask]


def _density(pixels: np.ndarray) -> np.ndarray:
    return -np.log((pixels + np.float32(1)) / 257)
