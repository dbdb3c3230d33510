"""Measure models against labelled slides, or cross-validate training: Dice, MCC and object F1."""

import argparse
from pathlib import Path

import nephroloop
from nephroloop.cli.arguments import add_options
from nephroloop.cli.console import ProgressLine, show
from nephroloop.cli.train import add_source
from nephroloop.errors import InputError
from nephroloop.options.evaluating import EvaluateOptions, FoldOptions
from nephroloop.options.segmenting import SegmentOptions
from nephroloop.options.training import DatasetOptions

_GROUPS = DatasetOptions, EvaluateOptions, SegmentOptions, FoldOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="The folder for evaluation.html, its tables and its figures.",
    )
    add_options(parser, *_GROUPS, repeated="model")
    parser.epilog = "Give --model several times to set models side by side."


def run(arguments: argparse.Namespace) -> int:
    options = {key: own for group in _GROUPS for key, own in group.pick(vars(arguments)).items()}
    out = arguments.out
    evaluation = nephroloop.evaluate(arguments.source, out, progress=ProgressLine(), **options)
    show(evaluation.in_words() + (f"\nReport: {out / 'evaluation.html'}" if out else ""))
    return InputError.exit_code if evaluation["failed"] else 0
