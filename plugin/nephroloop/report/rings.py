"""Outlines as short text for the panel: "x,y x,y", in full-resolution pixels."""

import numpy as np
import shapely
from shapely import Polygon


def ring_text(polygon: Polygon) -> str:
    """Its outer ring."""
    return points_text(shapely.get_coordinates(polygon.exterior)[:-1])


def points_text(points: np.ndarray) -> str:
    return " ".join(f"{x:.10g},{y:.10g}" for x, y in points.round(1).tolist())
