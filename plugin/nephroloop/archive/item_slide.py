"""The slide that an item holds now. Its file may have been replaced since it was annotated."""

import logging
from collections.abc import Sequence
from functools import cached_property, partial

from nephroloop.annotations.formats.dsa import from_dsa
from nephroloop.annotations.formats.slide_stamp import stamp_for, stamp_of
from nephroloop.archive import metadata
from nephroloop.archive.client import Archive, Document
from nephroloop.archive.slides import open_item
from nephroloop.slides.fallback_scale import open_with_fallback
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)


class ItemSlide:
    def __init__(
        self,
        archive: Archive,
        item: Document,
        um_per_px: float | None,
        fallback_um_per_px: float | None,
    ) -> None:
        self._archive, self._item = archive, item
        self._given, self._fallback = um_per_px, fallback_um_per_px
        self._uses_fallback = False

    @cached_property
    def slide(self) -> Slide:
        """At the pixel size given now, or else given before, or else its own, or the fallback."""
        earlier = metadata.given_scale(self._item)
        earlier = earlier if earlier and self.was_scored else None
        was_fallback = metadata.sources_of(self._item).get("scale_is_fallback", False)
        if given := self._given or (None if was_fallback else earlier):
            return open_item(self._archive, self._item, given)
        slide = open_with_fallback(
            partial(open_item, self._archive, self._item), self._fallback or earlier
        )
        self._uses_fallback = slide.scale.source == "given"
        return slide

    @cached_property
    def file_version(self) -> str:
        """Changes whenever the slide's file does, and also when the item is copied."""
        return f"{self._file.get('_id')} {self._file.get('created')}"

    @cached_property
    def was_scored(self) -> bool:
        """Whether the item's scores are of this slide. Those of version 0.3 do not say."""
        stamp = metadata.sources_of(self._item).get("slide")
        return not stamp or self._is_stamped(stamp)

    def record(self) -> Document:
        """What to keep beside its scores."""
        stamp = stamp_for(self.slide, self.file_version)
        self.was_scored = True
        return {"slide": stamp, "scale_is_fallback": self._uses_fallback}

    def own_annotations(self, documents: Sequence[Document]) -> list[Document]:
        """Without those that were made on another slide, which the item held before."""
        is_own = [self._is_own(document) for document in documents]
        if False not in is_own:
            return list(documents)
        # One that names no slide, such as a person's own, goes by when it was made.
        ours = (d["created"] for d, own in zip(documents, is_own, strict=True) if own)
        replaced = min([self._file["created"], *ours])
        logger.warning(
            "%s is now another slide than the one that was outlined. The earlier outlines and "
            "their review are kept, but no longer count.", self._item["name"],
        )  # fmt: skip
        return [
            document
            for document, own in zip(documents, is_own, strict=True)
            if own or (own is None and document["created"] >= replaced)
        ]

    def _is_own(self, document: Document) -> bool | None:
        """None if it does not say. A proposal of version 0.3 has only its slide's size."""
        if stamp := stamp_of(document):
            return self._is_stamped(stamp)
        if document["created"] >= self._file.get("created", ""):
            return None
        bare = document["annotation"] | {"elements": []}
        (annotation,) = from_dsa(self._item["name"], bare)
        origin = annotation.posted and annotation.posted.origin
        return False if origin and origin.slide_size not in (self._pixels.size, (0, 0)) else None

    def _is_stamped(self, stamp: Document) -> bool:
        is_unchanged = stamp.get("file") == self.file_version
        return is_unchanged or self._pixels.has_fingerprint(stamp["fingerprint"])

    @cached_property
    def _pixels(self) -> Slide:
        """The slide at any scale, which neither its size nor its fingerprint depends on."""
        return open_item(self._archive, self._item, um_per_px=1)

    @cached_property
    def _file(self) -> Document:
        file_id = self._item.get("largeImage", {}).get("fileId")
        return self._archive.getFile(file_id) if file_id else {}
