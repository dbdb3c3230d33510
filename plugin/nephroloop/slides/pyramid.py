"""Where a slide's pixels come from."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from nephroloop.slides.box import Box


class Pyramid(Protocol):
    """An image stored at one or more resolutions. `read` is called from several threads."""

    width: int
    height: int

    @property
    def downsamples(self) -> Sequence[int]:
        """The levels that are cheap to read, rising from 1."""

    def read(self, downsample: int, box: Box) -> np.ndarray:
        """RGB uint8 (height, width, 3) of `box`, which lies inside that level, in its pixels."""


class Scan(NamedTuple):
    """What a reader finds in a file."""

    pyramid: Pyramid
    scale: Mapping[str, Any]
    """large-image's `mm_x`, `mm_y` and `magnification`, each where the file states it."""
    corner: tuple[int, int] = (0, 0)


def level_box(pyramid: Pyramid, downsample: int) -> Box:
    return Box(0, 0, max(1, pyramid.width // downsample), max(1, pyramid.height // downsample))
