"""Find the glomeruli, cortex and IFTA of slides, and write their annotations, scores and report."""

import argparse
import logging
from collections.abc import Callable
from contextlib import suppress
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
    from nephroloop.workflows.folder_store import FolderStore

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
    from nephroloop.workflows.segment import segment_slide  # While the networks load.

    def segment(store: "FolderStore", progress: Progress) -> None:
        options = ScoreOptions.of(vars(arguments))
        show(str(segment_slide(store, segmenter, options, arguments.region, progress)))

    return for_each_slide(arguments, segment)


def for_each_slide(
    arguments: argparse.Namespace, work: Callable[["FolderStore", Progress], None]
) -> int:
    """A bad slide gets one message, and the others still finish."""
    from nephroloop.workflows.folder_store import FolderStore

    SlideOptions.of(vars(arguments))
    prepare_folder(arguments.out)
    paths = list({path.absolute(): path for path in arguments.slides}.values())
    scales, line, exit_code = _given_scales(paths, arguments.um_per_px), ProgressLine(), 0
    done: dict[str, Path] = {}
    for index, path in enumerate(paths):
        try:
            store = FolderStore.open(path, scales.get(path), arguments.out)
            if (first := done.setdefault(store.name, path)) != path:
                raise InputError(path, f"has the same name as {first}. Give it another --out.")
            work(store, part_of(line, index / len(paths), (index + 1) / len(paths)))
        except InputError as error:
            logger.error("%s", error)
            exit_code = error.exit_code
    return exit_code


def _given_scales(paths: list[Path], um_per_px: float | None) -> dict[Path, float | None]:
    """If only some of the slides lack a pixel size, --um-per-px is meant for those alone."""

    def opens(path: Path, scale: float | None) -> bool:
        with suppress(InputError):
            return bool(nephroloop.open_slide(path, scale))
        return False

    mixed = paths if um_per_px and len(paths) > 1 else []
    lacking = [path for path in mixed if not opens(path, None) and opens(path, um_per_px)]
    return dict.fromkeys(lacking or paths, um_per_px)
