"""Train layers of the starter from the public data in NEPHROLOOP_DATA, and put them in its file.

See docs/starter-model.md.
"""

import argparse
import math
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from nephroloop import load_model, train
from nephroloop.annotations.classes import COMPONENTS, CORTEX, GLOMERULI, IFTA, TUBULES
from nephroloop.cli.console import ProgressLine, run_command
from nephroloop.datasets.labelled_slides import find_labelled_slides
from nephroloop.models.compiler import compile_layer
from nephroloop.models.model import STARTER_PATH, LayerModel, new_model
from nephroloop.models.network import Network
from nephroloop.options.choices import STARTER
from nephroloop.slides.box import Box
from nephroloop.tables.writing import to_csv
from starter.manifests import ROWS

MINUTES = {GLOMERULI: 30, CORTEX: 13, IFTA: 15, COMPONENTS: 6, TUBULES: 18}
# Its patches are far richer in scar than kidneys are. At even odds it marks up to 14% of the
# preserved cortex of the held-out fields.
IFTA_ODDS = 1 / 4


def train_layer(name: str, data: Path, folder: Path) -> LayerModel:
    """Glomeruli start from ImageNet, and every other layer from the features of Glomeruli."""
    (manifest := folder / "manifest.csv").write_bytes(to_csv(ROWS[name](data, folder)))
    new_model(STARTER, load_model().layers[:1], None).save(first := folder / "first.nlmodel")
    start = {"architecture": "unet-lite"} if name == GLOMERULI else {"parent": first}
    options = {"layer": name, "minutes": MINUTES[name], "threads": 1, **start}
    outcome = train(manifest, folder / "out.nlmodel", progress=ProgressLine(), **options)
    print(outcome.message)
    (layer,) = (learned.layer for learned in outcome.layers)
    layer = with_odds(layer, IFTA_ODDS, manifest) if name == IFTA else layer
    # Trust is earned on a lab's own slides.
    record = replace(layer.card.training, trusted=())
    return replace(layer, card=replace(layer.card, training=record))


def with_odds(layer: LayerModel, odds: float, manifest: Path) -> LayerModel:
    """Scale the odds of its first class in the weights themselves, where Retrain can undo it."""
    network, scale = Network.load(layer), layer.card.um_per_px
    network.state_dict()["body.segmentation_head.0.bias"][1] += math.log(odds)
    patches = []
    for slide in (example.open() for example in find_labelled_slides(manifest)[::2]):
        extent = slide.extent(scale)
        middle = Box(-64, -64, 64, 64).moved(extent.width // 2, extent.height // 2)
        patches.append(slide.read(middle, scale))
    return compile_layer(layer.card, network, patches)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layers", nargs="*", default=MINUTES, help=", ".join(MINUTES))
    if "NEPHROLOOP_DATA" not in os.environ:
        sys.exit("Set NEPHROLOOP_DATA to the data's folder. See docs/starter-model.md.")
    for name in parser.parse_args().layers:
        with tempfile.TemporaryDirectory() as folder:
            layer = train_layer(name, Path(os.environ["NEPHROLOOP_DATA"]).resolve(), Path(folder))
        layers = {own.card.name: own for own in (*load_model().layers, layer)}
        new_model(STARTER, [layers[n] for n in MINUTES if n in layers], None).save(STARTER_PATH)
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
