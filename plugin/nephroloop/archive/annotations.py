"""An item's annotations, as the server holds them. None is ever changed or deleted."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count

from nephroloop.annotations.formats.json_text import encoded, parse_document
from nephroloop.archive.client import Archive, Document, persistently
from nephroloop.errors import ArchiveError

# With the server plugin, these give quicker answers. Any other server disregards them.
_WHOLE, _BRIEF = {"nephroloop": "whole"}, {"nephroloop": "brief"}
_AT_ONCE = 2  # So that neither the server nor its database waits for the other.


class ItemAnnotations:
    def __init__(self, archive: Archive, item: Document) -> None:
        self._archive, self._item = archive, item
        self._fetched: dict[tuple[str, str], Document] = {}
        self._documents: list[Document] = []
        self.versions: dict[str, str] = {}
        """When each was last saved, as of our last reading, with those that we posted since."""

    def documents(self) -> list[Document]:
        """Those that this user may see. It is the same list for as long as none has changed.

        large-image 1.35's call for all at once gives broken JSON if one of them is hidden.
        """
        versions = list(self.versions_now().items())
        if versions != list(self._fetched):
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                found = pool.map(lambda v: self._fetched.get(v) or self._fetch(v[0]), versions)
                self._fetched = dict(zip(versions, found, strict=True))
            self._documents = list(self._fetched.values())
        self.versions = {document["_id"]: document["updated"] for document in self._documents}
        return self._documents

    def versions_now(self) -> dict[str, str]:
        return {listed["_id"]: listed["updated"] for listed in self._listed(**_BRIEF)}

    def is_hidden(self, annotation_id: str) -> bool:
        """Whether it is there, but not shared with this user."""
        try:
            self._archive.get(f"annotation/{annotation_id}", {"limit": 1})
        except ArchiveError as error:
            if error.status not in (400, 403):
                raise
            return error.status == 403
        return False

    def _listed(self, **more: str) -> list[Document]:
        query = {"itemId": self._item["_id"], "limit": 0, "sort": "_id", **more}
        return self._archive.get("annotation", query)

    def _fetch(self, annotation_id: str) -> Document:
        """With history off, a save deletes the elements that are being read. They are no edits."""
        last = None
        while True:
            document = self._archive.sendRestRequest(
                "GET", f"annotation/{annotation_id}", _WHOLE, parse=parse_document
            )
            length = len(document["annotation"]["elements"])
            if document.get("_elementCount", length) == length or last == document["updated"]:
                return document
            last = document["updated"]

    def post(self, parts: Iterable[Document]) -> None:
        """The parts of one layer. The next is made and sent while the server stores one."""
        with ThreadPoolExecutor(_AT_ONCE) as senders:
            sending: deque[Future] = deque()
            for part in parts:
                content = encoded(part)
                if len(sending) == _AT_ONCE:
                    sending.popleft().result()
                sending.append(senders.submit(self._post, part, content))
            for sent in sending:
                sent.result()

    def _post(self, annotation: Document, content: bytes) -> None:
        """If the reply is lost, look before posting again. Count its shapes afterwards."""
        place, attempts = {"itemId": self._item["_id"], **_BRIEF}, count()

        def is_it(listed: Document) -> bool:
            is_same = listed["annotation"].get("attributes") == annotation["attributes"]
            return is_same and listed["_id"] not in self.versions

        def send() -> Document:
            arrived = next(filter(is_it, self._listed()), None) if next(attempts) else None
            return arrived or self._archive.post("annotation", place, data=content)

        posted = self._archive.get(f"annotation/{persistently(send)['_id']}", {"limit": 1})
        kept, sent = posted["_elementQuery"]["count"], len(annotation["elements"])
        if kept < sent and posted["updated"] == posted["created"]:
            raise ArchiveError(
                f"The annotation {annotation['name']} on {self._item['name']}",
                f"has {kept} of its {sent} shapes. Delete it, and run the task again.",
            )
        self.versions[posted["_id"]] = posted["created"]
