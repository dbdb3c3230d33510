"""Measure the agreement between raters: ICC, kappa, correlation and Bland-Altman plots."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import nephroloop
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import ProgressLine, show
from nephroloop.options.studies import AgreeOptions
from nephroloop.saving import prepare_folder

if TYPE_CHECKING:
    from nephroloop.report.study import StudyReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="TABLE",
        help="A table with a row for each case and a column for each rater, or with a row for each "
        "rating. Or a folder of slides, with a subfolder of label files for each rater.",
    )
    add_out(parser, "The folder for agreement.html, agreement.json, the tables and the figures.")
    add_options(parser, AgreeOptions)


def run(arguments: argparse.Namespace) -> int:
    options = AgreeOptions.pick(vars(arguments))
    prepare_folder(arguments.out)
    result = nephroloop.agree(arguments.source, progress=ProgressLine(), **options)
    return write_study(arguments.out, result)


def write_study(out: Path, result: "StudyReport") -> int:
    from nephroloop.workflows.study_files import SavedStudy

    show(str(SavedStudy(result, str(result.save(out)))))
    return 0
