import shutil

import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

from nephroloop import open_slide
from nephroloop.errors import SlideError
from nephroloop.slides.box import Box
from nephroloop.slides.jpeg_pyramid import JpegPyramid
from nephroloop.synthetic.scanner import write_slide
from tests.helpers import filled, found_mm2, save_picture
from tests.slides.ndpi import write_ndpi

PER_CM = {"resolution": (1e4, 1e4), "resolutionunit": "CENTIMETER"}


def write_tiff(**options):
    return lambda path, pixels: tifffile.imwrite(path, pixels, metadata=None, **PER_CM, **options)


def write_svs(description="|AppMag = 10|MPP = 1.0", **options):
    def write(path, pixels):
        text = "Aperio Image Library v12\n1001x777 (240x240) JPEG/RGB Q=90" + description
        tiling = {"tile": (240, 240), "compression": "jpeg"} | options
        tifffile.imwrite(path, pixels, description=text, metadata=None, **tiling)

    return write


def write_ome(compression, planar=False):
    def write(path, pixels):
        size = {"PhysicalSizeX": 1.0, "PhysicalSizeY": 1.0, "axes": "CYX" if planar else "YXS"}
        photometric = "minisblack" if planar else "rgb"
        options = {"tile": (256, 256), "compression": compression, "photometric": photometric}
        levels = [pixels, np.asarray(Image.fromarray(pixels).reduce(2))]
        levels = [np.moveaxis(level, 2, 0) for level in levels] if planar else levels
        with tifffile.TiffWriter(path, ome=True) as tiff:
            tiff.write(levels[0], subifds=1, metadata=size, **options)
            tiff.write(levels[1], subfiletype=1, **options)

    return write


FORMATS = {
    "pyramid.tif": lambda path, pixels: write_slide(path, pixels, 1),
    "halving.TIFF": lambda path, pixels: write_slide(path, pixels, 1, (1, 2, 4)),
    "deflate.tif": write_tiff(tile=(256, 256), compression="zlib"),
    "strips.tif": write_tiff(compression="lzw"),
    "big.tif": write_tiff(bigtiff=True, tile=(256, 256), compression="jpeg"),
    "16-bit.tif": lambda path, pixels: write_tiff()(path, pixels.astype(np.uint16) * 257),
    "a b.1.svs": write_svs(),
    "rgb.svs": write_svs(compressionargs={"outcolorspace": "rgb"}, subsampling=(1, 1)),
    "jpeg2000.svs": write_svs(compression=33005),
    "jpeg.ome.tif": write_ome("jpeg"),
    "deflate.ome.tiff": write_ome("zlib"),
    "channels.ome.tif": write_ome("zlib", planar=True),
    "renamed-ome.tif": write_ome("zlib"),
    "scan.ndpi": write_ndpi,
}


@pytest.fixture(scope="module")
def pixels(biopsy):
    return np.ascontiguousarray(biopsy.pixels[500:1277, 800:1801])


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_pixels_and_scale(name, pixels, tmp_path):
    FORMATS[name](tmp_path / name, pixels)
    slide = open_slide(tmp_path / name)
    assert (slide.name, slide.width, slide.height, slide.um_per_px) == (name, 1001, 777, 1)
    for um_per_px in (1, 3, 8):
        box = Box(0, 0, 1001 // um_per_px, 777 // um_per_px)
        area = box.scaled(um_per_px)
        expected = np.asarray(Image.fromarray(pixels).resize(box[2:], Image.BILINEAR, area))
        assert np.abs(slide.read(box, um_per_px).astype(int) - expected).mean() < 7


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("share", [0.001, 0.5, 0.98])
def test_a_cut_off_slide_is_refused_by_name(name, share, pixels, tmp_path):
    path = tmp_path / name
    FORMATS[name](path, pixels)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(SlideError, match=f"{name} is damaged or cut off"):
        open_slide(path)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_cut_off_picture_is_refused_by_name(name, pixels, tmp_path):
    path = save_picture(tmp_path / name, pixels)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SlideError, match=f"{name} is damaged or cut off"):
        assert open_slide(path, 1).tissue


def test_zeroed_tiles_are_an_error_and_not_glass(pixels, tmp_path):
    path = tmp_path / "zeroed.tif"
    write_slide(path, pixels, 1, (1,))
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(SlideError, match=r"zeroed\.tif is damaged"):
        assert open_slide(path).tissue


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L", "CMYK"])
def test_a_plain_picture_opens_in_any_colour_mode(mode, tmp_path):
    path = tmp_path / ("a.jpg" if mode == "CMYK" else "a.png")
    Image.fromarray(filled(5000, 40, (102, 102, 102))).convert(mode).save(path)
    assert np.abs(open_slide(path, 2).read(Box(0, 0, 2500, 20), 4).astype(int) - 102).max() <= 2


def test_transparent_pixels_are_white(tmp_path):
    path = save_picture(tmp_path / "a.png", np.zeros((64, 64, 4), np.uint8))
    assert (open_slide(path, 1).read(Box(0, 0, 64, 64), 1) == 255).all()


@pytest.mark.parametrize("dpi", [None, 72, 96, 300, 1200])
@pytest.mark.parametrize("tile", [None, (256, 256)])
def test_no_scale_or_a_printers_scale_is_an_error_naming_the_option(dpi, tile, tmp_path):
    path = tmp_path / "bare.tif"
    resolution = {"resolution": (dpi, dpi), "resolutionunit": "INCH"} if dpi else {}
    tifffile.imwrite(path, filled(1000, 500), tile=tile, **resolution)
    with pytest.raises(SlideError, match=r"bare\.tif does not say .* --um-per-px"):
        open_slide(path)
    assert found_mm2(open_slide(path, 2).tissue) == pytest.approx(2, rel=0.02)


def test_objective_power_alone_gives_a_stated_estimate(pixels, tmp_path, caplog):
    write_svs("|AppMag = 40")(tmp_path / "a.svs", pixels)
    scale = open_slide(tmp_path / "a.svs").scale
    assert (scale.um_per_px, scale.source) == (0.25, "estimated from the objective")
    assert "0.25 µm/px is an estimate" in caplog.text


def test_pixels_that_are_not_square_are_refused(pixels, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pixels, resolution=(1e4, 2e4), resolutionunit="CENTIMETER")
    with pytest.raises(SlideError, match="not square"):
        open_slide(tmp_path / "a.tif")


def test_a_pixel_does_not_depend_on_the_box_around_it(biopsy_slide):
    whole = biopsy_slide.read(Box(-20, -20, 700, 500), 2.7)
    part = biopsy_slide.read(Box(333, 301, 461, 400), 2.7)
    assert np.abs(whole[321:420, 353:481].astype(int) - part).max() <= 1
    assert (whole[:20] == 255).all()


def test_the_fast_reader_matches_openslide_on_a_scanners_svs(data):
    path = data / "formats/slides/CMU-1-Small-Region.svs"
    slide = open_slide(path)
    assert isinstance(slide.pyramid, JpegPyramid)
    expected = openslide.OpenSlide(path).read_region((900, 700), 0, (700, 900)).convert("RGB")
    assert slide.um_per_px == 0.499
    assert np.array_equal(slide.read(Box(900, 700, 1600, 1600), 0.499), expected)


@pytest.mark.parametrize("given", ["boxes_0.dcm", "boxes_1.dcm", ""])
def test_any_file_of_a_dicom_series_or_its_folder_opens_the_whole(given, data, tmp_path):
    for name in ("boxes_0.dcm", "boxes_1.dcm"):
        shutil.copy(data / "formats/slides" / name, tmp_path)
    slide = open_slide(tmp_path / given, 1)
    reference = openslide.OpenSlide(tmp_path / "boxes_0.dcm")
    assert (slide.width, slide.height) == reference.dimensions
    expected = reference.read_region((0, 0), 0, reference.dimensions).convert("RGB")
    assert np.array_equal(slide.read(slide.extent(1), 1), expected)


def test_dicom_gives_its_scale(data):
    assert open_slide(data / "formats/slides/sm_image.dcm").um_per_px == 0.499


def test_levels_that_are_not_marked_as_reduced_are_used(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for side in (1024, 256):
            layout = {"tile": (256, 256), "compression": "jpeg", "metadata": None}
            tiff.write(filled(side, side), **layout, **PER_CM)
    assert max(open_slide(tmp_path / "a.tif").pyramid.downsamples) == 32


def test_a_scale_from_numpy_is_a_plain_number(biopsy_path):
    assert type(open_slide(biopsy_path, np.float64(2)).um_per_px) is float


def test_tile_sizes_that_are_fractions_are_damage(tmp_path):
    write_slide(path := tmp_path / "a.tif", filled(200, 200), 1, (1,))
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags["TileByteCounts"].overwrite(9.5, dtype="f")
    with pytest.raises(SlideError, match="damaged"):
        open_slide(path)
