"""The GPU path once loaded: against MONAI and the CPU's masks, and with the paper's finest preset.

Without the real data, the biopsy's cores are synthetic. `--device cpu-float` tries the same code.
"""

import argparse
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.scans import BIOPSY
from benchmarks.speed import PEERS, PEERS_PYTHON, seconds_once_loaded, traced_glomeruli
from nephroloop import Segmenter, load_model, open_slide
from nephroloop.models.model import LayerModel, Model, new_model
from nephroloop.models.network import Network
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.training.recipes import PRESETS
from tests.helpers import dice


def finest_preset() -> Model:
    """Untrained, and made to find nothing, since noise would have far too many outlines."""
    preset = PRESETS["ginley-40x"]
    card = replace(
        load_model().layer(preset.layer).card,
        architecture=preset.architecture, encoder=preset.encoder, um_per_px=preset.um_per_px,
        within=(),
    )  # fmt: skip
    network = Network(card)
    network.body.segmentation_head[0].bias.data[0] = 100
    return new_model("ginley-40x", [LayerModel(card, network.to_safetensors(), b"", b"")], None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=("cuda", "cpu-float"))
    device = parser.parse_args().device
    on_gpu, segmenter = device == "cuda", Segmenter(device=device)
    runs = 3 if on_gpu else 1
    if "NEPHROLOOP_DATA" in os.environ:
        path = BIOPSY.build()
    else:
        drawn = draw_biopsy(length_um=12_500, um_per_px=2).slide
        path = replace(BIOPSY, name="synthetic-40x").build(drawn)
    ours = seconds_once_loaded(segmenter, path, runs)
    print(f"{path.name} on the {segmenter.device}. A default Segment: {ours:.2f} s", flush=True)
    pairs = (own.segment(open_slide(path)) for own in (segmenter, Segmenter(device="cpu")))
    for layer, on_cpu in zip(*pairs, strict=True):
        print(f"{layer.name}: Dice {dice(layer.shapes, on_cpu.shapes):.3f} with the int8 CPU's")
    with tempfile.TemporaryDirectory() as scratch:
        arguments = path, *traced_glomeruli(Path(scratch)), "cuda" if on_gpu else "cpu"
        command = [PEERS_PYTHON, PEERS / "sliding.py", *map(str, arguments)]
        monai = float(subprocess.check_output(command).split()[-1])
    ours = seconds_once_loaded(Segmenter(device=device, layers=["Glomeruli"]), path, runs)
    print(f"Glomeruli alone: {ours:.2f} s. MONAI: {monai:.2f} s, {monai / ours:.1f}x", flush=True)
    region = None if on_gpu else (28_700, 6300, 100, 100)
    fine = seconds_once_loaded(Segmenter(model=finest_preset(), device=device), path, 1, region)
    print(f"ginley-40x, on {'the biopsy' if on_gpu else 'a speck of it'}: {fine:.1f} s")


if __name__ == "__main__":
    main()
