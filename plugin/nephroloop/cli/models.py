"""Print a model's card: its layers, what it learned from, its figures and its credits."""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import nephroloop
from nephroloop.cli.console import show
from nephroloop.options.choices import STARTER
from nephroloop.plurals import counted

if TYPE_CHECKING:
    from nephroloop.models.card import ModelCard


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        nargs="?",
        default=STARTER,
        metavar="FILE",
        help="A model file. By default, the starter model.",
    )


def run(arguments: argparse.Namespace) -> int:
    card = nephroloop.load_model(arguments.model).card
    if sys.stdout.isatty():  # The whole card has thousands of lines.
        show("\n".join(_summary(card)))
    else:
        show(json.dumps(card.to_json(), indent=2, ensure_ascii=False))
    return 0


def _summary(card: "ModelCard") -> Iterator[str]:
    parent = f", from {card.ancestors[-1]}" if card.ancestors else ""
    yield f"{card.title}, made on {card.created[:10]}{parent}"
    for layer in card.layers:
        record = layer.training
        facts = {
            "Classes": layer.classes,
            "Network": [f"{layer.architecture} on {layer.encoder}, at {layer.um_per_px:g} µm/px"],
            "Learned from": [counted(len(record.training_fingerprints), "image")],
            "Labels": record.label_sources,
            "Held-out Dice": [
                f"{name} {dice:.2f}" for name, dice in record.validation_dice.items()
            ],
            "Trusted for": record.trusted,
        }
        yield f"\n{layer.name}{'' if layer.by_default else ' (only when asked for)'}"
        yield from (f"  {title:15}{'; '.join(own)}" for title, own in facts.items() if own)
    if credits := dict.fromkeys(c for layer in card.layers for c in layer.training.credits):
        yield "\n  ".join(["\nCredits", *credits])
    yield "\nFor the whole card as JSON, send this command's output to a file or a pipe."
