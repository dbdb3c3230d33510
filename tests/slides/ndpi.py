"""A one-level Hamamatsu NDPI: a TIFF with one JPEG strip, its directory last, and 64-bit links."""

import io
import struct

from PIL import Image

ASCII, SHORT, LONG, RATIONAL, FLOAT = 2, 3, 4, 5, 11


def write_ndpi(path, pixels, gap=0):
    """At 1 µm/px. `gap` bytes before the directory take no room on disk."""
    jpeg = io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=92, subsampling=0)
    strip = jpeg.getvalue() + b"\0" * (jpeg.tell() % 2)
    extras = struct.pack("<3H2I", 8, 8, 8, 10_000, 1) + b"Hamamatsu\0"
    bits, resolution, maker, data = 12, 18, 26, 12 + len(extras)
    height, width = pixels.shape[:2]
    (lens,) = struct.unpack("<I", struct.pack("<f", 10))
    tags = [
        (256, LONG, 1, width), (257, LONG, 1, height), (258, SHORT, 3, bits), (259, SHORT, 1, 7),
        (262, SHORT, 1, 6), (271, ASCII, 10, maker), (273, LONG, 1, data), (277, SHORT, 1, 3),
        (278, LONG, 1, height), (279, LONG, 1, jpeg.tell()), (282, RATIONAL, 1, resolution),
        (283, RATIONAL, 1, resolution), (296, SHORT, 1, 3), (65420, LONG, 1, 1),
        (65421, FLOAT, 1, lens), (65424, LONG, 1, 0),
    ]  # fmt: skip
    directory = struct.pack("<H", len(tags)) + b"".join(struct.pack("<2H2I", *tag) for tag in tags)
    header = b"II*\0" + struct.pack("<Q", data + len(strip) + gap)
    with path.open("wb") as file:
        file.write(header + extras + strip)
        file.seek(gap, io.SEEK_CUR)
        file.write(directory + bytes(8 + 4 * len(tags)))
