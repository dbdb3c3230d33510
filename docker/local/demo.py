"""Start the local archive with a demo slide in it, or stop it."""

import argparse
import sys
import tempfile
from pathlib import Path

from nephroloop.archive.client import Archive, Document
from nephroloop.archive.folder_settings import add_settings
from nephroloop.cli.console import run_command
from nephroloop.cli.demo import SYNTHETIC_NAME
from nephroloop.synthetic.biopsy import draw_biopsy
from stack import INSTALL, Stack


def demo_folder(archive: Archive, name: str = "Biopsies") -> Document:
    """A private folder with the class colours, hotkeys and score columns."""
    collection = next((c for c in archive.listCollection() if c["name"] == "Kidney"), None)
    collection = collection or archive.createCollection("Kidney", public=False)
    folder = archive.loadOrCreateFolder(name, collection["_id"], "collection")
    add_settings(archive, folder)
    return folder


def load_slide(archive: Archive, folder: Document, path: Path | None) -> Document:
    """Upload a slide, or the synthetic biopsy, unless the folder has one of that name."""
    if item := next(
        archive.listItem(folder["_id"], name=path.name if path else SYNTHETIC_NAME), None
    ):
        return item
    with tempfile.TemporaryDirectory() as scratch:
        path = path or draw_biopsy().save(Path(scratch, SYNTHETIC_NAME))
        return archive.getItem(archive.uploadFileToFolder(folder["_id"], str(path))["itemId"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("start", "stop"))
    parser.add_argument("slide", nargs="?", type=Path)
    parser.add_argument("--port", type=int, default=8080)
    arguments = parser.parse_intermixed_args()
    stack = Stack(INSTALL / "state", arguments.port)
    if arguments.action == "stop":
        stack.stop()
        return 0
    stack.start()
    archive = stack.log_in()
    item = load_slide(archive, demo_folder(archive), arguments.slide)
    print(f"Open      {stack.url}/histomics#?image={item['_id']}")
    print(f"Log in    admin / {stack.password}")
    print("Then      press Segment, in the panel on the left")
    print("To stop   make archive-stop")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
