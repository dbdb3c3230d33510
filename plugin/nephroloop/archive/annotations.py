"""A slide's annotations in the archive. Nothing that is there is ever changed or deleted."""

import logging
from collections.abc import Sequence

from nephroloop.annotations.dsa import from_dsa, review_to_dsa, to_dsa
from nephroloop.annotations.layer import Layer
from nephroloop.annotations.rerun import carry_forward, is_news
from nephroloop.annotations.standing import standing_layers
from nephroloop.annotations.vocabulary import name_key
from nephroloop.archive.client import Archive, Document
from nephroloop.errors import ArchiveError, InputError
from nephroloop.options import EVERY_LAYER

logger = logging.getLogger(__name__)


def read_standing(archive: Archive, item: Document) -> list[Layer]:
    """The slide's layers, with every edit that has been saved to any of its annotations."""
    documents = archive.get(f"annotation/item/{item['_id']}")
    return standing_layers(item["name"], from_dsa(item["name"], documents, as_labels=False))


def post_proposals(archive: Archive, item: Document, proposals: Sequence[Layer]) -> list[Layer]:
    """Post each proposal with the corrections carried forward, unless it would show nothing new.

    An edit that is saved after they are read is not lost: the next reader takes it in.
    """
    standing = read_standing(archive, item)
    layers = carry_forward(standing, proposals)
    for annotation in to_dsa(layer for layer in layers if is_news(standing, layer)):
        _post(archive, item, annotation)
    return layers


def mark_reviewed(archive: Archive, item: Document, name: str) -> None:
    """Record that the job's user vouches for a layer, or all that the slide has, on all of it."""
    layers = [
        layer
        for layer in read_standing(archive, item)
        if name_key(name) == name_key(layer.name) or (name == EVERY_LAYER and layer.is_ours)
    ]
    if not layers:
        raise InputError(
            item["name"], f"has no layer to mark as reviewed ({name}). Segment it first."
        )
    for layer in layers:
        if not (layer.history and layer.history.reviewed):
            _post(archive, item, review_to_dsa(layer))
            logger.info(
                "%s is now marked reviewed on all of %s. To undo that, delete the annotation "
                "'%s: whole slide reviewed'.", layer.name, item["name"], layer.name,
            )  # fmt: skip


def _post(archive: Archive, item: Document, annotation: Document) -> None:
    """Read it back, to check that it arrived whole."""
    posted = archive.post("annotation", {"itemId": item["_id"]}, json=annotation)
    kept = archive.get(f"annotation/{posted['_id']}")["annotation"]["elements"]
    if len(kept) < len(annotation["elements"]):
        raise ArchiveError(
            f"The annotation {annotation['name']} on {item['name']}",
            f"has {len(kept)} of its {len(annotation['elements'])} shapes. "
            "Delete it, and run the task again.",
        )
