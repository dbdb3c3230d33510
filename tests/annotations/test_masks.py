"""Masks as people save them."""

import io

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, PngImagePlugin
from skimage.measure import label

from nephroloop.annotations import tracing
from nephroloop.annotations.class_map import ClassMap
from nephroloop.annotations.formats import mask_pixels
from nephroloop.annotations.formats.files import encode_layers, parse_layers
from nephroloop.annotations.geometry import rasterise
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.errors import LabelError
from nephroloop.slides.box import Box

RED, GREEN, BLACK, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 0), (255, 255, 255)
NORMAL, SCLEROTIC = "glomerulus", "sclerotic glomerulus"


def picture(background, *values, dtype=np.uint8):
    """A square of 20 pixels for each value."""
    pixels = np.full((40, 100, *np.shape(background)), background, dtype)
    for index, value in enumerate(values):
        pixels[10:30, 5 + 30 * index : 25 + 30 * index] = value
    return Image.fromarray(pixels)


def with_palette(image, *colours):
    image.putpalette(np.ravel(colours).tolist())
    return image


def read(image, *classes, **options):
    image.save(file := io.BytesIO(), "PNG", **options)
    layers = parse_layers("a.mask.png", file.getvalue(), ClassMap.parse("", classes))
    return [(shape.group, round(shape.geometry.area)) for m in layers for shape in m.shapes]


ONE_OBJECT = {
    "red on black": picture(BLACK, RED),
    "red on white": picture(WHITE, RED),
    "red on transparent": picture((9, 9, 9, 0), (*RED, 90)),
    "black on transparent": picture((*BLACK, 0), (*BLACK, 255)),
    "grey and alpha": picture((0, 255), (255, 255)),
    "16-bit white": picture(0, 65535, dtype=np.uint16),
    "black last in the palette": with_palette(picture(1, 0), RED, BLACK),
    "QuPath's white palette": with_palette(picture(0, 1), WHITE, RED),
}


@pytest.mark.parametrize("kind", ONE_OBJECT)
def test_one_colour_is_the_first_class(kind):
    assert read(ONE_OBJECT[kind]) == [(NORMAL, 400)]


def test_255_beside_class_values_is_ignored():
    assert read(picture(0, 1, 255)) == [(NORMAL, 400), ("ignore", 400)]


def test_several_colours_are_refused_until_they_are_mapped():
    with pytest.raises(LabelError, match=r"is in colour .*'#00ff00=glomerulus'"):
        read(picture(BLACK, RED, GREEN))
    mapped = read(picture(BLACK, RED, GREEN), f"#FF0000={SCLEROTIC}", f"#00ff00={NORMAL}")
    assert sorted(mapped) == [(NORMAL, 400), (SCLEROTIC, 400)]


def test_a_value_for_each_object_keeps_those_that_touch_apart():
    pixels = np.pad(np.repeat([[1, 2, 300]], 20, axis=1).repeat(20, axis=0), 5).astype(np.uint16)
    assert read(Image.fromarray(pixels), f"*={NORMAL}") == [(NORMAL, 400)] * 3


def test_black_on_white_is_refused_until_it_is_said_which_is_the_object():
    with pytest.raises(LabelError, match="'0=glomerulus,255=background'"):
        read(picture(255, 0))
    assert read(picture(255, 0), f"0={NORMAL}", "255=background") == [(NORMAL, 400)]


def test_a_stray_pixel_beside_an_object_is_a_part_of_it():
    image = picture(0, 1)
    image.putpixel((27, 20), 1)
    assert read(image) == [(NORMAL, 400)]


@given(arrays(np.uint8, (9, 11), elements=st.integers(0, 2)))
def test_tiles_leave_no_seam_and_pixels_that_touch_at_a_corner_are_one_object(values):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tracing, "TILE_PX", 3)
        found = tracing.outlines_by_value(values)
    for value in (1, 2):
        outlines = found.get(value, [])
        assert np.array_equal(rasterise(outlines, Box(0, 0, 11, 9)), values == value)
        assert len(outlines) == label(values == value, connectivity=2).max()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "I;16", "L", "P"])
def test_reading_in_strips_gives_the_pictures_own_values(mode, monkeypatch):
    monkeypatch.setattr(mask_pixels, "_STRIP_ROWS", 7)
    values = np.random.default_rng(0).integers(0, 4, (6, 5), np.uint8).repeat(5, 0).repeat(4, 1)
    Image.fromarray(values).convert(mode).save(file := io.BytesIO(), "PNG")
    pixels, names = mask_pixels.read_pixels(Image.open(file), file.getvalue())
    assert np.array_equal(np.vectorize(names.get)(pixels), values.astype(str))


def test_a_mask_of_ours_that_was_edited_is_read_from_its_pixels():
    shapes = tuple(Shape(shapely.box(10 * i, 0, 10 * i + 10, 10), NORMAL) for i in range(2))
    (content,) = encode_layers("a.mask.png", [Layer("Glomeruli", shapes)]).values()
    image, chunks = Image.open(io.BytesIO(content)), PngImagePlugin.PngInfo()
    chunks.add_text("nephroloop", image.info["nephroloop"])
    chunks.add(*image.private_chunks[0])
    assert read(image, pnginfo=chunks) == [(NORMAL, 100)] * 2
    (edited := image.copy()).paste(0, (15, 0, 20, 10))
    assert read(edited, pnginfo=chunks) == [(NORMAL, 150)]
