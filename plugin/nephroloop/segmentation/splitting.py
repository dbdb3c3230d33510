"""Split instances that touch, at the neck between them."""

import cv2
import numpy as np

# OpenCV does this and the connected groups of `blobs`: importing scikit-image's watershed and SciPy
# takes 0.2 s, which is several times what splitting a whole biopsy does.

# A neck counts when it is at most this wide, relative to the thinner of the bodies that it joins.
_NECK = 0.75
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def split_touching(mask: np.ndarray, smallest_radius_px: float) -> list[np.ndarray]:
    """Divide a connected bool (height, width) mask into one mask for each instance.

    This is a watershed on the distance from the edge, seeded only by its prominent peaks: the mask
    is eroded until it falls apart, and each pixel goes to the nearest remnant.
    """
    solid = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(solid, outlines, -1, 1, cv2.FILLED)
    depth = cv2.distanceTransform(solid, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    # Each body has a peak of its own, so the second highest one limits the search.
    peaks = depth[(depth >= cv2.dilate(depth, _NEIGHBOURS)) & (depth >= max(smallest_radius_px, 1))]
    if len(peaks) < 2:
        return [mask]
    *_, second, highest = np.sort(peaks)
    for level in np.linspace(1, _NECK * highest, 12):
        if (needed := max(level / _NECK, smallest_radius_px)) > second:
            continue
        count, remnants = cv2.connectedComponents((depth > level).view(np.uint8))
        if count < 3:
            continue
        bodies = np.unique(remnants[depth >= needed])
        if len(bodies) > 1:
            distances = [_distance_from(remnants == body) for body in bodies]
            nearest = np.argmin(distances, axis=0)
            parts = (mask & (nearest == index) for index in range(len(bodies)))
            return [body for part in parts for body in split_touching(part, smallest_radius_px)]
    return [mask]


def _distance_from(seed: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~seed).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
