"""A slide's item in the archive, as the store of its annotations and results."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from nephroloop.annotations.class_map import ClassMap
from nephroloop.annotations.collector import collector_paused
from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.corrections.rerun import differs_from_shown
from nephroloop.annotations.corrections.review import named_layers, region_marks
from nephroloop.annotations.corrections.routing import needs_class_map, rated_layer
from nephroloop.annotations.formats.dsa import annotations_of, from_dsa, review_to_dsa, to_dsa
from nephroloop.annotations.formats.slide_stamp import stamped
from nephroloop.annotations.layer import Layer
from nephroloop.archive import metadata
from nephroloop.archive.annotations import ItemAnnotations
from nephroloop.archive.class_map import class_map_of
from nephroloop.archive.client import Archive, Document
from nephroloop.archive.item_slide import ItemSlide
from nephroloop.cancelling import finishing
from nephroloop.errors import InputError
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)

_REPLACED = "The slide was replaced, so its outlines and review no longer count. Segment it again"


class ArchiveStore:
    """A `Store`. It needs no lock, since it only adds annotations and readers merge them."""

    def __init__(
        self,
        archive: Archive,
        item: Document,
        folder: Document | None = None,
        um_per_px: float | None = None,
        fallback_um_per_px: float | None = None,
    ) -> None:
        """`fallback_um_per_px` is used only if the slide does not say how large its pixels are."""
        self.archive, self.item, self.name, self._folder = archive, item, item["name"], folder or {}
        self._slide = ItemSlide(archive, item, um_per_px, fallback_um_per_px)
        self._annotations = ItemAnnotations(archive, item)
        self._merged: tuple[list[Document], list[Layer]] | None = None
        self._class_map_digest: str | None = None
        """Of the map that the last `layers` went by. None if no map could have changed them."""

    @property
    def slide(self) -> Slide:
        return self._slide.slide

    @property
    def patient(self) -> str:
        return metadata.patient_of(self.item)

    @cached_property
    def link(self) -> Callable[[Sequence[float]], str]:
        return partial(self.archive.viewer_link, self.item)

    @cached_property
    def class_map(self) -> ClassMap:
        return class_map_of(self.archive, self.item["folderId"])

    def writing(self) -> AbstractContextManager[None]:
        return finishing()

    @collector_paused()
    def layers(self) -> list[Layer]:
        documents = self._annotations.documents()
        if self._merged is None or self._merged[0] is not documents:
            own = map(self._with_author, self._slide.own_annotations(documents))
            annotations = from_dsa(self.name, list(own), as_labels=False)
            class_map = self.class_map if needs_class_map(annotations) else None
            self._class_map_digest = class_map.digest if class_map else None
            layers = current_layers(self.name, annotations, class_map)
            self._check_none_is_hidden(layers)
            self._withdraw_another_slides_scores()
            self._merged = documents, layers
        return self._merged[1]

    def layers_by_author(self) -> tuple[dict[str, list[Layer]], list[Layer]]:
        """Each account's own annotations, as named, and the model's first proposals."""
        documents = self._slide.own_annotations(self._annotations.documents())
        people, first = defaultdict(list), []
        for document, own in zip(documents, from_dsa(self.name, documents), strict=True):
            if own.posted is None and own.vouches_for is None:
                shapes = self.class_map.applied(own.shapes, rated_layer(own.name) or own.name)
                people[self.archive.login_of(document["creatorId"])].append(Layer(own.name, shapes))
            elif (m := own.posted) and m.origin and m.history and m.history.round == 1:
                first.append(replace(own, shapes=m.shapes))
        layers = current_layers(self.name, first)
        proposals = [replace(m, shapes=tuple(s for s in m.shapes if s.by_model)) for m in layers]
        return people, proposals

    def has_changed(self) -> bool:
        return self._annotations.versions != self._annotations.versions_now()

    @collector_paused()
    def add_layers(self, layers: Sequence[Layer]) -> None:
        """One that the viewer already shows is not posted again.

        An edit that was saved since they were read is not lost: the next reader merges it.
        """
        shown = self._merged[1] if self._merged else []
        for layer in (layer for layer in layers if differs_from_shown(shown, layer)):
            self._post(annotations_of(layer))

    def mark_reviewed(self, names: Sequence[str]) -> None:
        for layer in named_layers(self.name, self.layers(), names) if names else ():
            if marks := region_marks(layer):
                (annotation,) = to_dsa([Layer(layer.name, marks)])
                self._post([annotation | {"name": f"{layer.name}: region reviewed"}])
                logger.info("%s was segmented in a region, so only that is reviewed.", layer.name)
            elif marks is None and layer.awaits_review:
                self._post([review_to_dsa(layer)])
                logger.info(
                    "%s is now marked reviewed on all of %s. To undo that, delete the annotation "
                    "'%s: whole slide reviewed'.", layer.name, self.name, layer.name,
                )  # fmt: skip

    def score_options(self, given: ScoreOptions) -> ScoreOptions:
        return metadata.with_metadata(given, self.item, self._folder).or_earlier(self.scores())

    def scores(self) -> Document:
        scores = metadata.scores_of(self.item)
        return scores if scores and self._slide.was_scored else {}

    def has_current_scores(self) -> bool:
        """A copy of the item has other ids for its annotations, but the same times."""
        sources = metadata.sources_of(self.item)
        if (scored := sources.get("annotations")) is None or not self.scores():
            return False
        if metadata.is_for_another_stain(self.item, self._folder):
            return False
        if (digest := sources.get("class_map")) and digest != self.class_map.digest:
            return False
        return sorted(scored.values()) == sorted(self._annotations.versions_now().values())

    def sign_off(self) -> Any:
        """Read anew, since she may have signed while this job ran."""
        return metadata.panel_of(self.archive.getItem(self.item["_id"])).get("sign_off")

    def save_scores(
        self, scores: Mapping[str, Any], summary: Callable[[], Document] | None = None
    ) -> None:
        """The panel shows a region's scores only while the slide has no others."""
        versions = self._annotations.versions
        sources = {"item": self.item["_id"], "annotations": dict(versions)} | self._slide.record()
        sources["class_map"] = self._class_map_digest
        is_shown = scores["whole_slide"] or not self.scores()
        panel = metadata.for_panel(summary()) if summary and is_shown else {}
        self.save_metadata(metadata.for_scores(scores, sources) | panel)
        if is_shown and self.has_changed():
            self.save_metadata(metadata.for_out_of_date_scores())

    def save_metadata(self, values: Document) -> None:
        self.item["meta"] = self.archive.addMetadataToItem(self.item["_id"], values)["meta"]

    def has_file(self, name: str) -> bool:
        return any(file["name"] == name for file in self.archive.listFile(self.item["_id"]))

    def read_file(self, name: str) -> bytes:
        files = [file for file in self.archive.listFile(self.item["_id"]) if file["name"] == name]
        return self.archive.file_bytes(files[-1]) if files else b""

    def save_file(self, name: str, content: bytes) -> str:
        """In the slide's item, so that it is as private as the slide."""
        return self.archive.page_address(self.archive.attach(self.item, name, content))

    def _post(self, annotations: Iterable[Document]) -> None:
        self._annotations.post(
            stamped(a, self.slide, self._slide.file_version) for a in annotations
        )

    def _with_author(self, document: Document) -> Document:
        user = document.get("updatedId")
        return document | {"updatedBy": self.archive.name_of(user)} if user else document

    def _check_none_is_hidden(self, layers: Sequence[Layer]) -> None:
        """An annotation keeps the access that its folder had when it was made.

        Scores from what a later colleague sees would replace those with her corrections.
        """
        sources = metadata.sources_of(self.item)
        if sources.get("item") == self.item["_id"]:
            unlisted = sources["annotations"].keys() - self._annotations.versions.keys()
            is_hidden = any(map(self._annotations.is_hidden, unlisted))
        else:  # They are of version 0.3, or a copy's. Only the folder's maker surely sees all.
            unseen = self.scores().get("review", {}).keys() - {layer.name for layer in layers}
            is_hidden = bool(unseen) and not self._is_in_own_folder()
        if is_hidden:
            raise InputError(
                self.name,
                "has outlines that are not shared with you, so nothing was changed. Ask the "
                "folder's owner to share its annotations too (folder menu > Annotation access "
                "control) or, if they were deleted, to run Segment once.",
            )

    def _is_in_own_folder(self) -> bool:
        folder = self.archive.getFolder(self.item["folderId"])
        return folder["creatorId"] == self.archive.token_facts["userId"]

    def _withdraw_another_slides_scores(self) -> None:
        """The folder must not go on showing them, even if no new scores follow."""
        columns = self.item.get("meta", {}).get(metadata.COLUMNS_KEY) or {}
        is_marked = columns.get("flags") == _REPLACED
        if metadata.scores_of(self.item) and not (self._slide.was_scored or is_marked):
            self.save_metadata(metadata.for_out_of_date_scores(_REPLACED))


def read_current_layers(archive: Archive, item: Document) -> list[Layer]:
    return ArchiveStore(archive, archive.getItem(item["_id"])).layers()
