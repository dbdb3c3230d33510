"""A slide: its size, its scale, and its pixels at any scale."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np

from nephroloop.errors import SlideError
from nephroloop.options.choices import STAINS
from nephroloop.slides.appearance import Appearance, measure_appearance
from nephroloop.slides.arrays import box_of, step_of
from nephroloop.slides.box import Box
from nephroloop.slides.fingerprint import NINE_PROBE_LENGTH, fingerprint, nine_probe_fingerprint
from nephroloop.slides.glass import is_dark_field
from nephroloop.slides.pyramid import Pyramid, level_box
from nephroloop.slides.resampling import resample
from nephroloop.slides.scale import Scale, scale_mismatch
from nephroloop.slides.texture import Texture, recognise_texture
from nephroloop.slides.tiles import GLASS
from nephroloop.slides.tissue import Tissue, find_tissue, overview_um_per_px

MAX_SIDE_PX = 1_000_000
# A level may be this much coarser than asked, so that 0.2527 x 8 still serves for 2 µm/px.
_COARSER = 1.06
# The most stored pixels on a side that one read holds, whatever the pyramid lacks.
_BLOCK_PX = 2048
_THUMBNAIL_PX = 700


class ArrayPyramid:
    """RGB uint8 (height, width, 3) that is already in memory."""

    downsamples: Sequence[int] = (1,)

    def __init__(self, pixels: np.ndarray) -> None:
        self._pixels = pixels
        self.height, self.width = pixels.shape[:2]

    def read(self, downsample: int, box: Box) -> np.ndarray:
        return self._pixels[box.slices]


@dataclass(frozen=True, eq=False)
class Slide:
    """An open slide, from `open_slide`. Its tissue and stain are found once, on first use."""

    name: str
    """The file's name."""
    pyramid: Pyramid
    scale: Scale
    corner: tuple[int, int] = (0, 0)
    """Where the scan starts on the glass. Our coordinates, like QuPath's, count from there."""
    given_stain: str | None = None
    path: Path | None = None
    """Where it is on disk, if it is."""

    def __post_init__(self) -> None:
        if max(self.size) > MAX_SIDE_PX:
            raise SlideError(
                self.name,
                f"is {self.width:,} x {self.height:,} pixels, and the limit is {MAX_SIDE_PX:,} on "
                "a side. If it is really so large, export the tissue's part of it.",
            )

    @property
    def um_per_px(self) -> float:
        """The width of a full-resolution pixel, in micrometres."""
        return self.scale.um_per_px

    @property
    def width(self) -> int:
        """The width, in full-resolution pixels."""
        return self.pyramid.width

    @property
    def height(self) -> int:
        """The height, in full-resolution pixels."""
        return self.pyramid.height

    @property
    def size(self) -> tuple[int, int]:
        return self.pyramid.width, self.pyramid.height

    @cached_property
    def tissue(self) -> Tissue:
        um_per_px = overview_um_per_px(max(self.width, self.height) * self.um_per_px)
        overview = self.read(self.extent(um_per_px), um_per_px)
        if is_dark_field(overview):
            raise SlideError(
                self.name,
                "is bright on a dark background, as a fluorescence image or a negative is. Only "
                "brightfield stains can be read: give the PAS, H&E, silver or trichrome slide.",
            )
        return find_tissue(overview, um_per_px)

    @cached_property
    def appearance(self) -> Appearance | None:
        return measure_appearance(self.tissue, self.read)

    @cached_property
    def texture(self) -> Texture:
        return recognise_texture(self.tissue, self.read, self.um_per_px)

    @property
    def stain(self) -> str:
        """PAS, H&E, silver, trichrome or other. It is recognised, unless a person gave it."""
        return self.given_stain or self.texture.stain

    def with_stain(self, stain: str) -> "Slide":
        """The slide with its stain overruled, if `stain` is one. Its measurements are kept."""
        if stain not in STAINS or stain == self.given_stain:
            return self
        slide = replace(self, given_stain=stain)
        vars(slide).update(vars(self) | vars(slide))
        return slide

    @property
    def scale_mismatch(self) -> str:
        """What is wrong with the stated scale, judging by the tissue. Empty if nothing is."""
        return scale_mismatch(self.scale, self.texture.size_ratio, self.tissue.area_mm2)

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the slide by its tissue's pixels. Compare with `has_fingerprint`."""
        return fingerprint(self.pyramid)

    @cached_property
    def _nine_probe_fingerprint(self) -> str:
        return nine_probe_fingerprint(self.pyramid)

    def has_fingerprint(self, stored: str) -> bool:
        """Whether `stored` is this slide's fingerprint, as this or an earlier version wrote it."""
        is_old = len(stored) == NINE_PROBE_LENGTH
        return stored == (self._nine_probe_fingerprint if is_old else self.fingerprint)

    def is_among(self, fingerprints: Iterable[str]) -> bool:
        return any(map(self.has_fingerprint, fingerprints))

    def extent(self, um_per_px: float) -> Box:
        """The whole slide, in pixels of that size."""
        step = um_per_px / self.um_per_px
        return Box(0, 0, math.ceil(self.width / step), math.ceil(self.height / step))

    def read(self, box: Box, um_per_px: float) -> np.ndarray:
        """RGB uint8 (height, width, 3) of `box`, which is in pixels of that size.

        What lies outside the slide is white. A pixel's value does not depend on the box around it.
        """
        step = um_per_px / self.um_per_px
        downsample = max(d for d in self.pyramid.downsamples if d == 1 or d <= step * _COARSER)
        ratio = step / downsample
        level = level_box(self.pyramid, downsample)
        read = partial(self.pyramid.read, downsample)
        blocks = list(box.clipped(self.extent(um_per_px)).blocks(max(1, int(_BLOCK_PX / ratio))))
        if blocks == [box]:
            return resample(read, level, box, ratio)
        pixels = np.full((box.height, box.width, 3), GLASS, np.uint8)
        for block in blocks:
            pixels[block.within(box)] = resample(read, level, block, ratio)
        return pixels

    def to_array(
        self, um_per_px: float | None = None, region: Sequence[float] | None = None
    ) -> np.ndarray:
        """Read the slide's pixels.

        Args:
            um_per_px: The size of the array's pixels. By default, the slide's own.
            region: Left, top, width and height, in full-resolution pixels. By default, all of it.

        Returns:
            An RGB array of uint8, with the shape (height, width, 3).

        Example:
            >>> overview = slide.to_array(um_per_px=8)
        """
        step = step_of(um_per_px, self.um_per_px)
        return self.read(box_of(region, self.size, step), step * self.um_per_px)

    def __repr__(self) -> str:
        return f"<Slide {self.name}: {self.width} x {self.height} px, {self.um_per_px:.4g} µm/px>"

    def _repr_png_(self) -> bytes:
        pixels = self.to_array(self.um_per_px * max(1, max(self.size) / _THUMBNAIL_PX))
        return cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()
