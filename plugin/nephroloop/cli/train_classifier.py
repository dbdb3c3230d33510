"""Train a classifier of glomerular disease on your own diagnosed slides."""

import argparse
from pathlib import Path

import nephroloop
from nephroloop.cli.arguments import add_options
from nephroloop.cli.console import ProgressLine, show
from nephroloop.options.training import ClassifierOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table",
        type=Path,
        metavar="TABLE",
        help="A manifest with the columns image, patient and diagnosis.",
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help="The classifier file to write."
    )
    add_options(parser, ClassifierOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.report.study import save_in_folder
    from nephroloop.workflows.diagnosis import report_files

    out, options = arguments.out, ClassifierOptions.pick(vars(arguments))
    classifier = nephroloop.train_classifier(
        arguments.table, out, progress=ProgressLine(), **options
    )
    source = f"{arguments.table}, column {arguments.label}"
    report = save_in_folder(out.parent, report_files(out.name, out.name, classifier, source))
    show(f"{classifier.card.summary()}\n{out} is the classifier. Report: {report}")
    return 0
