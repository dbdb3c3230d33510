"""Read a TIFF's directories: which image is the slide, with its levels, planes and scale."""

import logging
import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
import tifffile

from nephroloop.errors import DamagedSlideError, NephroloopError
from nephroloop.slides.colour import channels_error
from nephroloop.slides.focus import several_images_error, sharpest_plane
from nephroloop.slides.jpeg_pyramid import JpegPyramid, is_tiled_jpeg
from nephroloop.slides.pictures import check_picture_size, turned_upright
from nephroloop.slides.pyramid import Pyramid, Scan, level_box
from nephroloop.slides.slide import ArrayPyramid
from nephroloop.slides.tiff_damage import checked_pages
from nephroloop.slides.tiff_pyramid import Pages, TiffPyramid
from nephroloop.slides.tiff_scale import stated_scale
from nephroloop.slides.tiles import LARGEST_CACHED_BYTES, WIDEST_TILE_PX, Opener

# tifffile logs what it finds wrong with a file; our one message says it.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)

_ASSOCIATED = re.compile(r"\b(label|macro|thumbnail|overview)\b(?! *=)", re.IGNORECASE)
# Up to this size the stored coarser levels are not used, since each writer filters them in its own
# way: a lossless file then gives exactly the figures of a PNG.
_FULL_RESOLUTION_ONLY_PX = 2**25


def read_tiff(name: str, opener: Opener, upright: bool) -> Scan | None:
    """None if the file is no TIFF, or is one for large-image to read. A cut-off file is an error.

    Unless `upright`, a TIFF that is stored turned is left to large-image too.
    """
    with opener() as file:
        if (magic := file.read(3)) not in (b"II*", b"II+", b"MM\0"):
            return None
        # Only Hamamatsu stretches a classic TIFF past 4 GB, and tifffile knows that by name alone.
        is_ndpi = (magic == b"II*" and file.seek(0, 2) >= 2**32) or None
        file.seek(0)
        try:
            with tifffile.TiffFile(file, is_ndpi=is_ndpi) as tiff:
                return _scan(name, opener, tiff, upright)
        except NephroloopError:
            raise
        except Exception as error:  # A damaged directory can make tifffile raise nearly anything.
            raise DamagedSlideError(name) from error


def _scan(name: str, opener: Opener, tiff: tifffile.TiffFile, upright: bool) -> Scan | None:
    pages = checked_pages(tiff)
    # These makers' tiles overlap, or lie elsewhere than their grid says.
    if tiff.is_philips or tiff.is_bif or tiff.is_scn or tiff.is_ndpi:
        return None
    series = _main_series(name, tiff)
    page = series.keyframe
    orientation = page.tags.valueof("Orientation", 1)
    if "MedScan" in page.software or not _is_decodable(series) or not (upright or orientation == 1):
        return None
    planes = _planes(name, series)
    if len(series) == 1 and is_tiled_jpeg(page):
        # Never the label or macro image, which may name the patient, nor an OME file's others.
        others = pages[len(tiff.pages) :] if tiff.is_ome else pages
        levels = [p for p in others if is_tiled_jpeg(p) and not _ASSOCIATED.search(p.description)]
        by_downsample = _by_downsample([[own] for own in (page, *levels)])
        pyramid: Pyramid = JpegPyramid.of(name, opener, {d: p[0] for d, p in by_downsample.items()})
    elif page.is_svs and len(planes) == 1:
        return None  # OpenSlide knows the colours of Aperio's JPEG 2000.
    else:
        pyramid = sharpest_plane(name, [_pyramid(name, opener, levels) for levels in planes])
    if orientation != 1:
        pyramid = ArrayPyramid(turned_upright(_whole(name, pyramid), orientation))
    return Scan(pyramid, stated_scale(tiff, series))


def _main_series(name: str, tiff: tifffile.TiffFile) -> tifffile.TiffPageSeries:
    """The largest image. Another of the same scale is a second scene, which must not be dropped."""
    images = [s for s in tiff.series if not _ASSOCIATED.search(s.name)] or tiff.series
    main, *others = sorted(images, key=lambda s: -s.keyframe.imagewidth * s.keyframe.imagelength)
    width, height = main.keyframe.imagewidth, main.keyframe.imagelength
    scenes = [
        other
        for other in others
        if (page := other.keyframe).imagewidth * page.imagelength > 0.1 * width * height
        and not (page.is_reduced or page.is_mask or _ASSOCIATED.search(page.description))
        and not (page.imagewidth < 0.75 * width and _is_in_proportion(page, width, height))
        and stated_scale(tiff, other) == stated_scale(tiff, main)
    ]
    if scenes:
        raise several_images_error(name, 1 + len(scenes))
    return main


def _is_in_proportion(page: tifffile.TiffPage, width: int, height: int) -> bool:
    return math.isclose(page.imagewidth * height, page.imagelength * width, rel_tol=0.02)


def _is_decodable(series: tifffile.TiffPageSeries) -> bool:
    page = series.keyframe
    is_subsampled = page.is_subsampled and page.compression not in tifffile.TIFF.IMAGE_COMPRESSIONS
    return (
        page.compression in tifffile.TIFF.DECOMPRESSORS
        and page.imagedepth == 1
        and max(page.tilewidth, page.tilelength) <= WIDEST_TILE_PX
        and not (is_subsampled or series.is_multifile)
        and all(own is not None for own in series)
    )


def _planes(name: str, series: tifffile.TiffPageSeries) -> list[list[Pages]]:
    """For each focal plane, its levels from the finest."""
    order = np.arange(len(series))[:, None]
    axes, shape = series.axes.split("Y")[0], series.shape
    if "C" in axes and math.prod(shape[: len(axes)]) == len(series):
        channels = shape[axes.index("C")]
        if channels * series.keyframe.samplesperpixel != 3:
            raise channels_error(name, channels)
        order = np.moveaxis(order.reshape(shape[: len(axes)]), axes.index("C"), -1)
        order = order.reshape(-1, channels)
    levels = [level for level in series.levels if len(level) == len(series)]
    return [[[level[i] for i in plane] for level in levels] for plane in order.tolist()]


def _by_downsample(levels: Sequence[Pages]) -> dict[int, Pages]:
    """The levels that are the first one, reduced by a whole number."""
    first, fitting = levels[0][0].keyframe, {}
    for level in reversed(levels):
        page = level[0].keyframe
        downsample = max(1, round(first.imagewidth / page.imagewidth))
        misfits: Iterable[float] = (
            first.imagewidth / downsample - page.imagewidth,
            first.imagelength / downsample - page.imagelength,
        )
        if max(map(abs, misfits)) < 1:
            fitting[downsample] = level
    return fitting


def _pyramid(name: str, opener: Opener, levels: Sequence[Pages]) -> Pyramid:
    page = levels[0][0].keyframe
    is_small = page.imagewidth * page.imagelength <= _FULL_RESOLUTION_ONLY_PX
    has_huge_strips = (
        not page.is_tiled and 3 * page.rowsperstrip * page.imagewidth >= LARGEST_CACHED_BYTES
    )
    if has_huge_strips:
        check_picture_size(name, page.imagewidth, page.imagelength)
    pyramid = TiffPyramid(name, opener, _by_downsample(levels[:1] if is_small else levels))
    return ArrayPyramid(_whole(name, pyramid)) if has_huge_strips else pyramid


def _whole(name: str, pyramid: Pyramid) -> np.ndarray:
    check_picture_size(name, pyramid.width, pyramid.height)
    return pyramid.read(1, level_box(pyramid, 1))
