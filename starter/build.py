"""Train layers of the starter from the public data in NEPHROLOOP_DATA, and put them in its file.

See docs/explanation/starter-model.md.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.data import real_data
from nephroloop import load_model, train
from nephroloop.annotations.classes import (
    ARTERIAL_COMPONENTS,
    ARTERIES,
    COMPONENTS,
    CORTEX,
    GLOMERULI,
    IFTA,
    TUBULES,
)
from nephroloop.cli.console import ProgressLine, run_command
from nephroloop.models.model import STARTER_PATH, LayerModel, new_model
from nephroloop.options.choices import STARTER
from nephroloop.tables.writing import to_csv
from starter.arteries import layers as arteries
from starter.glomeruli import layer as glomeruli
from starter.manifests import component_rows
from starter.scar import layers as scar
from starter.tubules import layer as tubules

LAYERS = GLOMERULI, CORTEX, IFTA, COMPONENTS, TUBULES, ARTERIES, ARTERIAL_COMPONENTS
COMPONENTS_MINUTES = 6


def train_layers(name: str, data: Path) -> list[LayerModel]:
    """The layer, and any that is trained along with it."""
    if name == GLOMERULI:
        return [glomeruli.train_layer(data)]
    if name == TUBULES:
        return [tubules.train_layer(data)]
    if name in (CORTEX, IFTA):
        return scar.train_layers(data)
    if name in (ARTERIES, ARTERIAL_COMPONENTS):
        return arteries.train_layers(data)
    if name != COMPONENTS:
        sys.exit(f"The starter has no layer {name}. It has: {', '.join(LAYERS)}.")
    with tempfile.TemporaryDirectory() as folder:
        return [_train_components(data, Path(folder))]


def _train_components(data: Path, folder: Path) -> LayerModel:
    """With `nephroloop train`, starting from the features of the Glomeruli layer."""
    (manifest := folder / "manifest.csv").write_bytes(to_csv(component_rows(data, folder)))
    new_model(STARTER, load_model().layers[:1], None).save(parent := folder / "parent.nlmodel")
    options = {"layer": COMPONENTS, "minutes": COMPONENTS_MINUTES, "threads": 1, "parent": parent}
    outcome = train(manifest, folder / "out.nlmodel", progress=ProgressLine(), **options)
    print(outcome.message)
    (layer,) = (learned.layer for learned in outcome.layers)
    # Trust is earned on a lab's own slides.
    record = replace(layer.card.training, trusted=())
    return replace(layer, card=replace(layer.card, by_default=False, training=record))


def put_in_starter(trained: list[LayerModel]) -> None:
    """Replace these layers in the starter's file, and keep its others."""
    layers = {layer.card.name: layer for layer in (*load_model().layers, *trained)}
    model = new_model(STARTER, [layers[name] for name in LAYERS], None)
    STARTER_PATH.write_bytes(model.to_bytes())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layers", nargs="*", default=LAYERS, help=", ".join(LAYERS))
    done: set[str] = set()
    for name in parser.parse_args().layers:
        if name not in done:
            put_in_starter(trained := train_layers(name, real_data()))
            done |= {layer.card.name for layer in trained}
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
