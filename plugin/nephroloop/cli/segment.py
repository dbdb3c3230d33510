"""Find the glomeruli, cortex and IFTA of slides, and write their annotations, scores and report."""

import argparse
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import nephroloop
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import ProgressLine, show
from nephroloop.errors import InputError
from nephroloop.options.segmenting import RegionOptions, ScoreOptions, SegmentOptions, SlideOptions
from nephroloop.progress import Progress, part_of
from nephroloop.saving import prepare_folder

if TYPE_CHECKING:
    from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)


def add_slides(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slides", nargs="+", type=Path, metavar="SLIDE", help="Slides or pictures.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_slides(parser)
    add_segment_options(parser)


def add_segment_options(parser: argparse.ArgumentParser) -> None:
    add_out(parser, "Each slide gets a folder in here.")
    add_options(parser, SlideOptions, RegionOptions, SegmentOptions, ScoreOptions)


def run(arguments: argparse.Namespace) -> int:
    segmenter = nephroloop.Segmenter(**SegmentOptions.pick(vars(arguments)))
    from nephroloop.report.results import ResultFolder
    from nephroloop.scoring.serial_sections import compare_pieces  # While the networks load.

    def segment(slide: "Slide", progress: Progress) -> None:
        folder = ResultFolder(slide, arguments.out)
        compare_pieces(slide)
        layers = segmenter.segment(slide, arguments.region, progress, folder.current)
        results = folder.add(layers, **ScoreOptions.pick(vars(arguments)))
        show(f"{slide.name}: {results.scores.summary()}. Report: {results.report}")

    return for_each_slide(arguments, segment)


def for_each_slide(arguments: argparse.Namespace, work: Callable[["Slide", Progress], None]) -> int:
    """A bad slide gets one message, and the others still finish."""
    from nephroloop.report.results import open_as_before

    SlideOptions(um_per_px=arguments.um_per_px)
    prepare_folder(arguments.out)
    paths = list({path.absolute(): path for path in arguments.slides}.values())
    line, exit_code = ProgressLine(), 0
    done: dict[str, Path] = {}
    for index, path in enumerate(paths):
        try:
            slide = open_as_before(path, arguments.um_per_px, arguments.out)
            if (first := done.setdefault(slide.name, path)) != path:
                raise InputError(path, f"has the same name as {first}. Give it another --out.")
            work(slide, part_of(line, index / len(paths), (index + 1) / len(paths)))
        except InputError as error:
            logger.error("%s", error)
            exit_code = error.exit_code
    return exit_code
