"""TIAToolbox with our network: tia.py SLIDE TORCHSCRIPT UM_PER_PX OUT. It runs in `.peers`."""

import sys

import torch
from tiatoolbox.models import IOSegmentorConfig, SemanticSegmentor
from tiatoolbox.models.models_abc import ModelABC


class Ours(ModelABC):
    def __init__(self, path):
        super().__init__()
        self.network = torch.jit.load(path)

    def forward(self, rgb):
        return self.network(rgb)

    @staticmethod
    def infer_batch(model, batch_data, *, device):
        with torch.inference_mode():
            logits = model(batch_data.to(device).permute(0, 3, 1, 2) / 255)
            return logits.softmax(1).permute(0, 2, 3, 1).cpu().numpy()

    @staticmethod
    def postproc(image):
        return image.argmax(-1)


if __name__ == "__main__":
    slide, network, um_per_px, out = sys.argv[1:]
    scale = {"units": "mpp", "resolution": float(um_per_px)}
    tiling = IOSegmentorConfig(
        input_resolutions=[scale],
        output_resolutions=[scale],
        save_resolution=scale,
        patch_input_shape=(512, 512),
        patch_output_shape=(512, 512),
        stride_shape=(448, 448),
    )
    SemanticSegmentor(Ours(network), batch_size=4, verbose=False).run(
        [slide], ioconfig=tiling, patch_mode=False, save_dir=out, overwrite=True, output_type="zarr"
    )
