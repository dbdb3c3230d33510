import numpy as np
import pytest
import tifffile
from PIL import Image

from nephroloop.slides.files import open_slide
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import ArrayPyramid, Slide


def core_on_glass(seed, side=2560, colour=(200, 130, 190)):
    """A thin core that the nine probes of version 0.3.0 all miss."""
    pixels = np.full((side, side, 3), 255, np.uint8)
    core = pixels[side // 10 : side // 6, side // 20 : -side // 20]
    core[:] = np.random.default_rng(seed).integers(-9, 10, core.shape) + colour
    return pixels


def slide_of(pixels):
    return Slide("s", ArrayPyramid(pixels), Scale(1, "given"))


@pytest.mark.parametrize("side", [600, 2560])
@pytest.mark.parametrize("colour", [(200, 130, 190), (240, 228, 238)])
def test_two_slides_on_white_glass_differ(side, colour):
    first, second = (slide_of(core_on_glass(seed, side, colour)) for seed in (0, 1))
    assert first.has_fingerprint(first.fingerprint)
    assert not first.has_fingerprint(second.fingerprint)


def test_the_same_pixels_have_one_fingerprint_in_any_format_at_any_scale(tmp_path):
    pixels = core_on_glass(0)
    Image.fromarray(pixels).save(tmp_path / "a.png", compress_level=1)
    with tifffile.TiffWriter(tmp_path / "b.tif") as tiff:
        tiff.write(pixels, tile=(256, 256), compression="zlib")
        tiff.write(pixels[::4, ::4], tile=(256, 256), compression="jpeg", subfiletype=1)
    slides = open_slide(tmp_path / "a.png", 0.5), open_slide(tmp_path / "b.tif", 2)
    assert {slide.fingerprint for slide in slides} == {slide_of(pixels).fingerprint}


def test_stored_fingerprints_stay_valid():
    rows, columns = np.mgrid[:2100, :2100]
    pixels = np.dstack([rows % 251, (rows + columns) % 241, columns % 239]).astype(np.uint8)
    from_0_3_0, current = "022a7d408cf9becb", "cdafdf8e9fc43433549d475f"
    assert slide_of(pixels).has_fingerprint(from_0_3_0)
    assert slide_of(pixels).fingerprint == current
    assert not slide_of(pixels[::-1]).is_among([from_0_3_0, current])
