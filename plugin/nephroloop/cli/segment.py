"""Outline the glomeruli, cortex, IFTA and arteries of slides, and write their scores and report."""

import argparse
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import nephroloop
from nephroloop.cli.arguments import add_options, add_out
from nephroloop.cli.console import ProgressLine, show
from nephroloop.cli.process import hold_until_exit
from nephroloop.errors import InputError, OptionError
from nephroloop.options.segmenting import RegionOptions, ScoreOptions, SegmentOptions, SlideOptions
from nephroloop.progress import Progress, each_with_progress

if TYPE_CHECKING:
    from nephroloop.workflows.folder_store import FolderStore

logger = logging.getLogger(__name__)


def add_slides(parser: argparse.ArgumentParser, help_text: str = "Slides or pictures.") -> None:
    parser.add_argument("slides", nargs="+", type=Path, metavar="SLIDE", help=help_text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_slides(
        parser,
        "Slides or pictures. A folder of slides, or a manifest, is run as a cohort: it also "
        "gets tables and pages, and slides that are already done are skipped.",
    )
    add_segment_options(parser)


def add_segment_options(parser: argparse.ArgumentParser) -> None:
    add_out(parser, "Each slide gets a folder in here.")
    add_options(parser, SlideOptions, RegionOptions, SegmentOptions, ScoreOptions)


def run(arguments: argparse.Namespace, pages: list[Path] | None = None) -> int:
    """The path of each slide's report, or of the cohort's page, is added to `pages`."""
    from nephroloop.datasets.sources import is_cohort

    pages = [] if pages is None else pages
    if any(map(is_cohort, arguments.slides)):
        return _run_cohort(arguments, pages)
    segmenter = nephroloop.Segmenter(**SegmentOptions.pick(vars(arguments)))
    hold_until_exit(segmenter)
    from nephroloop.workflows.segment import segment_slide  # While the networks load.

    def segment(store: "FolderStore", progress: Progress) -> None:
        options = ScoreOptions.of(vars(arguments))
        show(str(result := segment_slide(store, segmenter, options, arguments.region, progress)))
        pages.extend([Path(result.report)] if result.report else [])

    return for_each_slide(arguments, segment)


def _run_cohort(arguments: argparse.Namespace, pages: list[Path]) -> int:
    if arguments.region is not None:
        raise OptionError("--region", "is for one slide. Name the slide, and not its cohort.")
    groups = SlideOptions, SegmentOptions, ScoreOptions
    options = {k: v for group in groups for k, v in group.pick(vars(arguments)).items()}
    cohort = nephroloop.segment_cohort(
        arguments.slides, arguments.out, progress=ProgressLine(), **options
    )
    show(str(cohort))
    pages.append(cohort.page)
    return InputError.exit_code if cohort.failed else 0


def for_each_slide(
    arguments: argparse.Namespace, work: Callable[["FolderStore", Progress], None]
) -> int:
    """A bad slide gets one message, and the others still finish."""
    from nephroloop.datasets.cohort import SlideFile
    from nephroloop.workflows.slide_files import SlideFiles

    files = list({path.absolute(): SlideFile(path) for path in arguments.slides}.values())
    slides, exit_code = (
        SlideFiles(files, arguments.out, SlideOptions.of(vars(arguments)).um_per_px),
        0,
    )
    done: dict[str, Path] = {}
    for file, progress in each_with_progress(files, ProgressLine()):
        try:
            store = slides.store(file)
            if (first := done.setdefault(store.name, file.path)) != file.path:
                raise InputError(file.path, f"has the same name as {first}. Give it another --out.")
            work(store, progress)
        except InputError as error:
            logger.error("%s", error)
            exit_code = error.exit_code
    return exit_code
