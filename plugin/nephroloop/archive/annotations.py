"""A slide's annotations in the archive. Nothing that is there is ever changed or deleted."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import orjson

from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.corrections.rerun import differs_from_shown, with_proposals
from nephroloop.annotations.corrections.review import named_layers, region_marks
from nephroloop.annotations.formats.dsa import from_dsa, review_to_dsa, to_dsa
from nephroloop.annotations.layer import Layer, sort_into_layers
from nephroloop.archive.client import Archive, Document, persistently
from nephroloop.archive.metadata import scores_of
from nephroloop.errors import ArchiveError, InputError

logger = logging.getLogger(__name__)


def read_current_layers(archive: Archive, item: Document) -> list[Layer]:
    """The slide's layers, with every edit that has been saved to any of its annotations."""
    return SlideAnnotations(archive, item).current()


class SlideAnnotations:
    def __init__(self, archive: Archive, item: Document) -> None:
        self._archive, self._item = archive, item
        self._fetched: dict[tuple[str, str], Document] = {}
        self._layers: list[Layer] | None = None

    def documents(self) -> list[Document]:
        """Those that this user may see, each fetched again only if it has changed.

        large-image 1.35's call for all at once gives broken JSON if one of them is hidden.
        """
        versions = [(listed["_id"], listed["updated"]) for listed in self._listed()]
        if versions != list(self._fetched):
            self._fetched = {v: self._fetched.get(v) or self._fetch(v[0]) for v in versions}
            self._layers = None
        return list(self._fetched.values())

    def current(self) -> list[Layer]:
        """The layers as they are now."""
        documents, name = self.documents(), self._item["name"]
        if self._layers is None:
            self._layers = current_layers(name, from_dsa(name, documents, as_labels=False))
            self._note_unseen({layer.name for layer in self._layers})
        return self._layers

    def by_author(self) -> tuple[dict[str, list[Layer]], list[Layer]]:
        """The annotations that each person made herself, and the model's first proposals."""
        documents, name = self.documents(), self._item["name"]
        people, rounds = defaultdict(list), []
        for document, own in zip(documents, from_dsa(name, documents), strict=True):
            if own.posted:
                rounds.append(replace(own, shapes=own.posted.shapes))
            elif own.vouches_for is None:
                people[document["creatorId"]].append(Layer(own.name, own.shapes))
        first = [
            a
            for a in rounds
            if a.posted and a.posted.origin and a.posted.history and a.posted.history.round == 1
        ]
        drawn = {
            self._archive.login_of(user): sort_into_layers(own) for user, own in people.items()
        }
        layers = current_layers(name, first)
        return drawn, [replace(m, shapes=tuple(s for s in m.shapes if s.by_model)) for m in layers]

    def required(self) -> list[Layer]:
        if not (layers := self.current()):
            raise InputError(self._item["name"], "has no outlines. Segment it, or import some.")
        return layers

    def propose(self, proposals: Sequence[Layer]) -> list[Layer]:
        """Post each with the corrections carried forward, unless it would show nothing new.

        An edit that is saved after they are read is not lost: the next reader takes it in. All of
        the slide's layers are returned.
        """
        current = self.current()
        layers = with_proposals(current, proposals)
        self.post(
            [layer for layer in layers[: len(proposals)] if differs_from_shown(current, layer)]
        )
        return layers

    def post(self, rounds: Sequence[Layer]) -> None:
        for annotation in to_dsa(rounds):
            self._post(annotation)

    def mark_reviewed(self, names: Sequence[str]) -> None:
        """Record that the job's user vouches for those layers."""
        slide = self._item["name"]
        for layer in named_layers(slide, self.current(), names) if names else ():
            if marks := region_marks(layer):
                (annotation,) = to_dsa([Layer(layer.name, marks)])
                self._post(annotation | {"name": f"{layer.name}: region reviewed"})
                logger.info("%s was segmented in a region, so only that is reviewed.", layer.name)
            elif marks is None and layer.awaits_review:
                self._post(review_to_dsa(layer))
                logger.info(
                    "%s is now marked reviewed on all of %s. To undo that, delete the annotation "
                    "'%s: whole slide reviewed'.", layer.name, slide, layer.name,
                )  # fmt: skip

    def _listed(self) -> list[Document]:
        query = {"itemId": self._item["_id"], "limit": 0, "sort": "_id"}
        return self._archive.get("annotation", query)

    def _fetch(self, annotation_id: str) -> Document:
        """With history off, a save deletes the elements that are being read. They are no edits."""
        last = None
        while True:
            document = self._archive.get(f"annotation/{annotation_id}")
            length = len(document["annotation"]["elements"])
            if document.get("_elementCount", length) == length or last == document["updated"]:
                return document
            last = document["updated"]

    def _note_unseen(self, seen: set[str]) -> None:
        if unseen := sorted(scores_of(self._item).get("review", {}).keys() - seen):
            logger.warning(
                "%s was scored with %s, which you do not see. If they were not deleted, ask the "
                "folder's owner for access to its annotations, which is apart from the slide's.",
                self._item["name"], ", ".join(unseen),
            )  # fmt: skip

    def _post(self, annotation: Document) -> None:
        """If the reply is lost, look before posting again. Count its shapes afterwards."""
        place, earlier = {"itemId": self._item["_id"]}, {own["_id"] for own in self._listed()}
        attempts = count()

        def is_it(listed: Document) -> bool:
            is_same = listed["annotation"].get("attributes") == annotation["attributes"]
            return is_same and listed["_id"] not in earlier

        def post() -> Document:
            arrived = next(filter(is_it, self._listed()), None) if next(attempts) else None
            return arrived or self._archive.post("annotation", place, data=orjson.dumps(annotation))

        posted = self._archive.get(f"annotation/{persistently(post)['_id']}", {"limit": 1})
        kept, sent = posted["_elementQuery"]["count"], len(annotation["elements"])
        if kept < sent and posted["updated"] == posted["created"]:
            raise ArchiveError(
                f"The annotation {annotation['name']} on {self._item['name']}",
                f"has {kept} of its {sent} shapes. Delete it, and run the task again.",
            )
