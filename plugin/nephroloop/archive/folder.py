"""The annotated slides of a folder."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from nephroloop.annotations.layer import Layer
from nephroloop.archive.annotations import read_current_layers
from nephroloop.archive.client import Archive, Document
from nephroloop.archive.connection import items_in
from nephroloop.archive.metadata import given_scale
from nephroloop.archive.slides import open_item
from nephroloop.datasets.pairing import is_label_file
from nephroloop.errors import InputError
from nephroloop.progress import Progress
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class AnnotatedItem:
    archive: Archive
    item: Document
    layers: list[Layer]

    def open(self) -> Slide | None:
        """A slide that cannot be opened is named in the log."""
        try:
            return open_item(self.archive, self.item, given_scale(self.item))
        except InputError as error:
            logger.error("%s It is left out.", error)
            return None


def slide_items(archive: Archive, folder: Document) -> list[Document]:
    """Subfolders are left out: other people may be able to see them, or only some of these."""
    slides = (
        i for i in items_in(archive, folder) if "largeImage" in i and not is_label_file(i["name"])
    )
    return sorted(slides, key=lambda item: item["name"].casefold())


def annotated_items(
    archive: Archive, folder: Document, progress: Progress
) -> Iterator[AnnotatedItem]:
    for done, item in enumerate(items := slide_items(archive, folder)):
        progress(done / len(items), f"Reading {item['name']}")
        try:
            layers = read_current_layers(archive, item)
        except InputError as error:
            logger.error("%s The slide is left out.", error)
            continue
        if layers:
            yield AnnotatedItem(archive, item, layers)
