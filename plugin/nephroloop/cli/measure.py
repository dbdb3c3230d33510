"""Write a row for each object of a slide: its shape, colour, compartments and features."""

import argparse

from nephroloop.cli.arguments import add_options
from nephroloop.cli.console import ProgressLine, show
from nephroloop.cli.report import add_slide_and_annotations, open_store
from nephroloop.options.segmenting import MeasureOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_slide_and_annotations(parser)
    add_options(parser, MeasureOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.workflows.measure import measure_slide

    store, options = open_store(arguments), MeasureOptions.of(vars(arguments))
    labels = store.read_labels(arguments.annotations, arguments.classes or ())
    show(str(measure_slide(store, options, labels, ProgressLine())))
    return 0
