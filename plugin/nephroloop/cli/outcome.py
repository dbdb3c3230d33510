"""Set a cohort's scores against eGFR, its slope, kidney failure and other outcomes."""

import argparse
from pathlib import Path

import nephroloop
from nephroloop.cli.agree import write_study
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.options.studies import OutcomeOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cohort", type=Path, metavar="COHORT", help="The cohort.csv that segment or batch wrote."
    )
    parser.add_argument(
        "clinical",
        type=Path,
        metavar="CLINICAL",
        help="A table of clinical data, with a row for each biopsy.",
    )
    add_out(parser, "The folder for outcome.html, outcome.json, the tables and the figures.")
    add_options(parser, OutcomeOptions)


def run(arguments: argparse.Namespace) -> int:
    options = OutcomeOptions.pick(vars(arguments))
    result = nephroloop.outcome(arguments.cohort, arguments.clinical, **options)
    return write_study(arguments.out, result)
