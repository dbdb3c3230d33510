"""Write pixels as a scanner would: a tiled, pyramidal JPEG TIFF with its scale."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image


def write_slide(
    path: Path, pixels: np.ndarray, um_per_px: float, downsamples: Sequence[int] = (1, 4, 16)
) -> None:
    """`pixels` is RGB uint8 (height, width, 3)."""
    image = Image.fromarray(pixels)
    with tifffile.TiffWriter(path) as tiff:
        for downsample in downsamples:
            tiff.write(
                pixels if downsample == 1 else np.asarray(image.reduce(downsample)),
                tile=(256, 256),
                compression="jpeg",
                compressionargs={"level": 85},
                resolution=(1e4 / um_per_px / downsample,) * 2,
                resolutionunit="CENTIMETER",
                subfiletype=int(downsample > 1),
                metadata=None,
            )
