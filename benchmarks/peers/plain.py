"""The script that one would write first: plain.py SLIDE. Its weights do not affect its time."""

import sys

import large_image
import numpy as np
import segmentation_models_pytorch as smp
import torch

source = large_image.open(sys.argv[1])
network = smp.Unet("tu-resnet18", encoder_weights=None, classes=3).eval()
masks = {}
for tile in source.tileIterator(
    scale={"mm_x": 0.002, "mm_y": 0.002},
    tile_size={"width": 512, "height": 512},
    tile_overlap={"x": 64, "y": 64},
    format=large_image.constants.TILE_FORMAT_NUMPY,
    resample=True,
):
    pixels = np.ascontiguousarray(tile["tile"][..., :3])
    if (pixels[..., 1] < 200).mean() < 0.01:
        continue
    batch = torch.from_numpy(pixels).permute(2, 0, 1)[None].contiguous() / 255
    with torch.no_grad():
        masks[tile["x"], tile["y"]] = network(batch).argmax(1)[0].byte().numpy()
print(len(masks), "tiles")
