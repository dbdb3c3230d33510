"""Score a slide from its annotations, corrected or imported, and write its report."""

import argparse
import logging
from pathlib import Path

import nephroloop
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import show
from nephroloop.options import ClassOrder, ReviewOptions, ScoreOptions, SlideOptions

logger = logging.getLogger(__name__)


def add_slide_and_annotations(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slide", type=Path, metavar="SLIDE")
    parser.add_argument(
        "annotations", type=Path, metavar="ANNOTATIONS", help="Its label file, in any format."
    )
    add_out(parser, "The slide gets a folder in here.")
    add_options(parser, SlideOptions, ClassOrder)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_slide_and_annotations(parser)
    add_options(parser, ScoreOptions, ReviewOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.annotations.review import as_reviewed
    from nephroloop.report.results import ResultFolder

    slide = nephroloop.open_slide(arguments.slide, arguments.um_per_px)
    layers = nephroloop.read_layers(arguments.annotations, arguments.classes or (), slide)
    layers = as_reviewed(slide.name, layers, ReviewOptions(reviewed=arguments.reviewed).layer_names)
    for layer in (layer for layer in layers if not layer.is_ours):
        classes = ", ".join(sorted({shape.group or "no class" for shape in layer.objects}))
        logger.warning("%d shapes are in no score (%s).", len(layer.objects), classes)
    results = ResultFolder(slide, arguments.out).replace(
        layers, **ScoreOptions.pick(vars(arguments))
    )
    show(f"{slide.name}: {results.scores.summary()}. Report: {results.report}")
    return 0
