"""Score a slide from its annotations, corrected or imported, and write its report."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

import nephroloop
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import ProgressLine, show
from nephroloop.options.choices import REVIEW_MEANS
from nephroloop.options.segmenting import ScoreOptions, SlideOptions, reviewed_layers
from nephroloop.options.transfer import ClassOrder
from nephroloop.plurals import counted

if TYPE_CHECKING:
    from nephroloop.annotations.layer import Layer
    from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)


def add_slide_and_annotations(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slide", type=Path, metavar="SLIDE")
    parser.add_argument(
        "annotations", type=Path, metavar="ANNOTATIONS", help="Its label file, in any format."
    )
    add_out(parser, "The slide gets a folder in here.")
    add_options(parser, SlideOptions, ClassOrder)


def read_slide_and_annotations(arguments: argparse.Namespace) -> tuple["Slide", list["Layer"]]:
    from nephroloop.report.results import open_as_before
    from nephroloop.scoring.serial_sections import compare_pieces

    labels = arguments.annotations
    slide = open_as_before(arguments.slide, arguments.um_per_px, arguments.out, labels)
    compare_pieces(slide)
    return slide, nephroloop.read_layers(labels, arguments.classes or (), slide)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_slide_and_annotations(parser)
    add_options(parser, ScoreOptions)
    parser.add_argument(
        "--reviewed",
        type=reviewed_layers,
        default=[],
        metavar="NAME,...",
        help=f"Layers, or all. {REVIEW_MEANS}",
    )


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.annotations.corrections.review import as_reviewed
    from nephroloop.report.results import ResultFolder

    (line := ProgressLine())(0, "Reading the outlines")
    slide, layers = read_slide_and_annotations(arguments)
    layers = as_reviewed(slide.name, layers, arguments.reviewed)
    for layer in (layer for layer in layers if not layer.is_known):
        classes = ", ".join(sorted({shape.group or "no class" for shape in layer.objects}))
        logger.warning("No score counts %s (%s).", counted(len(layer.objects), "shape"), classes)
    line(0.5, "Scoring, and writing the report")
    results = ResultFolder(slide, arguments.out).replace(
        layers, **ScoreOptions.pick(vars(arguments))
    )
    show(f"{slide.name}: {results.scores.summary()}. Report: {results.report}")
    return 0
