"""Add the plugin's image to an archive, and give folders the colours, hotkeys and score columns."""

import argparse

from nephroloop.cli.arguments import add_options
from nephroloop.cli.batch import add_place
from nephroloop.cli.console import ProgressLine, show
from nephroloop.errors import InputError
from nephroloop.options.cohorts import ArchiveOptions

_NO_SERVER_PLUGIN = """\
This archive lacks the server plugin, girder-nephroloop. The tasks work, but the viewer has no panel
and can lose edits. To add it, run this from nephroloop's source in Girder's Python environment, and
restart Girder (docs/how-to/deploy.md has the steps for Docker):
    pip install ./plugin/girder_nephroloop"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image", metavar="NAME:TAG", help="The image to add. It needs an admin.")
    parser.add_argument("--pull", action="store_true", help="Fetch it from its registry first.")
    add_place(parser, "--folder", action="append")
    add_options(parser, ArchiveOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.archive.connection import find_place, log_in
    from nephroloop.archive.folder_settings import add_settings
    from nephroloop.archive.jobs import has_server_plugin, register_image

    if not (arguments.image or arguments.folder):
        raise InputError("install", "needs --image, --folder or both.")
    archive = log_in(arguments.api_url)
    folders = []
    for place in (find_place(archive, name) for name in arguments.folder or ()):
        is_folder = place["_modelType"] == "folder"
        tops = [place] if is_folder else archive.listFolder(place["_id"], "collection")
        folders += [archive.writable_folder(folder["_id"]) for folder in tops]
    if image := arguments.image:
        image += "" if ":" in image.rpartition("/")[2] else ":latest"
        register_image(archive, image, arguments.pull, ProgressLine())
        show(f"{image} is in the Analyses menu.")
    for folder in folders:
        changed = " and ".join(add_settings(archive, folder))
        show(f"{folder['name']}: {f'wrote {changed}' if changed else 'has them already'}.")
    if not has_server_plugin(archive):
        show(_NO_SERVER_PLUGIN)
    return 0
