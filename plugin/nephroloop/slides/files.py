"""Open a slide or a plain picture from disk."""

from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from nephroloop.errors import EmptySlideError, SlideError
from nephroloop.options.segmenting import SlideOptions
from nephroloop.slides.jpeg_pyramid import JpegPyramid
from nephroloop.slides.large_image_pyramid import pyramid_of
from nephroloop.slides.scale import find_scale, scan_corner
from nephroloop.slides.slide import Slide
from nephroloop.slides.tiff import Opener, Tiff, inspect_tiff

_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
SLIDE_SUFFIXES = (
    ".svs", ".ndpi", ".tif", ".tiff", ".btf", ".dcm", ".mrxs", ".scn", ".bif", ".vms", ".czi",
    *_PICTURE_SUFFIXES,
)  # fmt: skip
MAX_PICTURE_PX = 16_384


def open_slide(path: str | Path, um_per_px: float | None = None) -> Slide:
    """Open SVS, NDPI, TIFF, OME-TIFF, DICOM (a file or its folder), or a plain picture.

    `um_per_px` replaces the file's own scale, and is needed where it has none.
    """
    SlideOptions(um_per_px=um_per_px)
    path = Path(path)
    name = path.absolute().name
    file = _first_dicom(path) if path.is_dir() else path

    def opener() -> BinaryIO:
        return file.open("rb")

    tiff = _inspect(file, opener)
    if tiff.aperio_um_per_px:  # Importing large-image would take a tenth of a biopsy's time.
        first, mm = tiff.jpeg_levels[0], tiff.aperio_um_per_px / 1000
        if own := JpegPyramid.fitted(name, opener, tiff, first.width, first.height):
            return Slide(name, own, find_scale(name, {"mm_x": mm}, um_per_px))
    source = _open_source(file, tiff.is_ome)
    pyramid = JpegPyramid.fitted(name, opener, tiff, source.sizeX, source.sizeY)
    scale = find_scale(name, source.getNativeMagnification(), um_per_px)
    corner = scan_corner(source.getInternalMetadata() or {})
    return Slide(name, pyramid or pyramid_of(name, source), scale, corner)


def _first_dicom(folder: Path) -> Path:
    """OpenSlide finds the other levels beside any one file of the series."""
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() == ".dcm" and not file.name.startswith("."):
            return file
    raise SlideError(folder, "is a folder with no DICOM files. Name the slides in it instead.")


def _inspect(path: Path, opener: Opener) -> Tiff:
    try:
        if path.stat().st_size == 0:
            raise EmptySlideError(path)
        return inspect_tiff(path, opener)
    except FileNotFoundError as error:
        raise SlideError(path, "does not exist. Check its name and folder.") from error
    except OSError as error:
        problem = f"cannot be read ({error.strerror}). Check its path and permissions."
        raise SlideError(path, problem) from error


def _open_source(path: Path, is_ome: bool) -> Any:
    """Ask large-image's readers by name: its own search imports them all, which takes a second."""
    readers = ["openslide", "tifffile", "pil"]
    if path.suffix.lower() in _PICTURE_SUFFIXES:
        readers.reverse()
    elif is_ome:
        readers = ["tifffile"]  # OpenSlide would see only its first level, and not its scale.
    for reader in readers:
        limit = {"maxSize": MAX_PICTURE_PX} if reader == "pil" else {}
        module = import_module(f"large_image_source_{reader}")
        try:
            # No colour profile is applied, so that every way of reading gives the same pixels.
            return module.open(str(path), noCache=True, style={"icc": False}, **limit)
        except Exception as error:  # Each reader beneath large-image has errors of its own.
            if "too large" in str(error):
                raise SlideError(
                    path,
                    f"is a plain picture over {MAX_PICTURE_PX:,} pixels on a side. "
                    "Save it as a tiled, pyramidal TIFF.",
                ) from error
    raise SlideError(
        path,
        "is damaged or cut off, or is not a slide. Copy it again, or export it as SVS, NDPI, "
        "TIFF, OME-TIFF, DICOM, JPEG or PNG.",
    )
