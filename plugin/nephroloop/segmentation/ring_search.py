"""Find a round body's edge from its pixels alone: a shortest path in polar coordinates."""

import cv2
import numpy as np
from shapely import Polygon

_RAYS = 48
_RADII_UM = 35, 150
_USUAL_RADIUS_UM = 80
_SIZE_WEIGHT, _BEND_COST = 0.6, 0.15
_SHIFTS_UM = (-40, -20, 0, 20, 40)


def strongest_ring(pixels: np.ndarray, um_per_px: float) -> Polygon:
    """The ring of edges around the middle of RGB uint8 `pixels`, in their coordinates."""
    colours = cv2.GaussianBlur(
        cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB).astype(np.float32), (0, 0), 1
    )
    middle = np.array(pixels.shape[1::-1]) / 2
    radii = np.arange(*_RADII_UM, um_per_px) / um_per_px
    centres = [middle + np.array([x, y]) / um_per_px for x in _SHIFTS_UM for y in _SHIFTS_UM]
    evidence = np.stack([_edges_around(colours, centre, radii) for centre in centres])
    evidence /= evidence.std() + 1e-6
    evidence -= _SIZE_WEIGHT * np.log(radii * um_per_px / _USUAL_RADIUS_UM) ** 2
    totals, paths = _best_paths(evidence)
    best = int(totals.argmax())
    return Polygon(centres[best] + _directions() * radii[paths[best], None] + 0.5).convex_hull


def _directions() -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], 1)


def _edges_around(colours: np.ndarray, centre: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """float32 (rays, radii): edges that face the centre count, and those that cross them do not."""
    places = (centre + _directions()[:, None] * radii[:, None]).astype(np.float32)
    across, down = (
        cv2.remap(cv2.Sobel(colours, -1, *order), places, None, cv2.INTER_LINEAR)
        for order in ((1, 0), (0, 1))
    )
    cos, sin = _directions().T[:, :, None, None]
    radial = np.linalg.norm(across * cos + down * sin, axis=2)
    sideways = np.linalg.norm(down * cos - across * sin, axis=2)
    return np.sqrt(radial) - np.sqrt(sideways)


def _best_paths(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (centres, rays, radii): each centre's best total, and its radius's index on each ray.

    The path goes round twice, and the middle turn is kept, so that its ends nearly meet.
    """
    laps = np.concatenate([evidence, evidence], 1)
    steps = np.arange(laps.shape[2])
    bend = _BEND_COST * (steps[:, None] - steps) ** 2
    total, came_from = laps[:, 0], []
    for ray in range(1, 2 * _RAYS):
        choices = total[:, None] - bend
        came_from.append(choices.argmax(2))
        total = choices.max(2) + laps[:, ray]
    path = [total.argmax(1)]
    for before in reversed(came_from):
        path.insert(0, before[np.arange(len(laps)), path[0]])
    middle = np.stack(path[_RAYS // 2 : -_RAYS // 2], 1)
    return total.max(1), np.roll(middle, _RAYS // 2, 1)
