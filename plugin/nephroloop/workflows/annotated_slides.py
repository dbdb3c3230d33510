"""Go through many slides' stores, so that one bad slide does not stop the others."""

import logging
from collections.abc import Iterator, Sequence
from typing import TypeVar

from nephroloop.annotations.layer import Layer
from nephroloop.errors import InputError
from nephroloop.progress import Progress
from nephroloop.slides.slide import Slide
from nephroloop.workflows.store import Store

logger = logging.getLogger(__name__)
AnyStore = TypeVar("AnyStore", bound=Store)


def with_layers(
    stores: Sequence[AnyStore], progress: Progress
) -> Iterator[tuple[AnyStore, list[Layer]]]:
    """Each store that has outlines, with them. Its slide need not be opened for that."""
    for done, store in enumerate(stores):
        progress(done / len(stores), f"Reading {store.name}")
        try:
            layers = store.layers()
        except InputError as error:
            logger.error("%s The slide is left out.", error)
            continue
        if layers:
            yield store, layers


def slide_or_none(store: Store) -> Slide | None:
    """A slide that cannot be opened is named in the log."""
    try:
        return store.slide
    except InputError as error:
        logger.error("%s It is left out.", error)
        return None
