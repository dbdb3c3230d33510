"""The same picture, stored in every way that loses nothing, is the same slide."""

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from nephroloop import open_slide
from nephroloop.errors import SlideError
from nephroloop.slides import tiff as tiff_reader
from nephroloop.slides.box import Box
from nephroloop.synthetic.scanner import write_slide
from tests.slides.ndpi import write_ndpi


def tiff(convert=lambda pixels: pixels, photometric="rgb", **options):
    def write(path, pixels):
        tifffile.imwrite(path, convert(pixels), photometric=photometric, **options)

    return write


def pillow(mode="RGB", **options):
    return lambda path, pixels: Image.fromarray(pixels).convert(mode).save(path, **options)


def png(convert):
    return lambda path, pixels: path.write_bytes(imagecodecs.png_encode(convert(pixels)))


def times(factor, dtype):
    return lambda pixels: (pixels * float(factor)).astype(dtype)


def bands_first(pixels):
    return np.moveaxis(pixels, 2, 0)


def with_band(value):
    return lambda pixels: np.pad(pixels, ((0, 0), (0, 0), (0, 1)), constant_values=value)


def with_levels(path, pixels):
    with tifffile.TiffWriter(path) as file:
        file.write(pixels, tile=(64, 64), compression="zlib", metadata=None)
        file.write(pixels[::2, ::2], tile=(64, 64), subfiletype=1, metadata=None)


def after_a_thumbnail(path, pixels):
    with tifffile.TiffWriter(path) as file:
        file.write(pixels[::5, ::5], metadata=None)
        file.write(pixels, metadata=None)


def z_stack(arrange=lambda stack: stack, **options):
    def planes(pixels):
        blurred = [cv2.GaussianBlur(pixels, (0, 0), sigma) for sigma in (6, 1.5)]
        return arrange(np.array([blurred[0], pixels, blurred[1]]))

    return tiff(planes, **options)


ENCODINGS = {
    "plain.png": pillow(),
    "alpha.png": pillow("RGBA"),
    "16-bit.png": png(times(257, np.uint16)),
    "12-bit.png": png(times(16, np.uint16)),
    "plain.bmp": pillow(),
    "lossless.webp": pillow(lossless=True),
    "png-named.tif": pillow(format="PNG"),
    "tiff-named.png": tiff(),
    "one-strip.tif": tiff(),
    "lzw.tif": tiff(compression="lzw", predictor=True, rowsperstrip=7),
    "packbits.tif": pillow(compression="packbits"),
    "tiles.tif": tiff(tile=(64, 128), compression="zstd"),
    "jpeg2000.tif": tiff(tile=(128, 128), compression="jpeg2000"),
    "levels.tif": with_levels,
    "thumbnail-first.tif": after_a_thumbnail,
    "planar.tif": tiff(bands_first, planarconfig="separate", rowsperstrip=50),
    "planar-tiles.tif": tiff(bands_first, planarconfig="separate", tile=(64, 64)),
    "alpha.tif": tiff(with_band(255), extrasamples=["unassalpha"]),
    "premultiplied.tif": tiff(with_band(255), extrasamples=["assocalpha"]),
    "spare-band.tif": tiff(with_band(0), extrasamples=["unspecified"]),
    "cmyk.tif": pillow("CMYK"),
    "cmyk-tiles.tif": tiff(lambda p: with_band(0)(255 - p), "separated", tile=(64, 64)),
    "10-bit.tif": tiff(times(4, np.uint16)),
    "12-bit.ome.tif": tiff(times(16, np.uint16), metadata={"SignificantBits": 12}),
    "14-bit.tif": tiff(times(16383 / 255, np.uint16), tile=(64, 64)),
    "big-endian.tif": tiff(times(256, np.uint16), byteorder=">"),
    "8-in-16.tif": tiff(times(1, np.uint16)),
    "signed.tif": tiff(times(1, np.int32)),
    "float.tif": tiff(times(1 / 255, np.float32)),
    "float-255.tif": tiff(times(1, np.float64)),
    "channels.ome.tif": tiff(bands_first, "minisblack", metadata={"axes": "CYX"}),
    "composite.tif": tiff(bands_first, None, imagej=True, metadata={"axes": "CYX"}),
    "z.ome.tif": z_stack(metadata={"axes": "ZYXS"}),
    "z-imagej.tif": z_stack(imagej=True, metadata={"axes": "ZYXS"}),
    "z-pages.tif": z_stack(metadata=None),
    "z-channels.ome.tif": z_stack(
        lambda stack: np.moveaxis(stack, 3, 0), photometric="minisblack", metadata={"axes": "CZYX"}
    ),
}


def crop(biopsy, seed=0):
    width, height = np.random.default_rng(seed).integers(250, 400, 2)
    rows, columns = np.nonzero(biopsy.pixels[::16, ::16, 1] < 180)
    top, left = (max(0, 16 * int(own[len(own) // 2]) - 150) for own in (rows, columns))
    return np.ascontiguousarray(biopsy.pixels[top : top + height, left : left + width])


def all_of(slide):
    return slide.pyramid.read(1, Box(0, 0, *slide.size))


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_lossless_encoding_changes_no_pixel_at_any_scale(name, biopsy, tmp_path):
    pixels = crop(biopsy, list(ENCODINGS).index(name))
    ENCODINGS[name](tmp_path / name, pixels)
    Image.fromarray(pixels).save(tmp_path / "reference.png")
    slide, reference = (open_slide(tmp_path / own, 1) for own in (name, "reference.png"))
    assert np.array_equal(all_of(slide), pixels)
    assert slide.fingerprint == reference.fingerprint
    for um_per_px in (2, 3, 16):
        box = reference.extent(um_per_px)
        assert np.array_equal(slide.read(box, um_per_px), reference.read(box, um_per_px))


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *[(f"a.{suffix}", mode, {}) for suffix in ("tif", "png") for mode in ("P", "L", "LA", "1")],
        ("a.tif", "YCbCr", {}),
        ("a.tif", "YCbCr", {"compression": "jpeg"}),
        ("a.tif", "RGB", {"compression": "jpeg"}),
        ("a.tif", "CMYK", {"compression": "jpeg"}),
        ("a.jpg", "CMYK", {}),
    ],
)
def test_a_lossy_colour_mode_looks_as_it_did_when_saved(name, mode, options, biopsy, tmp_path):
    image = Image.fromarray(crop(biopsy)).convert(mode)
    image.save(tmp_path / name, **options)
    error = all_of(open_slide(tmp_path / name, 1)).astype(int) - np.asarray(image.convert("RGB"))
    assert np.abs(error).mean() <= (6 if options or name == "a.jpg" else 0)


def test_a_tiff_whose_zero_is_white_is_not_a_negative(biopsy, tmp_path):
    gray = crop(biopsy)[..., 1]
    tifffile.imwrite(tmp_path / "a.tif", 255 - gray, photometric="miniswhite")
    assert np.array_equal(all_of(open_slide(tmp_path / "a.tif", 1))[..., 0], gray)


STORED_AS = {
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_turned_picture_is_read_upright(orientation, name, biopsy, tmp_path):
    pixels, exif = crop(biopsy), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(STORED_AS[orientation](pixels)).save(tmp_path / name, exif=exif)
    assert np.abs(all_of(open_slide(tmp_path / name, 1)).astype(int) - pixels).mean() < 6


def ome_size(size, unit, **options):
    sizes = {f"PhysicalSize{axis}": size for axis in "XY"}
    return tiff(ome=True, metadata=sizes | {f"{key}Unit": unit for key in sizes}, **options)


def imagej(per_unit, unit):
    return tiff(imagej=True, resolution=(per_unit, per_unit), metadata={"unit": unit})


HALF_A_MICROMETRE = {
    "imagej-micron.tif": imagej(2, "micron"),
    "imagej-escaped.tif": imagej(2, "\\u00B5m"),
    "imagej-nm.tif": imagej(0.002, "nm"),
    "imagej-mm.tif": imagej(2000, "mm"),
    "ome-nm.tif": ome_size(500, "nm"),
    "ome-um.tif": ome_size(0.5, "um"),
    "ome-and-dpi.tif": ome_size(0.5, "µm", resolution=(300, 300), resolutionunit="inch"),
    "inch.tif": tiff(resolution=(50_800, 50_800), resolutionunit="inch"),
    "micrometre.tif": tiff(resolution=(2, 2), resolutionunit="micrometer"),
    "comma.svs": tiff(
        description="Aperio Image Library\nx|AppMag = 40|MPP = 0,5",
        metadata=None,
        tile=(64, 64),
        compression="jpeg",
    ),
    "dpi.png": pillow(dpi=(50_800, 50_800)),
}


@pytest.mark.parametrize("name", HALF_A_MICROMETRE)
def test_a_stated_scale_is_read_in_any_unit(name, biopsy, tmp_path):
    HALF_A_MICROMETRE[name](tmp_path / name, crop(biopsy))
    scale = open_slide(tmp_path / name).scale
    assert (scale.um_per_px, scale.source) == (0.5, "file")


def two_scenes(path, pixels):
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(pixels)
        file.write(pixels[:200])


def channels(count):
    return tiff(
        lambda p: bands_first(p)[[0] * count], "minisblack", ome=True, metadata={"axes": "CYX"}
    )


REFUSED = {
    "two-channels": (channels(2), "fluorescence"),
    "five-channels": (channels(5), "fluorescence"),
    "lab": (tiff(photometric="cielab"), "CIELAB"),
    "standardised": (tiff(lambda p: (p - p.mean()) / p.std()), "float64 pixels from -"),
    "pages": (tiff(lambda p: np.array([p, p[::-1, ::-1]]), metadata=None), "2 pages or scenes"),
    "scenes": (two_scenes, "2 pages or scenes"),
    "no-unit": (imagej(2, "pixel"), "--um-per-px"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_read_rightly_is_refused_by_name(case, biopsy, tmp_path):
    write, cause = REFUSED[case]
    write(tmp_path / "a.tif", crop(biopsy))
    with pytest.raises(SlideError, match=rf"a\.tif .*{cause}"):
        open_slide(tmp_path / "a.tif")


def test_a_large_lossless_slide_is_read_from_its_stored_levels(biopsy, tmp_path, monkeypatch):
    monkeypatch.setattr(tiff_reader, "_FULL_RESOLUTION_ONLY_PX", 1000)
    with_levels(tmp_path / "a.tif", pixels := crop(biopsy))
    coarse = open_slide(tmp_path / "a.tif", 1).pyramid.read(2, Box(0, 0, 100, 100))
    assert np.array_equal(coarse, pixels[:200:2, :200:2])


def test_empty_tiles_of_a_coarse_level_are_filled_from_the_finer_one(biopsy, tmp_path):
    write_slide(tmp_path / "whole.tif", biopsy.pixels, 1, (1,))
    write_slide(tmp_path / "holed.tif", biopsy.pixels, 1, (1, 4, 8))
    with tifffile.TiffFile(tmp_path / "holed.tif", mode="r+") as file:
        for page in file.pages[1:]:
            page.tags["TileByteCounts"].overwrite([0] * len(page.databytecounts))
    whole, holed = (open_slide(tmp_path / name) for name in ("whole.tif", "holed.tif"))
    for um_per_px in (4, 8):
        box = whole.extent(um_per_px)
        assert np.array_equal(holed.read(box, um_per_px), whole.read(box, um_per_px))


def test_an_ndpi_over_4_gb_is_not_damaged_when_read_without_its_name(biopsy, tmp_path):
    write_ndpi(path := tmp_path / "nameless", crop(biopsy), gap=2**32)
    assert tiff_reader.read_tiff("a", lambda: path.open("rb"), upright=False) is None
