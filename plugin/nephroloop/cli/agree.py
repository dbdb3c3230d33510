"""Measure the agreement between raters: ICC, kappa, correlation and Bland-Altman plots."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import nephroloop
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import ProgressLine, show
from nephroloop.options.cohorts import AgreeOptions
from nephroloop.saving import save

if TYPE_CHECKING:
    from nephroloop.study.result import StudyResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="TABLE",
        help="A row for each case and a column for each rater. Or a folder of slides, with a "
        "subfolder of label files for each rater.",
    )
    add_out(parser, "For agreement.json and agreement.html.")
    add_options(parser, AgreeOptions)


def run(arguments: argparse.Namespace) -> int:
    findings = nephroloop.agree(
        arguments.source, progress=ProgressLine(), **AgreeOptions.pick(vars(arguments))
    )
    return write_findings(arguments.out, "agreement", findings)


def write_findings(out: Path, name: str, findings: "StudyResult") -> int:
    from nephroloop.report.study import study_files

    for file, content in study_files(name, findings).items():
        save(out / file, content)
    show(f"{findings.in_words()}\nReport: {out / name}.html")
    return 0
