"""Open a slide or a plain picture from disk."""

from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL.Image import Image

from nephroloop.errors import EmptySlideError, SlideError
from nephroloop.options.segmenting import SlideOptions
from nephroloop.slides.arrays import ARRAY, as_rgb
from nephroloop.slides.large_image_pyramid import pyramid_of
from nephroloop.slides.pictures import MAX_PICTURE_PX, read_picture, too_large_error
from nephroloop.slides.pyramid import Scan
from nephroloop.slides.scale import Scale, find_scale, scan_corner
from nephroloop.slides.slide import ArrayPyramid, Slide
from nephroloop.slides.tiff import read_tiff
from nephroloop.slides.tiles import Opener

SLIDE_SUFFIXES = (
    ".svs", ".ndpi", ".tif", ".tiff", ".btf", ".dcm", ".mrxs", ".scn", ".bif", ".vms", ".czi",
    ".jpg", ".jpeg", ".png", ".bmp", ".webp",
)  # fmt: skip
SlideLike: TypeAlias = Slide | str | Path | np.ndarray | Image


def open_slide(path: SlideLike, um_per_px: float | None = None) -> Slide:
    """Open a brightfield slide or a plain picture. Its pixels are read as upright RGB.

    Args:
        path: An SVS, NDPI, TIFF, OME-TIFF, JPEG or PNG file, or a DICOM file or its folder. Or
            the pixels themselves: an RGB array of (height, width, 3), or a Pillow image.
        um_per_px: The width of a full-resolution pixel in micrometres. It replaces the file's own
            scale, and is needed where the file states none.

    Returns:
        The slide, with its `width` and `height` in pixels, its `um_per_px` and its `stain`.

    Raises:
        SlideError: The file is missing, damaged, not brightfield or of unknown scale.

    Example:
        >>> slide = nephroloop.open_slide("biopsy.tif")
        >>> width_mm = slide.width * slide.um_per_px / 1000
    """
    um_per_px = SlideOptions(um_per_px=um_per_px).um_per_px
    if isinstance(path, Slide):
        return path if um_per_px is None else replace(path, scale=Scale(um_per_px, "given"))
    if isinstance(path, Image) or hasattr(path, "__array__"):
        pixels = as_rgb(path)  # type: ignore[arg-type]
        if um_per_px is None:
            problem = "has no pixel size. Give um_per_px (0.25 is usual for a 40x scan)."
            raise SlideError("The array", problem)
        return Slide(ARRAY, ArrayPyramid(pixels), Scale(float(um_per_px), "given"))
    if not isinstance(path, str | PathLike):
        problem = f"is of the type {type(path).__name__}. Give a file's path, or an RGB array."
        raise SlideError("The slide", problem)
    path = Path(path).expanduser()
    name = path.absolute().name
    scan = _read(name, _first_dicom(path) if path.is_dir() else path)
    scale = find_scale(name, scan.scale, um_per_px)
    return Slide(name, scan.pyramid, scale, scan.corner, path=path.absolute())


def read_scan(name: str, opener: Opener, upright: bool) -> Scan | None:
    """A TIFF or a plain picture, from its bytes alone. None for the scanners' other formats."""
    if name.lower().endswith(".mrxs"):  # It is a JPEG thumbnail, beside a folder with the slide.
        return None
    return read_tiff(name, opener, upright) or read_picture(name, opener, upright)


def _first_dicom(folder: Path) -> Path:
    """OpenSlide finds the other levels beside any one file of the series."""
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() == ".dcm" and not file.name.startswith("."):
            return file
    raise SlideError(folder, "is a folder with no DICOM files. Name the slides in it instead.")


def _read(name: str, path: Path) -> Scan:
    try:
        if path.stat().st_size == 0:
            raise EmptySlideError(path)
        scan = read_scan(name, lambda: path.open("rb"), upright=True)
    except FileNotFoundError as error:
        raise SlideError(path, "does not exist. Check its name and folder.") from error
    except OSError as error:
        problem = f"cannot be read ({error.strerror}). Check its path and permissions."
        raise SlideError(path, problem) from error
    if scan:
        return scan
    source = _open_source(path)
    corner = scan_corner(source.getInternalMetadata() or {})
    return Scan(pyramid_of(name, source), source.getNativeMagnification(), corner)


def _open_source(path: Path) -> Any:
    """Ask large-image's readers by name: its own search imports them all, which takes a second."""
    for reader in ("openslide", "tifffile", "pil"):
        limit = {"maxSize": MAX_PICTURE_PX} if reader == "pil" else {}
        module = import_module(f"large_image_source_{reader}")
        try:
            # No colour profile is applied, so that every way of reading gives the same pixels.
            return module.open(str(path), noCache=True, style={"icc": False}, **limit)
        except Exception as error:  # Each reader beneath large-image has errors of its own.
            if "too large" in str(error):
                raise too_large_error(path) from error
    raise SlideError(
        path,
        "is damaged or cut off, or is not a slide. Copy it again, or export it as SVS, NDPI, "
        "TIFF, OME-TIFF, DICOM, JPEG or PNG.",
    )
