"""The pixels of a PNG mask as one number each, whichever way the picture stores them."""

import io
import struct
import zlib
from collections.abc import Iterator

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

from nephroloop.annotations.tracing import values_in

BLACK, WHITE = "0", "255"
_STRIP_ROWS = 256
_BYTES_PER_PIXEL = {"LA": 2, "I;16B": 2, "RGB": 3, "RGBA": 4}
_OPAQUE = 1 << 24


def read_pixels(image: PngImageFile, content: bytes) -> tuple[np.ndarray, dict[int, str]]:
    """The values (height, width), and a name for each that occurs, such as "2" or "#ff0000"."""
    is_colour = len(image.getbands()) > 1
    values = np.zeros(image.size[::-1], np.uint16 if image.mode == "I;16" else np.uint8)
    found: dict[int, int] = {}
    for top, strip in _strips(image, content):
        pixels = _colours(strip) if is_colour else np.asarray(strip).astype(values.dtype)
        rows = values[top : top + len(pixels)]
        for value in values_in(pixels):
            index = found.setdefault(value, len(found) if is_colour else value)
            if is_colour and index > 255:
                raise ValueError("it has over 256 colours, as a picture or a smoothed mask has")
            if is_colour and index:
                rows[pixels == value] = index
        if not is_colour and pixels.any():
            rows[:] = pixels
    if is_colour:
        return values, _colour_names(found)
    return values, _palette_names(image, list(found)) or {value: str(value) for value in found}


def _colours(strip: Image.Image) -> np.ndarray:
    """uint32: red in the lowest byte, then green and blue, and `_OPAQUE` unless transparent."""
    packed = np.asarray(strip.convert("RGBA")).view("<u4")[..., 0]
    return packed % _OPAQUE + (packed >= _OPAQUE) * np.uint32(_OPAQUE)


def _colour_names(found: dict[int, int]) -> dict[int, str]:
    """Transparent is background. On it, even black paint is an object."""
    opaque = [colour for colour in found if colour >= _OPAQUE] or list(found)
    if len(opaque) == 1 and len(found) > 1:
        name = _name(*opaque[0].to_bytes(4, "little")[:3])
        own = name if name != BLACK else "#000000"
        return {index: own if colour in opaque else BLACK for colour, index in found.items()}
    return {
        index: _name(*colour.to_bytes(4, "little")[:3]) if colour in opaque else BLACK
        for colour, index in found.items()
    }


def _palette_names(image: PngImageFile, used: list[int]) -> dict[int, str]:
    """Its colours, if the palette is in no order: a PNG optimiser may put black last."""
    palette = image.getpalette() if image.mode == "P" else None
    if not palette or 3 * max(used) >= len(palette):
        return {}
    names = {index: _name(*palette[3 * index : 3 * index + 3]) for index in (0, *used)}
    is_reordered = names[0] != BLACK and BLACK in names.values()
    is_white_on_black = len(used) == 2 and set(names.values()) == {BLACK, WHITE}
    return {index: names[index] for index in used} if is_reordered or is_white_on_black else {}


def _name(red: int, green: int, blue: int) -> str:
    return str(red) if red == green == blue else f"#{red:02x}{green:02x}{blue:02x}"


def _strips(image: PngImageFile, content: bytes) -> Iterator[tuple[int, Image.Image]]:
    """Pillow holds a colour picture in 4 bytes a pixel, 1 GB at the limit, so it gets strips."""
    (width, height), layout = image.size, str(image.tile[0].args)
    tops = range(0, height, _STRIP_ROWS)
    if layout not in _BYTES_PER_PIXEL or image.info.get("interlace"):
        yield from ((t, image.crop((0, t, width, min(height, t + _STRIP_ROWS)))) for t in tops)
        return
    stream, pending = zlib.decompressobj(), b"".join(_pixel_chunks(content))
    row_above = bytes(stride := 1 + width * _BYTES_PER_PIXEL[layout])
    for top in tops:
        # A row is stored as its difference from the row above, so that row goes first, unfiltered.
        rows = min(_STRIP_ROWS, height - top)
        stored = zlib.compress(row_above + stream.decompress(pending, rows * stride), 0)
        strip = Image.frombytes(image.mode, (width, rows + 1), stored, "zip", layout)
        row_above = b"\0" + strip.crop((0, rows, width, rows + 1)).tobytes("raw", layout)
        pending = stream.unconsumed_tail
        yield top, strip.crop((0, 1, width, rows + 1))


def _pixel_chunks(content: bytes) -> Iterator[bytes]:
    file = io.BytesIO(content[8:])
    while len(head := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        data = file.read(length + 4)[:length]
        if kind == b"IDAT":
            yield data
