"""MONAI's sliding window with our network: sliding.py SLIDE TORCHSCRIPT UM_PER_PX [DEVICE].

It runs in `.peers`, on the box around the tissue, and prints the seconds that it took once loaded.
"""

import sys
import time

import cv2
import numpy as np
import torch
from monai.data import WSIReader
from monai.inferers import SlidingWindowInferer


def segment(path, network, um_per_px, device):
    reader = WSIReader("openslide")
    slide = reader.read(path)
    scales = [reader.get_mpp(slide, level)[0] for level in range(reader.get_level_count(slide))]
    level = max(n for n, scale in enumerate(scales) if n == 0 or scale <= um_per_px)
    overview, _ = reader.get_data(slide, level=len(scales) - 1)
    x, y, width, height = cv2.boundingRect((overview[1] < 200).astype(np.uint8))
    corner = [round(n * scales[-1] / scales[0]) for n in (y, x)]
    size = [round(n * scales[-1] / scales[level]) for n in (height, width)]
    pixels, _ = reader.get_data(slide, location=corner, size=size, level=level)
    factor = scales[level] / um_per_px
    pixels = cv2.resize(
        pixels.transpose(1, 2, 0), None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA
    )
    rgb = torch.from_numpy(pixels).to(device).permute(2, 0, 1)[None] / 255
    inferer = SlidingWindowInferer((512, 512), 16 if device == "cuda" else 4, overlap=0.125)
    with torch.inference_mode(), torch.autocast(device, enabled=device == "cuda"):
        return inferer(rgb, network).argmax(1)[0].byte().cpu().numpy()


if __name__ == "__main__":
    path, script, um_per_px, device = *sys.argv[1:4], (*sys.argv[4:], "cpu")[0]
    network = torch.jit.load(script, device)
    for _ in range(2 if device == "cuda" else 1):
        start = time.perf_counter()
        mask = segment(path, network, float(um_per_px), device)
    assert mask.any()
    print(time.perf_counter() - start)
