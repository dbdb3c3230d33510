"""Train a classifier of glomerular disease on your own diagnosed slides."""

import argparse
from pathlib import Path

import nephroloop
from nephroloop.cli.arguments import add_options
from nephroloop.cli.console import ProgressLine, show
from nephroloop.options.training import ClassifierOptions
from nephroloop.saving import save


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", type=Path, metavar="TABLE", help="A manifest with image, patient and diagnosis."
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="The classifier.")
    add_options(parser, ClassifierOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.report.diagnosis import classifier_summary, render_classifier

    out, options = arguments.out, ClassifierOptions.pick(vars(arguments))
    card = nephroloop.train_classifier(
        arguments.table, out, progress=ProgressLine(), **options
    ).card
    save(report := out.with_name(f"{out.name}.html"), render_classifier(out.name, card))
    show(f"{classifier_summary(card)}\n{out} is the classifier. Report: {report}")
    return 0
