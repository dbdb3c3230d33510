"""Score a slide from its annotations, corrected or imported, and write its report."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import ProgressLine, show
from nephroloop.options.choices import REVIEW_MEANS
from nephroloop.options.segmenting import ScoreOptions, SlideOptions, reviewed_layers
from nephroloop.options.transfer import ClassOrder

if TYPE_CHECKING:
    from nephroloop.workflows.folder_store import FolderStore


def open_store(arguments: argparse.Namespace) -> "FolderStore":
    from nephroloop.workflows.folder_store import FolderStore

    return FolderStore.open(
        arguments.slide, arguments.um_per_px, arguments.out, arguments.annotations
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slide", type=Path, metavar="SLIDE", help="A slide or a picture.")
    parser.add_argument(
        "annotations",
        type=Path,
        metavar="ANNOTATIONS",
        help="The slide's label file, in any format.",
    )
    add_out(parser, "The slide gets a folder in here.")
    add_options(parser, SlideOptions, ClassOrder, ScoreOptions)
    parser.add_argument(
        "--reviewed",
        type=reviewed_layers,
        default=[],
        metavar="NAME,...",
        help=f"{REVIEW_MEANS} Give their names, or 'all'.",
    )


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.workflows.report import report_slide

    store, options = open_store(arguments), ScoreOptions.of(vars(arguments))
    with store.writing():  # The labels may be the folder's own, which a Segment could be changing.
        labels = store.read_labels(arguments.annotations, arguments.classes or ())
        show(str(report_slide(store, options, arguments.reviewed, labels, ProgressLine())))
    return 0
