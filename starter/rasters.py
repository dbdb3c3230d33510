"""Training images with their labels, as plain arrays that can be packed into one small file.

Reading slides and labels needs the whole plugin. Training on rasters needs only torch and OpenCV,
so the file can be taken to any machine that has a GPU.
"""

import io
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np


@dataclass(frozen=True, eq=False)
class Raster:
    name: str
    pixels: np.ndarray
    """RGB uint8 (height, width, 3)."""
    ruled_out: np.ndarray
    """uint8 (height, width): bit 0 rules out background, and bit i the i-th class. 0 is unknown."""
    um_per_px: float
    anchors: np.ndarray
    """float32 (count, 4): where patches are cut. Each is x, y, a sampling weight and a kind.

    Weights are compared across all rasters. A kind is any number that a layer's recipe cares to
    give, so that it can ask for patches of that kind alone.
    """


def save_rasters(path: Path, rasters: Sequence[Raster], quality: int = 80) -> None:
    """Pixels are stored as lossy WebP of that `quality`, and all else exactly."""
    with zipfile.ZipFile(path, "w") as archive:
        for raster in rasters:
            setting = cv2.IMWRITE_WEBP_QUALITY, quality
            content = io.BytesIO()
            np.savez_compressed(
                content,
                pixels=cv2.imencode(".webp", raster.pixels[..., ::-1], setting)[1],
                ruled_out=cv2.imencode(".png", raster.ruled_out)[1],
                um_per_px=raster.um_per_px,
                anchors=raster.anchors.astype(np.float32),
            )
            archive.writestr(raster.name, content.getvalue())


def load_rasters(path: Path) -> list[Raster]:
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_decode, members, members.values()))


def _decode(name: str, content: bytes) -> Raster:
    arrays = np.load(io.BytesIO(content))
    pixels = np.asarray(cv2.imdecode(arrays["pixels"], cv2.IMREAD_COLOR_RGB))
    ruled_out = np.asarray(cv2.imdecode(arrays["ruled_out"], cv2.IMREAD_GRAYSCALE))
    return Raster(name, pixels, ruled_out, float(arrays["um_per_px"]), arrays["anchors"])
