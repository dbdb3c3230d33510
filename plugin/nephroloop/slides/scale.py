"""How large a slide's pixels are, and how we know."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from nephroloop.errors import SlideError

logger = logging.getLogger(__name__)

# Coarser than any scan that shows a glomerulus, and finer than print resolutions up to 2,400 dpi.
_COARSEST_UM_PER_PX = 10.0
_FINEST_UM_PER_PX = 0.02
# As logarithms of the size ratio: halfway to twice off, and halfway from there to four times.
_LOWEST_LIMIT, _HIGHEST_LIMIT = 0.5 * math.log(2), 1.5 * math.log(2)
_MARGIN_ON_1_MM2 = 0.204  # From starter/scale_limits.py.


@dataclass(frozen=True)
class Scale:
    um_per_px: float
    source: Literal["given", "file", "estimated from the objective"]

    @property
    def is_estimated(self) -> bool:
        return self.source not in ("given", "file")


def find_scale(name: str, metadata: Mapping[str, Any], given_um_per_px: float | None) -> Scale:
    """The scale that the user gave, or else the one in large-image's `metadata`."""
    if given_um_per_px is not None:
        return Scale(float(given_um_per_px), "given")
    across, down = (1000 * (metadata.get(key) or 0) for key in ("mm_x", "mm_y"))
    if _FINEST_UM_PER_PX <= across <= _COARSEST_UM_PER_PX:
        if down and not math.isclose(across, down, rel_tol=0.03):
            raise SlideError(
                name,
                f"has pixels that are not square ({across:.4g} by {down:.4g} µm). Export it with "
                "square pixels, or give --um-per-px if the file is wrong.",
            )
        return Scale(round(math.sqrt(across * (down or across)), 6), "file")
    power = metadata.get("magnification") or 0
    if 1 <= power <= 200:
        logger.warning(
            "%s gives no pixel size, only a %gx objective: %.3g µm/px is an estimate. "
            "Give --um-per-px for exact areas.", name, power, 10 / power,
        )  # fmt: skip
        return Scale(10 / power, "estimated from the objective")
    claim = f" ({25400 / across:.0f} dpi is not a microscope's scale)" if across else ""
    raise SlideError(
        name,
        f"does not say how large its pixels are{claim}. "
        "Give --um-per-px (0.25 is usual for a 40x scan).",
    )


def scale_mismatch(scale: Scale, size_ratio: float | None, tissue_mm2: float) -> str:
    """`size_ratio` is how many times their usual size nuclei and tubules are, at that scale."""
    if size_ratio is None:
        return ""
    limit = _LOWEST_LIMIT + _MARGIN_ON_1_MM2 / math.sqrt(tissue_mm2)
    if abs(math.log(size_ratio)) < min(limit, _HIGHEST_LIMIT):
        return ""
    return (
        f"its scale of {scale.um_per_px:.3g} µm/px looks wrong (by its nuclei and tubules, the "
        f"pixel size is about {scale.um_per_px / size_ratio:.2g} µm)"
    )


def scan_corner(internal_metadata: Mapping[str, Any]) -> tuple[int, int]:
    """The corner of the bounds that large-image crops a slide to."""
    properties = internal_metadata.get("openslide", {})
    x, y = (max(0, int(properties.get(f"openslide.bounds-{axis}", 0))) for axis in "xy")
    return x, y
