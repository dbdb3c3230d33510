"""Fit the margin of the scale check, on tissue that shipped thresholds may be fitted to.

    python -m starter.scale_limits

It cuts squares of many sizes from the training slides, at their right scale, and finds the
narrowest margin that flags none of them. The network has learned from those slides, so the margin
for slides/scale.py is half as wide again.
"""

from collections.abc import Iterator

import numpy as np

from nephroloop.slides.box import Box
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import ArrayPyramid, Slide
from starter.texture import sources

_SIDES_UM = 250, 500, 1000, 2000
_PATCHES_PER_SQUARE = 200
_HALFWAY_TO_TWICE = np.log(2) / 2


def squares(slide: Slide, count: int, rng: np.random.Generator) -> Iterator[Slide]:
    places = np.argwhere(slide.tissue.mask)[:, ::-1] * slide.tissue.um_per_px
    um_per_px = max(1, slide.um_per_px)
    for side_um in np.repeat(_SIDES_UM, count) if len(places) else ():
        side = int(side_um / um_per_px)
        corner = (rng.choice(places) / um_per_px - side / 2).astype(int).tolist()
        box = Box(0, 0, side, side).moved(*corner).clipped(slide.extent(um_per_px))
        yield Slide("", ArrayPyramid(slide.read(box, um_per_px)), Scale(um_per_px, "given"))


def main() -> None:
    rng, errors = np.random.default_rng(0), []
    for slide, _, patches in sources():
        for square in (slide, *squares(slide, patches // _PATCHES_PER_SQUARE, rng)):
            if ratio := square.texture.size_ratio:
                errors.append((square.tissue.area_mm2, abs(np.log(ratio))))
    area_mm2, error = np.array(errors).T
    margin = ((error - _HALFWAY_TO_TWICE) * np.sqrt(area_mm2)).max()
    print(f"{len(error)} squares. Margin on 1 mm²: {1.5 * margin:.3f}.")


if __name__ == "__main__":
    main()
