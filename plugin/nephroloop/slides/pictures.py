"""Plain pictures, which are decoded whole: JPEG, PNG, BMP and WebP."""

from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from nephroloop.errors import DamagedSlideError, SlideError
from nephroloop.slides.colour import PixelFormat, on_white, used_bits, usual_mode
from nephroloop.slides.pyramid import Scan
from nephroloop.slides.slide import ArrayPyramid
from nephroloop.slides.tiles import Opener

MAX_PICTURE_PX = 16_384
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP")
_PNG_DEPTH_OFFSET = 24

Image.MAX_IMAGE_PIXELS = None  # Pillow's limit is below ours, which is checked before decoding.


def read_picture(name: str, opener: Opener, upright: bool) -> Scan | None:
    """None if the file is in another format. `upright` applies its EXIF orientation."""
    with opener() as file:
        try:
            image = Image.open(file, formats=_FORMATS)
            check_picture_size(name, *image.size)
            pixels = _decode(name, image, file)
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if upright else 1
        except Image.UnidentifiedImageError:
            return None
        except (OSError, SyntaxError, ValueError, RuntimeError) as error:
            raise DamagedSlideError(name) from error
    dots_per_inch = zip(("mm_x", "mm_y"), image.info.get("dpi", (0, 0)), strict=True)
    scale = {key: 25.4 / float(dots) for key, dots in dots_per_inch if dots > 0}
    return Scan(ArrayPyramid(turned_upright(pixels, orientation)), scale)


def check_picture_size(name: str, width: int, height: int) -> None:
    if max(width, height) > MAX_PICTURE_PX:
        raise too_large_error(name)


def too_large_error(name: object) -> SlideError:
    return SlideError(
        name,
        f"is a plain picture over {MAX_PICTURE_PX:,} pixels on a side. "
        "Save it as an upright, tiled, pyramidal TIFF.",
    )


def turned_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF or TIFF orientation, from 1 to 8, to RGB uint8."""
    if orientation == 1:
        return pixels
    image = Image.fromarray(pixels)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


def _decode(name: str, image: Image.Image, file: BinaryIO) -> np.ndarray:
    file.seek(_PNG_DEPTH_OFFSET)
    if image.format != "PNG" or file.read(1) != bytes([16]):
        return on_white(image)
    # Pillow 12 keeps only the high byte of 16-bit colour, where a 12-bit camera's picture is black.
    import imagecodecs

    file.seek(0)
    samples = np.atleast_3d(imagecodecs.png_decode(file.read()))
    mode = usual_mode(name, samples.shape[2])
    return PixelFormat(mode, used_bits(name, samples[..., : len(mode.rstrip("A"))])).to_rgb(samples)
