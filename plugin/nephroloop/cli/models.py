"""Print a model's card: its layers, what it learned from, its figures and its credits."""

import argparse
import json

import nephroloop
from nephroloop.cli.console import show
from nephroloop.options.choices import STARTER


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
    show(json.dumps(card.to_json(), indent=2, ensure_ascii=False))
    return 0
