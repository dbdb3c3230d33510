"""Measure a model against labelled slides: Dice, MCC, sensitivity, specificity and object F1."""

import argparse
from pathlib import Path

import nephroloop
from nephroloop.cli.arguments import add_options
from nephroloop.cli.console import ProgressLine, show
from nephroloop.cli.train import add_source
from nephroloop.errors import InputError
from nephroloop.options.segmenting import SegmentOptions
from nephroloop.options.training import DatasetOptions
from nephroloop.report.evaluation import evaluation_table
from nephroloop.saving import prepare_folder, save_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="Also write every figure to DIR/evaluation.json."
    )
    add_options(parser, DatasetOptions, SegmentOptions)


def run(arguments: argparse.Namespace) -> int:
    if arguments.out:
        prepare_folder(arguments.out)
    options = SegmentOptions.pick(vars(arguments)) | DatasetOptions.pick(vars(arguments))
    evaluation = nephroloop.evaluate(arguments.source, progress=ProgressLine(), **options)
    if arguments.out:
        save_json(arguments.out / "evaluation.json", evaluation)
    show(evaluation_table(evaluation))
    return InputError.exit_code if evaluation["failed"] else 0
