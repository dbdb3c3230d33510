"""Add the image to an archive, prepare folders for it, and check that it all works."""

import argparse

from nephroloop.cli.arguments import add_options
from nephroloop.cli.batch import add_place
from nephroloop.cli.console import ProgressLine, show
from nephroloop.options.cohorts import ArchiveOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image", metavar="NAME:TAG", help="The image to add. It needs an admin.")
    parser.add_argument("--pull", action="store_true", help="Fetch it from its registry first.")
    add_place(parser, "--folder", action="append")
    parser.add_argument(
        "--no-check",
        action="store_true",
        help="Do not end by checking the image, the panel, the workers and one small job.",
    )
    add_options(parser, ArchiveOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.archive.connection import find_place, log_in
    from nephroloop.archive.folder_settings import add_settings
    from nephroloop.archive.images import register_image
    from nephroloop.workflows.install_checks import FAILED, check_archive

    archive, progress = log_in(arguments.api_url), ProgressLine()
    folders = []
    for place in (find_place(archive, name) for name in arguments.folder or ()):
        is_folder = place["_modelType"] == "folder"
        tops = [place] if is_folder else archive.listFolder(place["_id"], "collection")
        folders += [archive.writable_folder(folder["_id"]) for folder in tops]
    if image := arguments.image:
        image += "" if ":" in image.rpartition("/")[2] else ":latest"
        register_image(archive, image, arguments.pull, progress)
        show(f"{image} is in the Analyses menu.")
    for folder in folders:
        changed = " and ".join(add_settings(archive, folder))
        show(f"{folder['name']}: {f'wrote {changed}' if changed else 'has them already'}.")
    outcomes = []
    for check in () if arguments.no_check else check_archive(archive, image, progress):
        show(str(check))
        outcomes.append(check.outcome)
    return int(FAILED in outcomes)
