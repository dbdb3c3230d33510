"""Turn stored samples of any colour mode and depth into RGB uint8."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from nephroloop.errors import SlideError

# What cameras and scanners record. Files often say 16 whatever it is.
_DEPTHS = (8, 10, 12, 14, 16, 24, 32)


@dataclass(frozen=True, eq=False)
class PixelFormat:
    mode: str
    """Pillow's name for the bands, such as L, RGBA or CMYK."""
    bits: int = 8
    """How many bits the values span. 0 for floats from 0 to 1."""
    palette: np.ndarray | None = None
    """uint8 (entries, 3), if the first band is an index into it or is inverted."""

    def to_rgb(self, samples: np.ndarray) -> np.ndarray:
        """RGB uint8 (height, width, 3) from (height, width, bands). Transparency becomes white."""
        pixels = _to_bytes(samples, self.bits)
        if self.palette is not None:
            return self.palette[pixels[..., 0]]
        if self.mode == "RGB":
            return pixels
        if self.mode == "RGBA" and pixels[..., 3].min() == 255:  # As OpenSlide's tiles mostly are.
            return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
        return on_white(Image.frombytes(self.mode, pixels.shape[1::-1], pixels.tobytes()))


def on_white(image: Image.Image) -> np.ndarray:
    """RGB uint8 (height, width, 3) of an 8-bit picture in any of Pillow's modes."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def usual_mode(name: object, bands: int) -> str:
    """The colour mode of samples that come with none."""
    if bands > 4:
        raise channels_error(name, bands)
    return ("L", "LA", "RGB", "RGBA")[bands - 1]


def channels_error(name: object, count: int) -> SlideError:
    return SlideError(
        name,
        f"has {count} channels, as a fluorescence image does. Only brightfield stains can be "
        "read: give the PAS, H&E, silver or trichrome slide, in RGB.",
    )


def used_bits(name: object, samples: np.ndarray) -> int:
    """The least usual depth that holds the values. In brightfield, the brightest is near white."""
    if samples.dtype == np.uint8:
        return 8
    finite = samples[np.isfinite(samples)] if samples.dtype.kind == "f" else samples
    darkest, brightest = float(finite.min(initial=0)), float(finite.max(initial=0))
    if darkest < -0.1 * brightest or brightest >= 2 ** _DEPTHS[-1]:
        raise SlideError(
            name,
            f"has {samples.dtype} pixels from {darkest:.3g} to {brightest:.3g}, which are not "
            "brightnesses. Export it as 8-bit RGB.",
        )
    if samples.dtype.kind != "f":
        return next(bits for bits in _DEPTHS if brightest < 2**bits)
    # Floats overshoot white after a filter or a flat-field correction.
    return next(bits for bits in (0, *_DEPTHS) if brightest < 1.25 * 2**bits)


def _to_bytes(samples: np.ndarray, bits: int) -> np.ndarray:
    if samples.dtype == np.uint8 and bits == 8:
        return samples
    if samples.dtype.kind == "f":
        white = 2.0**bits - 1 if bits else 1.0
        scaled = np.nan_to_num(samples.astype(np.float32) * (255 / white), nan=255).round()
    else:
        scaled = samples >> (bits - 8) if bits >= 8 else samples * (255 / (2**bits - 1))
    return scaled.clip(0, 255).astype(np.uint8)
