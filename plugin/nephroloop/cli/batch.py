"""Segment a folder or collection on the archive's workers. The key is in GIRDER_API_KEY."""

import argparse

import nephroloop
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import ProgressLine, show
from nephroloop.options.cohorts import BatchOptions


def add_place(parser: argparse.ArgumentParser, *name: str, **more: str) -> None:
    help_text = "A folder or collection, by its id or a path such as /collection/Kidney/Biopsies."
    parser.add_argument(*name, metavar="PLACE", help=help_text, **more)  # type: ignore[arg-type]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_place(parser, "place")
    add_out(parser, "The folder for the cohort's tables and pages.")
    parser.add_argument(
        "--cancel", action="store_true", help="Cancel the jobs that an interrupted batch left."
    )
    add_options(parser, BatchOptions)


def run(arguments: argparse.Namespace) -> int:
    if arguments.cancel:
        show(f"{nephroloop.cancel_batch(arguments.out, arguments.api_url)} jobs were cancelled.")
        return 0
    options = BatchOptions.pick(vars(arguments))
    cohort = nephroloop.batch(arguments.place, arguments.out, progress=ProgressLine(), **options)
    show(str(cohort))
    return 1 if cohort.failed else 0
