"""The slides of a folder, and the label files that belong to them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from nephroloop.archive.client import Archive, Document
from nephroloop.archive.connection import items_in
from nephroloop.archive.store import ArchiveStore
from nephroloop.datasets.pairing import is_label_file, pair_by_name
from nephroloop.errors import InputError

logger = logging.getLogger(__name__)


def slide_items(archive: Archive, folder: Document) -> list[Document]:
    """Subfolders are left out: other people may be able to see them, or only some of these."""
    slides = (
        i for i in items_in(archive, folder) if "largeImage" in i and not is_label_file(i["name"])
    )
    return sorted(slides, key=lambda item: item["name"].casefold())


@dataclass(frozen=True)
class ItemStores(Sequence[ArchiveStore]):
    """Each store is made when it is asked for, so a large folder is never all in memory."""

    items: Sequence[Document]
    store_of: Callable[[Document], ArchiveStore]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: Any) -> Any:
        return self.store_of(self.items[index])


def paired_label_files(
    archive: Archive, folder: Document, source: Document
) -> list[tuple[Document, list[Document]]]:
    """Each slide of `folder`, with the label files in `source` that are named as it is."""
    labels = {i["name"]: i for i in items_in(archive, source) if is_label_file(i["name"])}
    slides = {item["name"]: item for item in slide_items(archive, folder)}
    pairing, pairs = pair_by_name(slides, labels), []
    for name, reason in pairing.unpaired.items():
        logger.warning("Not paired: %s %s.", name, reason)
    for name, found in pairing.labels_of.items():
        if files := [file for label in found for file in archive.listFile(labels[label]["_id"])]:
            pairs.append((slides[name], files))
        else:
            logger.warning("Not paired: the slide %s has no label file.", name)
    if not pairs:
        raise InputError(
            f"The folder {source['name']}",
            "has no label file that is named as a slide is. Upload x.xml, x.geojson, x.json or "
            "x.mask.png for each slide x.svs, or choose one file for this slide.",
        )
    return pairs
