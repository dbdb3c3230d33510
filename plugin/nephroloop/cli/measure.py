"""Write a row for each object of a slide or a cohort: its shape, colour and features."""

import argparse
from pathlib import Path

import nephroloop
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import ProgressLine, show
from nephroloop.cli.report import open_store
from nephroloop.errors import InputError
from nephroloop.options.segmenting import MeasureOptions, SlideOptions
from nephroloop.options.transfer import ClassOrder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "slide",
        type=Path,
        metavar="SLIDE",
        help="A slide. Or a folder or manifest that was segmented into --out, whose objects are "
        "then pooled in one table, with each case's medians.",
    )
    parser.add_argument(
        "annotations", nargs="?", type=Path, metavar="ANNOTATIONS", help="One slide's label file."
    )
    add_out(parser, "Each slide gets a folder in here.")
    add_options(parser, SlideOptions, ClassOrder, MeasureOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.datasets.sources import is_cohort
    from nephroloop.workflows.measure import measure_slide

    if is_cohort(arguments.slide):
        return _run_cohort(arguments)
    if arguments.annotations is None:
        raise InputError(arguments.slide, "is one slide, so give its label file after it.")
    store, options = open_store(arguments), MeasureOptions.of(vars(arguments))
    labels = store.read_labels(arguments.annotations, arguments.classes or ())
    show(str(measure_slide(store, options, labels, ProgressLine())))
    return 0


def _run_cohort(arguments: argparse.Namespace) -> int:
    if arguments.annotations or arguments.classes:
        problem = "is a cohort, whose outlines are those in --out. Give no label file or --classes."
        raise InputError(arguments.slide, problem)
    options = SlideOptions.pick(vars(arguments)) | MeasureOptions.pick(vars(arguments))
    measured = nephroloop.measure_cohort(
        arguments.slide, arguments.out, progress=ProgressLine(), **options
    )
    show(str(measured))
    return InputError.exit_code if measured.failed else 0
