"""Improve a model, or train a new one, on labelled slides."""

import argparse
from pathlib import Path

import nephroloop
from nephroloop.cli.arguments import add_options
from nephroloop.cli.console import ProgressLine, show
from nephroloop.options.training import DatasetOptions, TrainOptions
from nephroloop.saving import save


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="FOLDER",
        help="A folder in which each slide x.tif has a label file x.geojson, x.json, x.xml or "
        "x.mask.png. Or a manifest.",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help="The model file to write."
    )
    add_options(parser, TrainOptions, DatasetOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.report.training import render_training

    options = TrainOptions.pick(vars(arguments)) | DatasetOptions.pick(vars(arguments))
    outcome = nephroloop.train(arguments.source, arguments.out, progress=ProgressLine(), **options)
    headline = f"{arguments.out} is the new model."
    if not outcome.passed:
        headline = f"Nothing better was found, so {arguments.out} is the parent, unchanged."
    elif not any(layer.verdict.passed for layer in outcome.layers):
        headline = f"{arguments.out} has the new network, which is unproven. Evaluate it first."
    report = arguments.out.with_name(f"{arguments.out.name}.html")
    save(report, render_training(outcome, headline))
    show(f"{outcome.message}\n{headline} Report: {report}")
    return 0
